"""`semshift explain`: prints the evidence for a term's change, or one of its tables."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from semshift.cli.run_commands import output_plot
from semshift.errors import require
from semshift.reporting.plots.canvas import require_figure_suffix

if TYPE_CHECKING:
    from semshift.reporting.run import Run


def run_explain_command(arguments: list[str]) -> None:
    """Parse the `arguments` of `semshift explain`, and run it."""
    options = _build_parser().parse_args(arguments)
    is_table_requested = options.senses or options.by is not None or options.similar_to or options.collocates
    if options.figure:
        require_figure_suffix(options.figure)
        require(
            not is_table_requested or len(options.words) == 1, "With a table option, --figure takes exactly one term."
        )

    from semshift.analysis.evidence import Explainer
    from semshift.reporting.run import Run
    from semshift.reporting.terminal import print_evidence, print_message

    run = Run(options.run)
    if is_table_requested:
        _print_tables(run, options)
        return
    for evidence in Explainer(run).explain_terms(options.words, include_quotes=not options.no_quotes):
        print_evidence(evidence)
    if options.figure:
        run.save_figure(options.words, options.figure)
        print_message(f"Figure: {options.figure}")


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "semshift explain", description="Shows a term's senses, its change point, and quotations."
    )
    parser.add_argument("run", metavar="RUN", help="a run directory")
    parser.add_argument(
        "words", metavar="TERM", nargs="+", help="a word or a quoted phrase; put -- before a word that starts with -"
    )
    parser.add_argument(
        "--figure",
        type=Path,
        metavar="FILE",
        help="save a .pdf, .svg or .png: one term's charts, several terms' paths, or a table's plot with its data",
    )
    parser.add_argument("--no-quotes", action="store_true", help="omit quotations from the corpus")
    tables = parser.add_argument_group("one table by period, instead of the evidence").add_mutually_exclusive_group()
    tables.add_argument("--senses", action="store_true", help="each sense's share")
    tables.add_argument("--by", metavar="COLUMN", help="each group's curve and sense shares")
    tables.add_argument("--similar-to", metavar="WORD", nargs="+", help="the similarity to these words or phrases")
    tables.add_argument("--collocates", action="store_true", help="the words that co-occur with it")
    return parser


def _print_tables(run: "Run", options: argparse.Namespace) -> None:
    from semshift.analysis.document_groups import get_document_groups
    from semshift.reporting import term_tables
    from semshift.reporting.plots import term_plots

    print_term_table: Callable[..., None]
    create_plot: Callable[..., term_plots.Plot]
    extra_arguments: list[Any] = []
    if options.senses:
        print_term_table, create_plot = term_tables.print_senses, term_plots.create_senses_plot
    elif options.collocates:
        print_term_table, create_plot = term_tables.print_collocates, term_plots.create_collocates_plot
    elif options.similar_to:
        print_term_table, create_plot = term_tables.print_similarity, term_plots.create_similarity_plot
        extra_arguments = [options.similar_to]
    else:
        print_term_table, create_plot = term_tables.print_groups, term_plots.create_groups_plot
        extra_arguments = [get_document_groups(run, options.by)]
    for term in options.words:
        print_term_table(run, term, *extra_arguments)
    if options.figure:
        output_plot(create_plot(run, options.words[0], *extra_arguments), options.figure)
