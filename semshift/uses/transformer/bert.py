"""A forward pass for BERT-like models that skips the padding, and in the last layer all rows but the targets'."""

from contextlib import nullcontext
from typing import Any

from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from semshift.uses.transformer.tokenization import Batch

_BERT_MODEL_TYPES = "bert", "camembert", "roberta", "xlm-roberta"
# cuDNN is omitted, because it compiles a kernel for each batch shape.
_ATTENTION_BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def is_bert(model: Any) -> bool:
    """Return whether `compute_target_states` implements the architecture of this Hugging Face model."""
    return model.config.model_type in _BERT_MODEL_TYPES and not model.config.is_decoder


def compute_target_states(model: Any, batch: Batch) -> Tensor:
    """Return the last hidden states of `batch.target_rows`, without dropout."""
    states = model.embeddings(input_ids=batch.ids).flatten(0, 1).index_select(0, batch.token_positions)
    for layer in model.encoder.layer:
        attention = _compute_attention(layer.attention.self, states, batch)
        if layer is model.encoder.layer[-1]:
            states, attention = states[batch.target_rows], attention[batch.target_rows]
        states = _add_and_normalize(layer.attention.output, attention, states)
        states = _add_and_normalize(layer.output, layer.intermediate(states), states)
    return states


def _compute_attention(module: Any, states: Tensor, batch: Batch) -> Tensor:
    def pad_heads(rows: Tensor) -> Tensor:
        if len(rows) < batch.ids.numel():
            rows = rows.new_zeros(batch.ids.numel(), rows.shape[1]).index_copy_(0, batch.token_positions, rows)
        return rows.view(*batch.ids.shape, module.num_attention_heads, -1).transpose(1, 2)

    query, key, value = (pad_heads(projection(states)) for projection in (module.query, module.key, module.value))
    if query.requires_grad and not query.is_cuda:
        # For short texts, the backward pass of the fused CPU kernel is several times slower than this.
        logits = (query @ key.mT / key.shape[-1] ** 0.5).masked_fill(~batch.mask[:, None, None], -1e4)
        outputs = logits.softmax(-1) @ value
    else:
        with sdpa_kernel(_ATTENTION_BACKENDS) if query.is_cuda else nullcontext():
            outputs = scaled_dot_product_attention(query, key, value, batch.mask[:, None, None])
    return outputs.transpose(1, 2).reshape(batch.ids.numel(), -1).index_select(0, batch.token_positions)


def _add_and_normalize(module: Any, inputs: Tensor, residual: Tensor) -> Tensor:
    return module.LayerNorm(module.dense(inputs) + residual)
