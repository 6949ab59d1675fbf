"""Distillation of a teacher encoder into a student, as a LightningModule."""

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, kl_div

from semshift.uses.finetuning.base import EncoderModule
from semshift.uses.finetuning.distillation_data import DistillationLabels
from semshift.uses.transformer.network import NetworkOutput


class DistillationModule(EncoderModule):
    """Minimizes the cosine distance to the teacher's embedding, and the divergence from its parts of speech.

    The name head learns from capitalization, which augmentation removes from some inputs.
    """

    def compute_loss(self, output: NetworkOutput, labels: DistillationLabels) -> Tensor:
        embeddings, pos_logits = labels.teacher_outputs.float().tensor_split([output.embeddings.shape[1]], dim=1)
        distances = 1 - (output.embeddings * embeddings).sum(1)
        divergences = kl_div(
            output.pos_logits.log_softmax(1), pos_logits.log_softmax(1), reduction="none", log_target=True
        ).sum(1)
        name_losses = (labels.names >= 0) * binary_cross_entropy_with_logits(
            output.name_logits[:, 0], labels.names.float().clamp(min=0), reduction="none"
        )
        losses = distances + self.settings.classes * (divergences + name_losses)
        return losses @ labels.weights / labels.weights.sum().clamp(min=1)
