"""Settings for fine-tuning and distilling the sense encoder."""

from dataclasses import dataclass

from semshift.errors import require, require_at_least

OBJECTIVE = "val_auc", "maximize"  # of a sweep


@dataclass
class TuningSettings:
    """The options of `tuning`, for `data=tagged`.

    Attributes:
        epochs: The number of passes over the examples, after `frequent` has reduced their counts.
        rate: The peak learning rate of AdamW. It warms up, and then decays linearly to zero.
        batch_pieces: The number of subwords in a step, on each device.
        held_out: The proportion of the words that is used for validation and calibration, and never trained on.
        exclude: A file with one word on each line. These words and written forms are never targets.
        teacher: An encoder to distil, named as in `encoder.model`. Without it, the model is trained on the labels.
        sample: The proportion of the text that distillation uses. Below 1, texts under 80 characters are skipped.
        rank: The rank of new adapters. Distillation trains whole layers instead.
        frozen_layers: The number of bottom layers that get no new adapter.
        dim: The embedding size of a new head. Distillation uses the teacher's.
        temperature: The temperature of the contrastive and logistic losses.
        frequent: Beyond this count, the weight of a sense (in distillation, of a word) grows with its square root.
        other_words: The weight of the contrastive loss against the other words in the batch.
        classes: The weight of the losses for the part of speech and the column `class`.
        pair_share: The proportion of the labelled pairs that each epoch uses.
        swapped: The proportion of targets that is replaced with another word, so that only the context is informative.
        misread: The proportion of texts that gets OCR errors.
        reformatted: The probability of each of these changes to a text: case, punctuation, truncation and rotation.
    """

    epochs: int = 2
    rate: float = 5e-4
    batch_pieces: int = 2048
    held_out: float = 0.05
    exclude: str | None = None
    teacher: str | None = None
    sample: float = 1.0
    rank: int = 16
    frozen_layers: int = 0
    dim: int = 128
    temperature: float = 0.1
    frequent: int = 10
    other_words: float = 0.3
    classes: float = 0.3
    pair_share: float = 1.0
    swapped: float = 0.05
    misread: float = 0.2
    reformatted: float = 0.1

    def __post_init__(self) -> None:
        require_at_least(1, "tuning", self, "epochs", "batch_pieces", "rank", "dim", "frequent")
        require_at_least(0, "tuning", self, "frozen_layers", "other_words", "classes")
        require_at_least(1e-9, "tuning", self, "rate", "temperature", "pair_share")
        require(0 < self.sample <= 1, "tuning.sample must be above 0 and at most 1.")
        for name in "held_out", "swapped", "misread", "reformatted":
            require(0 <= getattr(self, name) < 1, f"tuning.{name} must be at least 0 and below 1.")
