"""Settings for the encoder, which turns each use into a vector."""

from dataclasses import dataclass, field
from typing import Any

from semshift.errors import require, require_at_least
from semshift.registry import ENCODERS

# `Settings.resolve_encoder` replaces the first with one of the others.
AUTOMATIC_ENCODER, SENSE_ENCODER, COMPASS_ENCODER = "auto", "senses", "compass"
ALL_CANDIDATES = "all"
MODEL_OPTIONS = "model", "layer", "marks", "reach", "weight"  # apply only to the sense encoder
VERIFICATION_OPTIONS = *MODEL_OPTIONS, "top", "uses", "own_uses"  # do not affect the screening


@dataclass
class EncoderSettings:
    """The options of `encoder`, which maps each use of a word to an embedding.

    Attributes:
        name: `senses` (a Transformer verifies the candidates), `compass` (no model), or the dotted path of a subclass
            of `Encoder`. `auto` is `senses` for text with the default scorer, and otherwise `compass`.
        options: Options for a subclass of `Encoder`.
        model: The sense encoder's model: `student` (the default), `teacher`, a Hugging Face name, a model directory, or
            the output of `data=tagged`.
        layer: The sense encoder's output layer. The default is at two thirds of the depth, or the last with `marks`.
        marks: The two marker tokens around the target word. Defaults to XL-LEXEME's, if the model has them.
        reach: The minimum number of subwords of context on each side, for the sense encoder.
        weight: The weight of the sense encoder in the score, from 0 to 1. By default, it is measured on the corpus.
        top: The number of candidates that are verified, or `all`. By default, it grows with the corpus, from 200 to
            2,000.
        uses: The number of uses in the second round of verification. The first has a quarter of it, and the third four
            times as many.
        own_uses: The number of uses that are encoded for each of the user's terms, for each word with provided uses,
            and for any other term that is queried.
        window: The number of context terms on each side, for the compass encoder.
        frequent: The relative frequency at which a neighbour's weight is halved.
        steady_uses: The evenly distributed pseudo-count that smooths the estimate of a neighbour's dispersion over
            time.
        slot_dim: The number of separate dimensions for each of the terms directly left and right of the target.
        second_dim: The number of separate dimensions for each of the terms at distance two.
        sample_words: The number of words on which the discriminant projection is fitted.
        sample_uses: The number of uses of each of those words.
        ridge: The regularization of the within-word covariance in the projection.
        dim: The size of the compass encoder's embeddings.
    """

    name: str = AUTOMATIC_ENCODER
    options: dict[str, Any] = field(default_factory=dict)
    model: str | None = None
    layer: int | None = None
    marks: list[str] | None = None
    reach: int = 14
    weight: float | None = None
    top: int | str | None = None
    uses: int = 100
    own_uses: int = 500
    window: int = 5
    frequent: float = 1e-2
    steady_uses: float = 10.0
    slot_dim: int = 40
    second_dim: int = 16
    sample_words: int = 4000
    sample_uses: int = 30
    ridge: float = 0.1
    dim: int = 64

    def __post_init__(self) -> None:
        require_at_least(2, "encoder", self, "window", "slot_dim", "second_dim", "sample_words", "sample_uses", "dim")
        require_at_least(1e-9, "encoder", self, "frequent", "steady_uses", "ridge")
        require_at_least(1, "encoder", self, "layer", "reach")
        is_valid_top = self.top in (None, ALL_CANDIDATES) or (isinstance(self.top, int) and self.top >= 0)
        require(is_valid_top, f"encoder.top={self.top} must be at least 0, or {ALL_CANDIDATES}.")
        require_at_least(20, "encoder", self, "uses", "own_uses")
        require(
            len(self.marks or []) in (0, 2), "encoder.marks takes two marker tokens, as in 'encoder.marks=[<t>,</t>]'."
        )
        require(0 <= (self.weight or 0) <= 1, f"encoder.weight={self.weight} must be from 0 to 1.")
        for name in () if self.has_sense_encoder or self.name == AUTOMATIC_ENCODER else MODEL_OPTIONS:
            is_set = getattr(self, name) != getattr(EncoderSettings, name)
            require(not is_set, f"encoder.{name} is for the sense encoder, so add encoder=senses.")

    @property
    def has_sense_encoder(self) -> bool:
        """Return whether a Transformer verifies the candidates."""
        return self.model is not None or ENCODERS.resolve_or_base(self.name).adds_sense_encoder
