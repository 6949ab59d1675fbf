"""Settings for the temporal embeddings."""

from dataclasses import dataclass

from semshift.embeddings.capabilities import EmbeddingCapabilities
from semshift.errors import require, require_at_least, require_choice
from semshift.registry import EMBEDDING_METHODS

MAX_DIM = 2048


@dataclass
class EmbeddingSettings:
    """The options of `embedding`.

    Attributes:
        name: The method, selected with `embedding=NAME`, or the dotted path of a training function.
        dim: The number of dimensions.
        window: The maximum number of context words on each side.
        negatives: The number of negative samples for each target word.
        min_count: The number of occurrences that a word needs in a period to have a vector there.
        sample: The threshold for subsampling frequent words. 0 disables subsampling.
        rate: The initial learning rate.
        final_rate: The learning rate at the end of the linear decay.
        compass_epochs: The number of passes over all periods together.
        epochs: The number of passes over each period. For DW2V, the number of alternating updates.
        threads: The number of training threads. The default is the number of available CPUs.
        base_run: A finished run on part of the same corpus. Its compass, unchanged periods, encodings and senses are
            reused. It needs TWEC.
        start: How TWEC initializes a period: randomly (`hidden`), from the compass (`both`), or from the compass and
            with the word counts of the whole corpus (`copy`).
        mirror: Whether TWEC freezes the context matrix and trains the output matrix, instead of the reverse.
        lam: The weight of DW2V's L2 penalty.
        tau: The weight of DW2V's penalty on differences between adjacent periods.
        gam: The weight of DW2V's penalty on the difference between its two factors.
        drift: The standard deviation of DBE's random walk between periods.
        bernoulli_rate: The initial learning rate of Adam for SBE and DBE.
        minibatches: The number of minibatches in an epoch of SBE and DBE.
    """

    name: str = "twec"
    dim: int = 100
    window: int = 5
    negatives: int = 10
    min_count: int = 5
    sample: float = 1e-3
    rate: float = 0.025
    final_rate: float = 1e-4
    compass_epochs: int = 5
    epochs: int = 5
    threads: int | None = None
    # TWEC
    base_run: str | None = None
    start: str = "hidden"
    mirror: bool = False
    # DW2V
    lam: float = 10.0
    tau: float = 50.0
    gam: float = 100.0
    # SBE and DBE
    drift: float = 0.01
    bernoulli_rate: float = 0.01
    minibatches: int = 200

    def __post_init__(self) -> None:
        EMBEDDING_METHODS.validate_name(self.name)
        require_choice("embedding.start", self.start, ("hidden", "both", "copy"))
        count_options = "dim", "window", "negatives", "min_count", "compass_epochs", "epochs", "threads", "minibatches"
        require_at_least(1, "embedding", self, *count_options)
        require_at_least(0, "embedding", self, "sample", "final_rate", "lam", "tau", "gam")
        require_at_least(1e-9, "embedding", self, "rate", "drift", "bernoulli_rate")
        require(self.dim <= MAX_DIM, f"embedding.dim={self.dim} is over the limit of {MAX_DIM}.")

    @property
    def capabilities(self) -> EmbeddingCapabilities:
        """Return what the method declares about itself."""
        return EMBEDDING_METHODS.get_capabilities(self.name, EmbeddingCapabilities())
