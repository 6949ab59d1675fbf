"""`semshift dashboard`: a W&B workspace that compares models and trials."""

import argparse
from typing import Any

from semshift.errors import SemshiftError

_SEARCHED_OPTIONS = "e1", "e2", "d1", "d2", "dropout_e1", "batch_size", "epochs", "rate"


def build_workspace(entity: str, project: str) -> Any:
    """Return an unsaved workspace for `project`, which belongs to the W&B user or team `entity`."""
    import wandb_workspaces.reports.v2 as panels
    from wandb_workspaces.workspaces import Section, Workspace

    metric_names = ("train_loss", "val_loss", "val_cosine")
    axes = [panels.Config(f"model.{name}") for name in _SEARCHED_OPTIONS] + [
        panels.SummaryMetric(name) for name in metric_names[1:]
    ]
    section_panels = {
        "Training": [panels.LinePlot(title=name, x="epoch", y=[name]) for name in metric_names],
        "Models": [
            panels.BarPlot(title=name, metrics=[name], groupby=panels.Config("model.name"))
            for name in ("val_cosine", "drift_explained", "mean_rank", "recall_at_10")
        ],
        "Trials": [
            panels.ParallelCoordinatesPlot(columns=[panels.ParallelCoordinatesPlotColumn(axis) for axis in axes]),
            panels.ParameterImportancePlot(with_respect_to="val_loss"),
        ],
        "Results": [
            panels.WeavePanelSummaryTable(table_name="ranking"),
            panels.MediaBrowser(media_keys=["plots/heat_map", "plots/score_by_frequency"]),
        ],
    }
    workspace_sections = [Section(name=name, panels=items, is_open=True) for name, items in section_panels.items()]
    return Workspace(entity=entity, project=project, name="semshift", sections=workspace_sections)


def run_dashboard_command(arguments: list[str]) -> None:
    """Parse the `arguments` of `semshift dashboard`, and run it."""
    parser = argparse.ArgumentParser("semshift dashboard", description="Saves the dashboard to a W&B project of yours.")
    parser.add_argument("entity", help="your W&B user or team")
    parser.add_argument("project", nargs="?", default="semshift")
    options = parser.parse_args(arguments)
    import wandb

    try:
        print(build_workspace(options.entity, options.project).save().url)
    except wandb.Error as error:
        raise SemshiftError(
            f"W&B: {str(error).splitlines()[0]}\nRun `wandb login`, and check the entity and project."
        ) from None
