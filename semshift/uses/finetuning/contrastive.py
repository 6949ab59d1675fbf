"""Contrastive fine-tuning on labelled senses and pairs, as a LightningModule."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, softplus

from semshift.uses.finetuning.base import EncoderModule
from semshift.uses.finetuning.contrastive_data import ContrastiveLabels
from semshift.uses.finetuning.dataset import ValidationPairs
from semshift.uses.finetuning.settings import TuningSettings
from semshift.uses.transformer.network import NetworkOutput, SenseNetwork

_CATEGORY_INPUT_SCALE = 10.0  # unit vectors would need large classifier weights
_MASKED_LOGIT = -1e4


class ContrastiveModule(EncoderModule):
    """Makes the uses and definitions of a sense closer to each other than to those of other senses."""

    def __init__(
        self, network: SenseNetwork, validation: ValidationPairs, settings: TuningSettings, category_count: int
    ) -> None:
        super().__init__(network, validation, settings)
        assert network.head is not None
        self.category_head = nn.Linear(network.head.out_features, max(category_count, 1))
        # The cosine similarity above which two uses of a word have the same sense.
        self.threshold = nn.Parameter(torch.tensor(1 - self.calibration.midpoint if self.calibration else 0.6))

    def compute_loss(self, output: NetworkOutput, labels: ContrastiveLabels) -> Tensor:
        embeddings, settings = output.embeddings, self.settings
        logits = embeddings @ embeddings.T / settings.temperature
        is_same_word, is_same_sense, is_same_pos = (
            ids[:, None] == ids for ids in (labels.word_ids, labels.sense_ids, labels.pos)
        )
        is_distinct = ~torch.eye(len(embeddings), dtype=torch.bool, device=embeddings.device)
        is_positive = is_same_sense & is_distinct
        loss = compute_info_nce(logits, is_positive, is_same_word & ~is_same_sense)
        loss = loss + settings.other_words * compute_info_nce(logits, is_positive, ~is_same_sense)

        # One threshold for all words makes distances comparable between words.
        pair_losses = binary_cross_entropy_with_logits(
            logits - self.threshold / settings.temperature, is_same_sense.float(), reduction="none"
        )
        is_compared = is_same_word & is_same_pos & is_distinct & labels.is_use & labels.is_use[:, None]
        for is_class in is_same_sense, ~is_same_sense:
            loss = loss + _compute_masked_mean(pair_losses, is_compared & is_class) / 2

        classifications = [(self.category_head(_CATEGORY_INPUT_SCALE * embeddings), labels.categories)]
        classifications += [(output.pos_logits, labels.pos)] * (self.network.pos_head is not None)
        for class_logits, classes in classifications:
            class_losses = cross_entropy(class_logits, classes, ignore_index=-1, reduction="none")
            loss = loss + settings.classes * _compute_masked_mean(class_losses, classes >= 0)
        return loss


def compute_info_nce(logits: Tensor, is_positive: Tensor, is_negative: Tensor) -> Tensor:
    """Return the mean InfoNCE loss of the positive pairs, each against all negatives in its row.

    Args:
        logits: Similarities divided by the temperature, shape (target_count, target_count).
        is_positive: The pairs to make similar. Those in a row without negatives are ignored.
        is_negative: The pairs to make dissimilar.
    """
    negative_logits = logits.masked_fill(~is_negative, _MASKED_LOGIT).logsumexp(1, keepdim=True)
    return _compute_masked_mean(softplus(negative_logits - logits), is_positive & is_negative.any(1, keepdim=True))


def _compute_masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)
