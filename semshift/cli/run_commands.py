"""The arguments and the output that the commands on a finished run share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from semshift.errors import require
from semshift.reporting.plots.canvas import require_figure_suffix

if TYPE_CHECKING:
    import polars as pl

    from semshift.reporting.plots.term_plots import Plot

MAX_DISPLAYED_ROWS = 60


def create_run_parser(command: str, description: str) -> argparse.ArgumentParser:
    """Return the parser of `semshift COMMAND RUN`."""
    parser = argparse.ArgumentParser(f"semshift {command}", description=description)
    parser.add_argument("run", metavar="RUN", help="a run directory")
    return parser


def add_table_output(parser: argparse.ArgumentParser, has_figure: bool = False) -> None:
    """Add `--out`, and with `has_figure` also `--figure`."""
    parser.add_argument("--out", metavar="FILE.csv", action=_PathAction, help="write the whole table")
    if has_figure:
        parser.add_argument("--figure", metavar="FILE", action=_PathAction, help="save a .pdf, .svg or .png")


class _PathAction(argparse.Action):
    """Validates the suffix before any computation."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, value: object, option: str | None = None
    ) -> None:
        path = Path(str(value))
        if self.dest == "figure":
            require_figure_suffix(path)
        require(self.dest == "figure" or path.suffix.lower() == ".csv", f"--out {path} must end in .csv.")
        setattr(namespace, self.dest, path)


def output_table(table: "pl.DataFrame", title: str, path: Path | None) -> None:
    """Print the first rows of `table`, and write all of them to `path` if that is given."""
    from semshift.reporting.terminal import print_message, print_table
    from semshift.storage.csv_export import write_csv

    print_message(title)
    print_table(table.head(MAX_DISPLAYED_ROWS), "")
    if path:
        write_csv(path, table)
        print_message(f"Wrote {len(table):,} rows to {path}")
    elif len(table) > MAX_DISPLAYED_ROWS:
        print_message(f"These are the first {MAX_DISPLAYED_ROWS} of {len(table):,} rows. Add --out FILE.csv for all.")


def output_plot(plot: "Plot", path: Path) -> None:
    """Save `plot` and its data, and print their paths."""
    from semshift.reporting.terminal import print_message

    data_path = plot.save(path)
    print_message(f"Figure: {path}")
    print_message(f"Figure data: {data_path}")
