"""`semshift compare`: ranks the terms that change differently between groups of documents."""

import argparse
from pathlib import Path

MAX_DISPLAYED_ROWS = 20


def run_compare_command(arguments: list[str]) -> None:
    """Parse the `arguments` of `semshift compare`, and run it."""
    parser = argparse.ArgumentParser(
        "semshift compare", description="Ranks the terms that change differently between groups."
    )
    parser.add_argument("run", metavar="RUN", help="a run directory")
    parser.add_argument("column", metavar="COLUMN", help="the metadata column that defines the groups")
    parser.add_argument("--unit", metavar="COLUMN", help="the unit of permutation, such as author; or `document`")
    parser.add_argument(
        "--join", type=Path, metavar="FILE", help="a table of further metadata columns, such as country,bloc"
    )
    options = parser.parse_args(arguments)

    import polars as pl

    from semshift.reporting.run import Run, get_comparison_path
    from semshift.reporting.terminal import print_message, print_table
    from semshift.scoring.ranking import SIGNIFICANCE_LEVEL

    run = Run(options.run)
    if options.join:
        run.join(options.join)
    table = run.compare(options.column, options.unit)
    print_table(
        table.head(MAX_DISPLAYED_ROWS).drop("p_value", "always_p_value"), f"Change differently by {options.column}"
    )
    if user_terms := [run.normalize_term(term) for term in run.own_terms()["word"]]:
        print_table(table.filter(pl.col("word").is_in(user_terms)).drop("p_value", "always_p_value"), "Your terms")
    if table["q_value"].count():
        persistent_rows = table.filter(pl.col("always_q_value") <= SIGNIFICANCE_LEVEL)
        persistent_terms = persistent_rows.sort("always_p_value", maintain_order=True)["word"]
        significant_count = (table["q_value"] <= SIGNIFICANCE_LEVEL).sum()
        print_message(f"Of {len(table):,} terms, {significant_count:,} change differently at q ≤ {SIGNIFICANCE_LEVEL}.")
        examples = f", such as {', '.join(persistent_terms[:10])}" if len(persistent_terms) else ""
        print_message(f"{len(persistent_terms):,} are used differently throughout{examples}.")
    print_message(f"Results: {get_comparison_path(run, options.column)}")
