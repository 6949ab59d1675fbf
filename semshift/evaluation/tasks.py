"""The runner of evaluation tasks. A task is a function from an `EvaluationJob` to an `EvaluationResult`."""

import json
import re
from dataclasses import asdict, replace
from itertools import chain, count
from pathlib import Path

from semshift.analysis.results import RunResults
from semshift.errors import require
from semshift.evaluation.result import EvaluationJob, EvaluationResult
from semshift.evaluation.settings import EvaluationSettings, TaskSettings
from semshift.registry import EVALUATION_TASKS
from semshift.reporting.plots.canvas import save_chart
from semshift.reporting.tracking import track_job
from semshift.storage.artifacts import FORMAT
from semshift.storage.atomic import write_json
from semshift.storage.cache import Cache
from semshift.storage.csv_export import write_csv


def run_task(settings: EvaluationSettings) -> EvaluationResult:
    """Run the task in `settings`, and write its results to the run's `evaluation` directory."""
    require(settings.run, "Specify the run directory with run=RUN.")
    run, task_name = RunResults(str(settings.run)), settings.task.name
    job = EvaluationJob(run, settings.task, settings.trainer, Cache(settings.cache_dir or run.settings.cache_dir))
    output_directory = run.directory / "evaluation"
    with track_job(replace(run.settings, logger=settings.logger), run.directory, task_name) as tracker:
        result: EvaluationResult = EVALUATION_TASKS.resolve(task_name)(job)
        numeric_metrics = {key: value for key, value in result.summary.items() if isinstance(value, int | float)}
        result.summary |= {"table": result.table.to_dicts(), "task": asdict(settings.task), "format": FORMAT}
        stem = _select_file_stem(output_directory, settings.task)
        result.path = output_directory / f"{stem}.json"
        write_json(result.path, result.summary)
        write_csv(output_directory / f"{stem}.csv", result.table)
        plot_paths = [
            save_chart(chart, output_directory / f"{plot_name}.png") for plot_name, chart in result.plots.items()
        ]
        for plot_name, chart in result.plots.items():
            save_chart(chart, output_directory / f"{plot_name}.svg")
        tracker.log_result(task_name, numeric_metrics, result.table, plot_paths)
    return result


def _select_file_stem(directory: Path, task: TaskSettings) -> str:
    """Return the task's name, with a suffix if that would replace the results of another input file or method."""
    if task.path is None:
        return task.name
    suffix = re.sub(r"[^\w-]+", "_", "-".join([Path(task.path).stem, *(task.methods or [])]))[:100]
    stems = chain([task.name, f"{task.name}-{suffix}"], (f"{task.name}-{suffix}-{number}" for number in count(2)))
    return next(stem for stem in stems if _holds_same_input(directory / f"{stem}.json", task))


def _holds_same_input(path: Path, task: TaskSettings) -> bool:
    """A missing or unreadable result counts too, because `write_json` keeps a copy of a file that was edited."""
    try:
        stored_task = json.loads(path.read_bytes())["task"]
        return (stored_task["path"], stored_task["methods"]) == (task.path, task.methods)
    except (OSError, ValueError, LookupError, TypeError):
        return True
