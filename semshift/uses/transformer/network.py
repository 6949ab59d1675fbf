"""A Transformer with heads for the sense embedding, the part of speech and proper names, and optional adapters."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn

from semshift.corpus.readers.sense_annotations import PARTS_OF_SPEECH
from semshift.errors import SemshiftError, require
from semshift.storage.cache import compute_digest
from semshift.uses.settings import EncoderSettings
from semshift.uses.transformer.bert import compute_target_states, is_bert
from semshift.uses.transformer.checkpoint import EncoderCheckpoint, find_checkpoint
from semshift.uses.transformer.hub import BaseModel, load_base_model
from semshift.uses.transformer.tokenization import MAX_TARGET_SUBWORDS, Batch, TargetTokenizer

_MAX_SPECIAL_TOKENS = 16  # marks, special tokens and position offsets


class NetworkOutput(NamedTuple):
    """One row for each target."""

    embeddings: Tensor  # L2-normalized
    pos_logits: Tensor  # one column for each of PARTS_OF_SPEECH; no columns if the model has no such head
    name_logits: Tensor  # one column with the log-odds of a proper name; likewise


class LowRankLinear(nn.Module):
    """A linear layer whose weight is `frozen + up @ down` (Hu et al., 2022). It starts equal to the frozen layer."""

    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(rank, frozen.in_features) / (3 * frozen.in_features) ** 0.5)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, inputs: Tensor) -> Tensor:
        # The weights stay separate, so that no gradient of the size of the frozen weight is computed.
        rows = inputs.flatten(0, -2)
        return torch.addmm(self.frozen(rows), rows @ self.down.T, self.up.T).unflatten(0, inputs.shape[:-1])

    def merge(self) -> nn.Linear:
        """Add the adapter to the frozen layer's weight, and return that layer."""
        self.frozen.weight.data = torch.addmm(self.frozen.weight, self.up, self.down).detach()
        return self.frozen


class SenseNetwork(nn.Module):
    """Maps each target to the mean hidden state of its subwords, and applies the heads."""

    def __init__(self, name: str, base: BaseModel) -> None:
        super().__init__()
        self.base, self.tokenizer = base.model, TargetTokenizer(base.tokenizer, base.marks)
        self.head: nn.Linear | None = None
        self.pos_head: nn.Linear | None = None
        self.name_head: nn.Linear | None = None
        weight_samples = (weight.flatten()[:256].numpy() for _, weight in sorted(self.base.named_parameters()))
        # What the network was loaded from. Fine-tuning replaces or adds tensors.
        self.checkpoint = EncoderCheckpoint(
            name, self.base.config.num_hidden_layers, compute_digest(*weight_samples), base.revision
        )

    def forward(self, batch: Batch) -> NetworkOutput:
        if is_bert(self.base):
            states = compute_target_states(self.base, batch)
        else:
            states = self.base(input_ids=batch.ids, attention_mask=batch.mask).last_hidden_state
            states = states.flatten(0, 1)[batch.token_positions[batch.target_rows]]
        with torch.autocast(states.device.type, enabled=False):
            sums = torch.zeros(len(batch.target_lengths), states.shape[1], device=states.device)
            means = sums.index_add(0, batch.target_indices, states.float()) / batch.target_lengths[:, None]
            embeddings = nn.functional.normalize(self.head(means) if self.head else means)
            logits = (head(means) if head else means[:, :0] for head in (self.pos_head, self.name_head))
            return NetworkOutput(embeddings, *logits)

    @property
    def max_length(self) -> int:
        """The maximum number of subwords in a window."""
        return getattr(self.base.config, "max_position_embeddings", 10**6) - _MAX_SPECIAL_TOKENS

    def add_heads(self, dim: int, has_pos_head: bool, has_name_head: bool = False) -> None:
        """Create the heads that the network lacks."""
        if self.head is None:
            self.head = nn.Linear(self.base.config.hidden_size, dim)
            nn.init.orthogonal_(self.head.weight)
            nn.init.zeros_(self.head.bias)
        if self.pos_head is None and has_pos_head:
            self.pos_head = nn.Linear(self.base.config.hidden_size, len(PARTS_OF_SPEECH))
        if self.name_head is None and has_name_head:
            self.name_head = nn.Linear(self.base.config.hidden_size, 1)

    def add_adapters(self, rank: int, frozen_layers: int) -> None:
        """Add an adapter to each linear layer above the first `frozen_layers`, unless there are adapters already."""
        if any(isinstance(module, LowRankLinear) for module in self.modules()):
            return
        modules = set(self._get_layers()[frozen_layers:].modules())
        names = [name for name, module in self.named_modules() if type(module) is nn.Linear and module in modules]
        require(names, f"{self.checkpoint.base} has no linear layers above tuning.frozen_layers={frozen_layers}.")
        for name in names:
            self.set_submodule(name, LowRankLinear(self.get_submodule(name), rank))  # type: ignore[arg-type]

    def merge_adapters(self) -> None:
        """Replace each adapted layer with an equivalent plain one."""
        for name, module in list(self.named_modules()):
            if isinstance(module, LowRankLinear):
                self.set_submodule(name, module.merge())

    def unfreeze_layers(self) -> None:
        """Make every weight of the Transformer layers trainable. The embedding tables stay frozen."""
        self.merge_adapters()
        self._get_layers().requires_grad_(True)
        tensors = {name: value for name, value in self.checkpoint.tensors.items() if name in self.state_dict()}
        self.checkpoint = replace(self.checkpoint, tensors=tensors)

    def load_checkpoint(self, checkpoint: EncoderCheckpoint) -> None:
        """Apply the checkpoint's layers, heads and adapters to the base model."""
        require(
            checkpoint.fingerprint == self.checkpoint.fingerprint,
            f"The local weights of {checkpoint.base} differ from those on which this encoder was fine-tuned.",
        )
        tensors = {name: torch.tensor(tensor) for name, tensor in checkpoint.tensors.items()}
        self.add_heads(len(tensors["head.weight"]), "pos_head.weight" in tensors, "name_head.weight" in tensors)
        self.load_state_dict(tensors, strict=False)
        for name in (name.removesuffix(".down") for name in tensors if name.endswith(".down")):
            adapter = LowRankLinear(self.get_submodule(name), len(tensors[f"{name}.down"]))  # type: ignore[arg-type]
            adapter.load_state_dict({part: tensors[f"{name}.{part}"] for part in ("down", "up")}, strict=False)
            self.set_submodule(name, adapter)
        self.checkpoint = replace(checkpoint, revision=self.checkpoint.revision)

    def _get_layers(self) -> nn.ModuleList:
        return next((module for module in self.base.modules() if isinstance(module, nn.ModuleList)), nn.ModuleList())


def load_network(settings: EncoderSettings) -> SenseNetwork:
    """Load the model that `settings` name, in float32 on the CPU, without changing torch's random state."""
    path = find_checkpoint(settings.model)
    with torch.random.fork_rng([]):
        if path is None:
            name = str(settings.model)
            network = SenseNetwork(name, load_base_model(name, None, settings.layer, settings.marks))
        else:
            checkpoint = EncoderCheckpoint.load(path)
            if settings.marks or settings.layer not in (None, checkpoint.layer):
                raise SemshiftError(
                    f"This encoder was fine-tuned for layer {checkpoint.layer}, without marks. Remove encoder.layer "
                    "and encoder.marks, or name a plain model with encoder.model."
                )
            base = load_base_model(checkpoint.base, checkpoint.revision, checkpoint.layer, [])
            network = SenseNetwork(checkpoint.base, base)
            network.load_checkpoint(checkpoint)
    # A window has up to `reach` subwords on each side, the target, and half of `reach` for the grid.
    max_reach = 2 * (network.max_length - MAX_TARGET_SUBWORDS) // 5
    require(
        settings.reach <= max_reach,
        f"encoder.reach={settings.reach} exceeds the maximum of {max_reach} tokens for {network.checkpoint.base}.",
    )
    return network
