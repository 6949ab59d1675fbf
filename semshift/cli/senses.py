"""`semshift senses` and `semshift dictionary`: the editable senses file, and the matches of a dictionary."""

from pathlib import Path

from semshift.cli.run_commands import add_table_output, create_run_parser, output_table


def run_senses_command(arguments: list[str]) -> None:
    """Parse the `arguments` of `semshift senses`, and run it."""
    parser = create_run_parser("senses", "Writes the senses of terms as a file to edit and pass as senses.file.")
    parser.add_argument("terms", metavar="TERM", nargs="+", help="a word or a quoted phrase")
    parser.add_argument(
        "--out", type=Path, metavar="FILE.yaml", help="the new file; by default, the senses are printed"
    )
    parser.add_argument("--examples", type=int, default=8, metavar="N", help="the number of sentences for each sense")
    options = parser.parse_args(arguments)

    from semshift.analysis.user_senses import format_senses_file
    from semshift.reporting.run import Run
    from semshift.reporting.terminal import print_message

    run = Run(options.run)
    if options.out:
        run.save_senses(options.terms, options.out, options.examples)
        print_message(f"Wrote {options.out}. Edit it, and add senses.file={options.out} to the run's train command.")
    else:
        print(format_senses_file(run, options.terms, options.examples), end="")


def run_dictionary_command(arguments: list[str]) -> None:
    """Parse the `arguments` of `semshift dictionary`, and run it."""
    parser = create_run_parser("dictionary", "Matches senses to a dictionary, and lists those that it lacks.")
    parser.add_argument("terms", metavar="TERM", nargs="*", help="by default, the significant changes of sense")
    parser.add_argument(
        "--dictionary",
        metavar="PATH",
        help="a table with word, definition and example, or a WordNet directory; by default, WordNet is downloaded",
    )
    parser.add_argument("--missing", action="store_true", help="only the senses that match no definition")
    add_table_output(parser)
    options = parser.parse_args(arguments)

    from semshift.reporting.run import Run

    table = Run(options.run).match_dictionary(options.dictionary, options.terms or None)
    if options.missing:
        table = table.filter("is_missing").sort("gained", descending=True, maintain_order=True).drop("is_missing")
    title = "Senses that match no definition" if options.missing else "Senses and their nearest definitions"
    output_table(table, title, options.out)
