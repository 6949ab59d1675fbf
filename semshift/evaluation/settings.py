"""Settings for the evaluation tasks."""

from dataclasses import dataclass, field, fields
from typing import Any

from semshift.config import LoggerSettings
from semshift.errors import require, require_at_least, require_choice
from semshift.models.settings import TrainerSettings
from semshift.registry import EVALUATION_TASKS


@dataclass(frozen=True)
class TaskCapabilities:
    """What an evaluation task declares about itself, with `registry.declare_capabilities`.

    Attributes:
        options: The options of `task` that it reads, in addition to `seeds`. Setting any other is an error.
    """

    options: tuple[str, ...] = ("path",)


@dataclass
class TaskSettings:
    """The options of `task`, for `semshift evaluate`.

    Attributes:
        name: `gold`, `planted`, `stability`, `baselines`, `synthetic`, `analogy`, `heldout`, or the dotted path of a
            function.
        path: The file of gold labels, or of analogies.
        seeds: The seeds to evaluate. Defaults to the run's seed, and for `stability` to the three after it.
        methods: For `baselines` and `synthetic`, the methods to compare: names, or dotted paths of functions.
            Defaults to all built-in ones. For `gold`, one detector to evaluate instead of the ranking.
        over_i: For `baselines`, whether to also train the sequence models with every number of input periods.
        epochs: For `baselines` and `synthetic`, the sequence models' epochs. Overrides the run's or the paper's value.
        embeddings: For `analogy` and `heldout`, the embedding methods to compare. Defaults to the run's method.
        embedding: For `analogy` and `heldout`, options that override those of each embedding method.
        split: For `heldout`, the test set: `given` uses the column `split`, `document` holds out a tenth of the
            documents, and `auto` uses the column if it has test documents.
        plants: For `planted`, the maximum number of changes to insert.
        periods: For `stability`, other values of `data.period` to compare.
    """

    name: str = "gold"
    path: str | None = None
    seeds: list[int] | None = None
    methods: list[str] | None = None
    over_i: bool = False
    epochs: int | None = None
    embeddings: list[str] | None = None
    embedding: dict[str, Any] | None = None
    split: str = "auto"
    plants: int = 120
    periods: list[Any] | None = None

    def __post_init__(self) -> None:
        EVALUATION_TASKS.validate_name(self.name)
        defaults = {option.name: option.default for option in fields(self)}
        for option, default in defaults.items():
            # Reading the capabilities imports the task, so it is the last condition.
            require(
                option in ("name", "seeds")
                or getattr(self, option) == default
                or option in EVALUATION_TASKS.get_capabilities(self.name, TaskCapabilities()).options,
                f"task={self.name} does not read task.{option}. Remove that option, or select another task.",
            )
        require_choice("task.split", self.split, ("auto", "given", "document"))
        require_at_least(1, "task", self, "epochs", "plants")
        require(all(0 <= seed < 2**32 for seed in self.seeds or []), "task.seeds must be from 0 to 2**32 - 1.")


@dataclass
class EvaluationSettings:
    """The options of `semshift evaluate`.

    Attributes:
        run: The directory of the run to evaluate.
        task: The task and its options.
        trainer: The Trainer options, for tasks that train a sequence model.
        logger: The experiment tracker's options.
        cache_dir: The cache directory. Defaults to the run's.
    """

    run: str | None = None
    task: TaskSettings = field(default_factory=TaskSettings)
    trainer: TrainerSettings = field(default_factory=TrainerSettings)
    logger: LoggerSettings = field(default_factory=LoggerSettings)
    cache_dir: str | None = None
