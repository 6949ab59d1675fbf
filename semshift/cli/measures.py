"""`semshift measure`, `analogy`, `export` and `diff`: tables about how meanings changed."""

import argparse
from pathlib import Path

from semshift.cli.run_commands import add_table_output, create_run_parser, output_plot, output_table
from semshift.errors import require

# For each measure, the methods of `Run` that return its table and its plot, and the title.
_MEASURES = {
    "frequency": ("get_frequencies", "plot_frequencies", "Uses per million tokens"),
    "axis": ("project_axis", "plot_axis", "Position between two poles, beside a baseline of control terms"),
    "breadth": ("get_breadth", "plot_breadth", "Mean distance between uses, beside a baseline of control terms"),
    "regression": ("regress_embeddings", "plot_regression", "Effects of covariates on the embeddings"),
    "replacements": ("find_replacements", "plot_replacements", "Terms that take over another's contexts"),
    "new-words": ("find_new_words", "plot_new_words", "Terms that are nearly absent and then common"),
}
_TERM_HELP = "a word or a quoted phrase"


def run_measure_command(arguments: list[str]) -> None:
    """Parse the `arguments` of `semshift measure`, and run it."""
    options = vars(_build_measure_parser().parse_args(arguments))
    directory, measure, table_path, figure_path = map(options.pop, ("run", "measure", "out", "figure"))
    table_method, plot_method, title = _MEASURES[measure]

    from semshift.reporting.run import Run

    run = Run(directory)
    output_table(getattr(run, table_method)(**options), f"{title}. Intervals are 90%.", table_path)
    if figure_path:
        output_plot(getattr(run, plot_method)(**options), figure_path)


def _build_measure_parser() -> argparse.ArgumentParser:
    """The destinations of each measure's arguments are the parameters of its methods."""
    parser = create_run_parser("measure", "Measures how meanings changed. `RUN MEASURE --help` lists the options.")
    subparsers = parser.add_subparsers(dest="measure", metavar="MEASURE", required=True, prog="semshift measure RUN")
    parsers = {name: subparsers.add_parser(name, help=title.lower()) for name, (_, _, title) in _MEASURES.items()}
    parsers["frequency"].add_argument("terms", metavar="TERM", nargs="+", help=_TERM_HELP)
    parsers["frequency"].add_argument("--by", metavar="COLUMN", help="a metadata column, or `sense`")
    for name in "axis", "breadth", "regression":
        parsers[name].add_argument("term", metavar="TERM", help=_TERM_HELP)
    for name in "axis", "breadth":
        parsers[name].add_argument("--by", metavar="COLUMN", help="a metadata column that defines groups")
    for pole in "--negative", "--positive":
        parsers["axis"].add_argument(pole, metavar="TEXT", nargs="+", required=True, help="words or quoted sentences")
    parsers["regression"].add_argument("covariates", metavar="COLUMN", nargs="+", help="metadata columns, or `period`")
    parsers["regression"].add_argument("--unit", metavar="COLUMN", help="the unit of clustering, such as author")
    parsers["replacements"].add_argument(
        "--top", type=int, default=argparse.SUPPRESS, metavar="N", help="the number of pairs"
    )
    parsers["new-words"].add_argument(
        "--min-growth", type=float, default=argparse.SUPPRESS, metavar="X", help="the minimum ratio of frequencies"
    )
    for measure_parser in parsers.values():
        add_table_output(measure_parser, has_figure=True)
    return parser


def run_analogy_command(arguments: list[str]) -> None:
    """Parse the `arguments` of `semshift analogy`, and run it."""
    parser = create_run_parser("analogy", "Finds the words of one time that correspond to a word of another.")
    parser.add_argument("term", metavar="TERM", help=_TERM_HELP)
    period_help = "a period, a year within it, or a range such as 1970:1979"
    parser.add_argument("--from", dest="source", metavar="PERIODS", required=True, help=f"TERM's time: {period_help}")
    parser.add_argument("--to", dest="target", metavar="PERIODS", required=True, help="the time to search")
    parser.add_argument("--count", type=int, default=10, metavar="N", help="the number of words")
    add_table_output(parser)
    options = parser.parse_args(arguments)
    require(options.count > 0, f"--count {options.count} must be at least 1.")

    import polars as pl

    from semshift.reporting.run import Run

    pairs = Run(options.run).analogy(options.term, options.source, options.target, options.count)
    title = f"The words of {options.target} that are nearest to {options.term} in {options.source}"
    output_table(pl.DataFrame(pairs, ["word", "similarity"], orient="row"), title, options.out)


def run_export_command(arguments: list[str]) -> None:
    """Parse the `arguments` of `semshift export`, and run it."""
    parser = create_run_parser("export", "Writes a term's sampled occurrences, with senses, metadata and embeddings.")
    parser.add_argument("term", metavar="TERM", help=_TERM_HELP)
    parser.add_argument("--out", type=Path, metavar="FILE", required=True, help="a .parquet or .csv file")
    options = parser.parse_args(arguments)

    from semshift.reporting.run import Run
    from semshift.reporting.terminal import print_message

    row_count = Run(options.run).export_occurrences(options.term, options.out)
    print_message(f"Wrote {row_count:,} occurrences to {options.out}")


def run_diff_command(arguments: list[str]) -> None:
    """Parse the `arguments` of `semshift diff`, and run it."""
    parser = argparse.ArgumentParser("semshift diff", description="Shows what entered and left the top of the ranking.")
    parser.add_argument("old_run", metavar="OLD_RUN", help="the earlier run directory")
    parser.add_argument("new_run", metavar="NEW_RUN", help="the later run directory")
    parser.add_argument("--top", type=int, default=50, metavar="N", help="the number of ranks to compare")
    add_table_output(parser)
    options = parser.parse_args(arguments)

    import polars as pl

    from semshift.reporting.run import Run

    table = Run(options.old_run).compare_rankings(Run(options.new_run), options.top)
    title = f"{len(table.filter(status='stayed'))} terms stayed in the top {options.top}."
    output_table(table.filter(pl.col("status") != "stayed"), title, options.out)
