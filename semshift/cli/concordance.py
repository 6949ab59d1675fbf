"""`semshift concordance`: prints or exports the uses of a term."""

import argparse
from pathlib import Path

from semshift.cli.run_commands import output_table
from semshift.errors import require

MAX_DISPLAYED_ROWS = 40


def run_concordance_command(arguments: list[str]) -> None:
    """Parse the `arguments` of `semshift concordance`, and run it."""
    parser = argparse.ArgumentParser(
        "semshift concordance", description="Lists every use of a word or phrase, with its sense and document."
    )
    parser.add_argument("run", metavar="RUN", help="a run directory")
    parser.add_argument(
        "term",
        metavar="TERM",
        help="a word or a quoted phrase; 'a|b' matches either spelling, and 'develop*' any word with that prefix",
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE.csv", help=f"write all uses, instead of printing {MAX_DISPLAYED_ROWS}"
    )
    parser.add_argument("--period", help="only this period, or the one that contains this year")
    parser.add_argument("--sense", type=int, help="only the sense with this number")
    parser.add_argument("--sample", type=int, metavar="N", help="a random sample of N uses")
    parser.add_argument("--seed", type=int, default=0, help="the random seed of the sample")
    parser.add_argument(
        "--earliest", type=int, metavar="N", help="the N earliest confident uses of each gained sense, or of --sense"
    )
    options = parser.parse_args(arguments)
    require(not options.out or options.out.suffix.lower() == ".csv", "--out must end in .csv.")
    require(
        options.earliest is None or (options.period is None and options.sample is None),
        "--earliest takes neither --period nor --sample.",
    )

    from semshift.reporting.run import Run
    from semshift.reporting.terminal import print_concordance, print_message
    from semshift.storage.csv_export import write_csv

    if options.earliest is not None:
        table = Run(options.run).find_attestations(options.term, options.earliest, options.sense)
        title = "The earliest confident uses" if len(table) else "No gained sense has a confident use. Try --sense."
        output_table(table, title, options.out)
        return
    sample_size = options.sample if options.out or options.sample is not None else MAX_DISPLAYED_ROWS
    table = Run(options.run).concordance(options.term, options.period, options.sense, sample_size, options.seed)
    if options.out:
        write_csv(options.out, table)
        print_message(f"Wrote {len(table):,} uses to {options.out}")
        return
    print_concordance(table)
    if options.sample is None and len(table) == MAX_DISPLAYED_ROWS:
        print_message(f"This is a random sample of {MAX_DISPLAYED_ROWS}. Add --out FILE.csv for every use.")
