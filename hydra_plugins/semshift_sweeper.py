"""semshift's sweepers. Hydra loads a sweeper only from this namespace package.

Hydra's sweepers overwrite their summary files in `hydra.sweep.dir` unconditionally, and have no option to disable
that. These subclasses write the summaries through `semshift.storage`, which never overwrites a user's file.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra_plugins.hydra_optuna_sweeper.optuna_sweeper import OptunaSweeper
from omegaconf import OmegaConf, read_write


class GridSweeper(BasicSweeper):
    """Runs one job for each combination of the values, as in `-m seed=0,1,2`."""

    def sweep(self, arguments: list[str]) -> Any:
        from semshift.storage.atomic import write_text

        assert self.config is not None
        write_text(Path(self.config.hydra.sweep.dir, "multirun.yaml"), OmegaConf.to_yaml(self.config))
        with _redirect_summary_files(self):
            return super().sweep(arguments)


class StudySweeper(OptunaSweeper):
    """Runs or resumes an Optuna study, as in `sweep=fast`."""

    def sweep(self, arguments: list[str]) -> None:
        from semshift.cli.sweep import prepare_study
        from semshift.storage.atomic import write_text

        with prepare_study(self.sweeper, arguments) as sweep_directory:
            with _redirect_summary_files(self.sweeper) as temporary_directory:
                super().sweep(arguments)
                summary = (temporary_directory / "optimization_results.yaml").read_text(encoding="utf-8")
            write_text(sweep_directory / "optimization_results.yaml", summary)


@contextmanager
def _redirect_summary_files(sweeper: Any) -> Iterator[Path]:
    """Give `sweeper` a temporary `hydra.sweep.dir`. Its launcher keeps the original config, so jobs are unaffected."""
    original_config, sweeper.config = sweeper.config, deepcopy(sweeper.config)
    try:
        with TemporaryDirectory(prefix="semshift-") as directory:
            with read_write(sweeper.config.hydra):
                sweeper.config.hydra.sweep.dir = directory
            yield Path(directory)
    finally:
        sweeper.config = original_config
