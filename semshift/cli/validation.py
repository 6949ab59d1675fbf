"""`semshift annotate` and `semshift agreement`: validation of senses by annotators."""

from pathlib import Path

from semshift.cli.run_commands import add_table_output, create_run_parser, output_plot, output_table
from semshift.errors import require


def run_annotate_command(arguments: list[str]) -> None:
    """Parse the `arguments` of `semshift annotate`, and run it."""
    parser = create_run_parser("annotate", "Writes a blind sample of uses for annotators.")
    parser.add_argument("terms", metavar="TERM", nargs="+", help="a word or a quoted phrase")
    parser.add_argument("--out", type=Path, default="sheet.csv", metavar="FILE.csv", help="the new sheet")
    parser.add_argument("--sample", type=int, default=100, metavar="N", help="the number of uses of each term")
    parser.add_argument("--seed", type=int, default=0, help="the random seed of the sample")
    parser.add_argument(
        "--pairs", action="store_true", help="write DURel's upload files instead, in the directory --out without .csv"
    )
    options = parser.parse_args(arguments)
    is_csv = options.out.suffix.lower() == ".csv"
    require(options.pairs or is_csv, f"--out {options.out} must end in .csv.")

    from semshift.analysis.annotation_sheets import write_durel_files
    from semshift.analysis.user_senses import require_new_file
    from semshift.reporting.run import Run
    from semshift.reporting.terminal import print_message
    from semshift.storage.csv_export import write_csv

    run = Run(options.run)
    if options.pairs:
        directory = options.out.with_suffix("") if is_csv else options.out
        write_durel_files(run, options.terms, options.sample, options.seed, directory)
        print_message(f"Wrote uses.csv and instances.csv for each term in {directory}")
        return
    require_new_file(options.out)
    sheet = run.create_annotation_sheet(options.terms, options.sample, options.seed)
    write_csv(options.out, sheet)
    print_message(f"Wrote {len(sheet):,} uses to {options.out}. Each annotator fills the column 'sense' in a copy.")


def run_agreement_command(arguments: list[str]) -> None:
    """Parse the `arguments` of `semshift agreement`, and run it."""
    parser = create_run_parser("agreement", "Evaluates filled sheets, and corrects the shares for the model's errors.")
    parser.add_argument("sheets", metavar="SHEET", nargs="+", help="one CSV file or workbook for each annotator")
    add_table_output(parser, has_figure=True)
    options = parser.parse_args(arguments)

    from semshift.reporting.plots.term_plots import create_agreement_plot
    from semshift.reporting.run import Run

    run = Run(options.run)
    agreement = run.measure_agreement(*options.sheets)
    output_table(agreement.summary, "Krippendorff's alpha, and the model's accuracy with its 90% interval", None)
    output_table(agreement.shares, "Shares corrected for the model's errors, with 90% intervals", options.out)
    if options.figure:
        output_plot(create_agreement_plot(run, agreement), options.figure)
