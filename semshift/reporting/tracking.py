"""Experiment tracking: local files by default, and optionally Weights & Biases."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from semshift.config import Settings
from semshift.errors import SemshiftError
from semshift.runtime.progress import log_info
from semshift.storage.atomic import write_text

if TYPE_CHECKING:
    from semshift.analysis.results import RunResults

LOGGED_WORD_COUNT = 100
# Settings that select documents or terms. Their keys and numbers can identify people too.
_PRIVATE_SETTINGS = {"data.where", "data.groups", "report.words", "words"}
# The only strings that are uploaded: fixed choices and class names. Any other can be a path or come from the corpus.
_PUBLIC_STRING_SETTINGS = re.compile(
    r"\w+\.name|data\.(period|boundaries|tokenizer|encoding|date_order)|terms\.lemmas|embedding\.start|score\.drift"
    r"|model\.(schedule|task|module|encoder)|trainer\.(accelerator|devices|precision|flags\.strategy)"
    r"|callbacks\.\w+\.(_target_|monitor|mode)"
)
_REDACTED = "<redacted>"


class Tracker:
    """The local tracker, which writes training curves as CSV under `directory` and uploads nothing."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def create_loggers(self) -> list[Any]:
        """Create the Lightning loggers for a training job."""
        from pytorch_lightning.loggers import CSVLogger

        return [CSVLogger(self.directory, "logs", flush_logs_every_n_steps=1)]

    def log_run(self, run: "RunResults") -> None:
        """Log a finished run. The local tracker does nothing, as the run directory already holds the results."""

    def log_result(self, name: str, summary: dict[str, Any], table: pl.DataFrame, plots: list[Path]) -> None:
        """Log one result. The local tracker does nothing, as the evaluation directory already holds it.

        Args:
            name: The key under which `table` is logged.
            summary: Scalar metrics by name.
            table: The detailed results.
            plots: The paths of image files.
        """


class WandbTracker(Tracker):
    """A tracker that also logs to Weights & Biases."""

    def __init__(self, directory: Path, wandb_run: Any, upload_text: bool) -> None:
        """Wrap an active W&B run.

        Args:
            directory: The directory for local logs.
            wandb_run: The run that `wandb.init` returned.
            upload_text: Whether to upload tables, plots and the report, which contain words of the corpus. If False,
                only numbers are logged.
        """
        super().__init__(directory)
        self.wandb_run, self.upload_text = wandb_run, upload_text

    def create_loggers(self) -> list[Any]:
        """Create the CSV logger and the W&B logger."""
        from pytorch_lightning.loggers import WandbLogger

        return [*super().create_loggers(), WandbLogger(experiment=self.wandb_run, save_dir=self.directory)]

    def log_run(self, run: "RunResults") -> None:
        """Log the run's scalar metrics and, with `upload_text`, its top terms, plots and report."""
        import wandb

        from semshift.reporting.plots.figures import save_run_figures

        scalar_metrics = {name: value for name, value in run.metrics.items() if isinstance(value, int | float)}
        try:
            plot_paths = save_run_figures(run, run.directory / "plots") if self.upload_text else []
        except SemshiftError as error:
            log_info(f"W&B gets no plots. {error}")
            plot_paths = []
        self.log_result("ranking", scalar_metrics, run.ranking.head(LOGGED_WORD_COUNT), plot_paths)
        if self.upload_text and run.settings.report.enabled:
            self.wandb_run.log({"report": wandb.Html(str(run.directory / "report.html"), inject=False)})

    def log_result(self, name: str, summary: dict[str, Any], table: pl.DataFrame, plots: list[Path]) -> None:
        """Log `summary` and, with `upload_text`, `table` under `name` and the images in `plots`."""
        import wandb

        if not self.upload_text:
            self.wandb_run.log(summary)
            return
        images = {f"plots/{path.stem}": wandb.Image(str(path)) for path in plots}
        wandb_table = wandb.Table(list(table.columns), [list(row) for row in table.rows()])
        self.wandb_run.log({name: wandb_table, **images, **summary})


def build_wandb_config(settings: Settings) -> dict[str, Any]:
    """Return the settings as a dict, with paths and values from the corpus redacted."""

    def redact_value(value: Any, key: str) -> Any:
        if key in _PRIVATE_SETTINGS and value:
            return _REDACTED
        match value:
            case None | int() | float():
                return value
            case dict():
                return {name: redact_value(item, f"{key}.{name}") for name, item in value.items()}
            case list() | tuple():
                return [redact_value(item, key) for item in value]
            case str() if _PUBLIC_STRING_SETTINGS.fullmatch(key) or (key == "encoder.model" and _is_hub_name(value)):
                return value
        return _REDACTED

    return {name: redact_value(value, name) for name, value in asdict(settings).items()}


def _is_hub_name(model_name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", model_name)) and not Path(model_name).exists()


@contextmanager
def track_job(settings: Settings, directory: Path, job_type: str = "train") -> Iterator[Tracker]:
    """Open the configured tracker for the duration of a `with` block.

    A W&B run is finished with exit code 1 if the block raises, and otherwise 0. Its ID is stored in `directory`, so
    repeating the job resumes the same W&B run.

    Args:
        settings: The job's settings, of which `logger` selects the tracker.
        directory: The job's output directory.
        job_type: The W&B job type, which is also part of the ID file's name.

    Yields:
        The tracker.
    """
    logger_settings = settings.logger
    if not logger_settings.uses_wandb:
        yield Tracker(directory)
        return
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    id_file = directory / f"wandb-{job_type}.id"
    if not id_file.exists():
        write_text(id_file, uuid.uuid4().hex[:12])
    try:
        wandb_run = wandb.init(
            project=logger_settings.project,
            entity=logger_settings.entity,
            group=logger_settings.group,
            job_type=job_type,
            name=directory.resolve().name,
            id=id_file.read_text(),
            resume="allow",
            reinit="create_new",
            mode="offline" if logger_settings.offline else None,
            dir=directory,
            config=build_wandb_config(settings),
            settings=wandb.Settings(
                console="off",  # an error message can quote the corpus
                save_code=False,
                disable_git=True,
                host="",
                x_disable_meta=True,
                x_disable_machine_info=True,
                x_disable_stats=True,
                x_save_requirements=False,
            ),
        )
    except wandb.Error as error:
        raise SemshiftError(
            f"W&B: {str(error).splitlines()[0]}\nRun `wandb login`, or add logger.offline=true."
        ) from None
    exit_code = 1
    try:
        yield WandbTracker(directory, wandb_run, logger_settings.upload_text)
        exit_code = 0
    finally:
        wandb_run.finish(exit_code=exit_code)
