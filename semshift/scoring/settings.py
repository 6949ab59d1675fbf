"""The parameters of the score."""

from dataclasses import dataclass, field
from typing import Any

from semshift.errors import require, require_at_least, require_choice


@dataclass
class ScoreSettings:
    """The options of `score`.

    Attributes:
        name: `change`, `paper`, `cosine`, `usages`, or the dotted path of a subclass of `Scorer`.
        options: Options for a subclass of `Scorer`.
        min_uses: The minimum number of uses on each side of a change.
        uses_per_period: The number of uses in a period beyond which a word gains no weight. Without this limit, a tiny
            shift of "the" would appear large.
        drift: The predictor of shared drift: `model`, `linear` or `none`.
        ridge: The L2 penalty of the linear drift model.
        ridge_folds: The number of cross-validation folds of the linear drift model.
        trust: The multiple of the median weight at which a word has half the maximum weight in the drift fit.
        model_words: The number of most frequent words on which the sequence model trains.
        fitted_cells: The limit on words times eras in the drift fit. Rarer words get the linear model's prediction.
        most_thin_periods: The number of periods above which small periods are grouped into eras that share their drift.
        era_tokens: The target number of tokens in an era.
        directions: The number of dimensions of the discriminant projection.
        most_edges: The maximum number of boundaries in the grid on which transient changes are tested.
        passing_discount: The factor on the contrast of a transient segment. Such segments are numerous, so one must fit
            slightly better than a lasting segment.
        fewest_documents: The number of documents below which blocks of tokens are permuted instead.
        block_tokens: The approximate number of tokens in such a block.
        first_permutations: The number of permutations in the first round of the test.
        most_permutations: The total number of permutations after the second round.
        enough_exceeding: The test stops after the first round if this many permutations reach the observed contrast.
        sure: The test also stops after the first round if the p-value is below this threshold.
        loosest: The lower limit on a word's distance from the mean of all words, relative to the median, in the
            `freedom` factor.
        most_varied: The upper limit on the variance of a word's uses, relative to the median, in the `freedom` factor.
        freedom_power: The exponent of the `freedom` factor, which penalizes topic-specific words.
        spread_floor: The lower limit on the relative variance of the old uses along the shift, in the `novelty` factor.
        novelty_power: The exponent of the `novelty` factor, which penalizes words that already had both senses.
        common: The relative frequency above which a neighbour is a function word, and forms no phrase.
        support_power: The exponent of the period vectors' `support` factor with two periods. It is divided by the
            number of time steps, because each vector then rests on less text.
        most_support: The limit on the absolute log ratio of the period vectors' shift to its expected size.
        words_per_covariate: The minimum number of words per covariate for adjusting the support for frequency.
        ordinary: The quantile of the effect sizes above which a size is shrunk by its uncertainty.
        doubted_squares: The squared z-score at which the size above that quantile is halved.
        doubted_uses: The count on the smaller side of the change at which the size above that quantile is halved.
        grammar_share: A function word exceeds this relative frequency, and is in this top proportion of the words by
            frequency.
        other_kinds: The factor on the score of a term that is a name, a fixed phrase or a form.
        mix_shift: The minimum proportion of the text that changes group for a column to be a candidate confounder.
        most_time: The maximum proportion of the period's variance that a candidate confounder explains. Above it, the
            column is a proxy for the date.
        most_columns: The maximum number of candidate confounders.
        left_within: A column explains a shift if less than this proportion of the shift remains within its groups.
        ramp_share: The width of a gradual change, as a proportion of all periods.
        noise_directions: The effective number of dimensions of the noise, in change point estimation.
        passing_cost: The prior log odds against a transient use, in change point estimation.
        date_trust: The exponent of the likelihood in the interval of a change point, for input without text.
        surprise: A word is new if its later rate predicts this many times its earlier count.
    """

    name: str = "change"
    options: dict[str, Any] = field(default_factory=dict)
    min_uses: int = 20
    uses_per_period: int = 1000
    drift: str = "model"
    ridge: float = 5.0
    ridge_folds: int = 5
    trust: float = 3.0
    model_words: int = 4000
    fitted_cells: int = 200_000
    most_thin_periods: int = 32
    era_tokens: int = 100_000
    directions: int = 32
    most_edges: int = 16
    passing_discount: float = 0.93
    fewest_documents: int = 10
    block_tokens: int = 1000
    first_permutations: int = 48
    most_permutations: int = 384
    enough_exceeding: int = 12
    sure: float = 1e-6
    loosest: float = 0.9
    most_varied: float = 1.3
    freedom_power: float = 2.0
    spread_floor: float = 0.1
    novelty_power: float = 1.0
    common: float = 1.5e-3
    support_power: float = 6.0
    most_support: float = 1.5
    words_per_covariate: int = 30
    ordinary: float = 0.75
    doubted_squares: float = 20.0
    doubted_uses: float = 100.0
    grammar_share: float = 0.01
    other_kinds: float = 0.1
    mix_shift: float = 0.05
    most_time: float = 0.9
    most_columns: int = 4
    left_within: float = 0.5
    ramp_share: float = 0.08
    noise_directions: float = 12.0
    passing_cost: float = 8.0
    date_trust: float = 0.3
    surprise: float = 10.0

    def __post_init__(self) -> None:
        require_choice("score.drift", self.drift, ("model", "linear", "none"))
        require_at_least(0, "score", self, *(name for name, value in vars(self).items() if isinstance(value, float)))
        require_at_least(1, "score", self, *(name for name, value in vars(self).items() if isinstance(value, int)))
        require_at_least(0.01, "score", self, "date_trust")
        require_at_least(2, "score", self, "ridge_folds", "most_edges")
        require_at_least(4, "score", self, "most_thin_periods")
        require_at_least(20, "score", self, "first_permutations", "model_words")
        require_at_least(self.first_permutations, "score", self, "most_permutations")
        for name in "ordinary", "grammar_share":
            require(getattr(self, name) < 1, f"score.{name} must be below 1.")

    def get_max_fitted_words(self, era_count: int) -> int:
        """Return the maximum number of words in the drift fit. A ridge regression needs about 1,000."""
        return max(self.fitted_cells // int(era_count), min(1000, self.fitted_cells))
