"""Settings for sense induction."""

from dataclasses import dataclass

from semshift.errors import require, require_at_least
from semshift.registry import CLUSTERERS


@dataclass
class SenseSettings:
    """The options of `senses`.

    Attributes:
        file: A YAML file of your own senses, which replace the induced senses of its terms. It changes no rank.
        other_probability: With `file`, a cluster of uses is classified as `other` if its probability of the same sense
            is below this for each of your senses. 0 disables that class.
        dictionary: Labels the senses with definitions: `wordnet` (downloaded once), a directory of WordNet's database
            files, or a table with the columns `word`, `definition` and optionally `example`.
        match_probability: The minimum probability of the same sense at which a definition matches.
        most: The maximum number of senses of a term.
        fitted_uses: The maximum number of uses on which the senses are fitted.
        counted_uses: The maximum number of uses from which curves and similarities are computed.
        least_uses: The minimum number of uses of a sense.
        least_share: The minimum proportion of a term's uses in a sense.
        shift: The minimum change of a share, for the kinds `sense`, `grammar`, `phrase` and `name`.
        merge_probability: Two clusters are one sense if the distance between their centroids gives at least this
            probability of the same sense. A higher value gives more senses.
        clusterer: The clusterer of a term's embeddings: `kmeans`, or the dotted path of a function.
        resamples: The number of bootstrap samples for the interval of a share.
        doubt: The weight of the misclassification probability in the width of that interval.
        clear_documents: The minimum number of documents for a sense to be attested in a period.
        absent: The share below which a sense counts as absent.
        dominant: The proportion of a sense's uses from one phrase or source at which a note reports it.
    """

    file: str | None = None
    other_probability: float = 0.1
    dictionary: str | None = None
    match_probability: float = 0.5
    most: int = 5
    fitted_uses: int = 2000
    counted_uses: int = 40_000
    least_uses: int = 12
    least_share: float = 0.04
    shift: float = 0.2
    merge_probability: float = 0.4
    clusterer: str = "kmeans"
    resamples: int = 200
    doubt: float = 1.0
    clear_documents: int = 3
    absent: float = 0.05
    dominant: float = 0.5

    def __post_init__(self) -> None:
        CLUSTERERS.validate_name(self.clusterer)
        require_at_least(0, "senses", self, *(name for name, value in vars(self).items() if type(value) is float))
        require_at_least(1, "senses", self, *(name for name, value in vars(self).items() if type(value) is int))
        for name in "other_probability", "match_probability":
            require(getattr(self, name) <= 1, f"senses.{name}={getattr(self, name)} must be from 0 to 1.")
        require(0 < self.merge_probability < 1, "senses.merge_probability must be between 0 and 1.")
