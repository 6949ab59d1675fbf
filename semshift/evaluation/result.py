"""The input and the result of an evaluation task."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from semshift.analysis.results import RunResults
from semshift.errors import require
from semshift.evaluation.settings import TaskSettings
from semshift.models.settings import TrainerSettings
from semshift.storage.cache import Cache

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass
class EvaluationJob:
    """The input of an evaluation task: a finished run, the options and the cache."""

    run: RunResults
    task: TaskSettings
    trainer: TrainerSettings
    cache: Cache

    @property
    def seeds(self) -> list[int]:
        """Return `task.seeds`, or else the run's seed."""
        return self.task.seeds or [self.run.settings.seed]

    @property
    def input_path(self) -> Path:
        """Return `task.path`. Raise `SemshiftError` if it is not set."""
        require(self.task.path, f"task={self.task.name} needs task.path=FILE.")
        return Path(str(self.task.path)).expanduser()


@dataclass
class EvaluationResult:
    """The result of an evaluation task.

    Attributes:
        table: The main table, which is saved as CSV.
        summary: The values that are saved as JSON.
        plots: The figures, by file stem.
        display_columns: The columns to show in the terminal, or None for all.
        path: The JSON file, once the result is saved.
    """

    table: pl.DataFrame
    summary: dict[str, Any] = field(default_factory=dict)
    plots: dict[str, "Figure"] = field(default_factory=dict)
    display_columns: list[str] | None = None
    path: Path | None = None


def aggregate_over_seeds(rows: list[dict[str, Any]], *key_columns: str) -> pl.DataFrame:
    """Average the rows that share `key_columns`, and add standard deviations if any key is repeated."""
    table = pl.DataFrame(rows, infer_schema_length=None)
    metric_columns = [name for name in table.columns if name not in key_columns]
    table = table.with_columns(pl.col(metric_columns).cast(pl.Float64).fill_nan(None))
    has_replicates = table.select(key_columns).is_duplicated().any()
    columns = [
        (pl.col(name).mean(), pl.col(name).std().alias(f"{name}_sd"))[: 1 + has_replicates] for name in metric_columns
    ]
    return table.group_by(key_columns, maintain_order=True).agg(
        column for column_pair in columns for column in column_pair
    )
