"""The `semshift` command. Each subcommand imports only what it needs."""

import gc
import io
import sys
from pkgutil import resolve_name

from semshift.cli.error_handling import exit_on_user_error
from semshift.cli.help import COMMAND_HELP, MAIN_HELP
from semshift.errors import SemshiftError

# These subcommands use argparse. Those in `COMMAND_HELP` use Hydra.
_ARGPARSE_COMMANDS = {
    "agreement": "semshift.cli.validation:run_agreement_command",
    "analogy": "semshift.cli.measures:run_analogy_command",
    "annotate": "semshift.cli.validation:run_annotate_command",
    "cache": "semshift.cli.cache:run_cache_command",
    "compare": "semshift.cli.compare:run_compare_command",
    "concordance": "semshift.cli.concordance:run_concordance_command",
    "dashboard": "semshift.cli.dashboard:run_dashboard_command",
    "dictionary": "semshift.cli.senses:run_dictionary_command",
    "diff": "semshift.cli.measures:run_diff_command",
    "explain": "semshift.cli.explain:run_explain_command",
    "export": "semshift.cli.measures:run_export_command",
    "measure": "semshift.cli.measures:run_measure_command",
    "senses": "semshift.cli.senses:run_senses_command",
    "serve": "semshift.cli.serve:run_serve_command",
}


def main(arguments: list[str] | None = None) -> None:
    """Run a subcommand, and exit with an error message if its input is invalid.

    Args:
        arguments: The subcommand and its arguments. By default, `sys.argv[1:]`.
    """
    command, *command_arguments = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A character that the terminal's encoding lacks must not abort the job.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Importing PyTorch allocates a million long-lived objects, and the garbage collector spends seconds scanning them.
    # gc.freeze would save more, but nanobind then reports the frozen objects of triton as leaks at exit.
    gc.set_threshold(100_000)
    with exit_on_user_error():
        _dispatch_command(command, command_arguments)


def _dispatch_command(command: str, arguments: list[str]) -> None:
    if command in ("-h", "--help", "help"):
        print(MAIN_HELP, end="")
    elif command == "--version":
        from importlib.metadata import version

        print(f"semshift {version('semshift')}")
    elif command in COMMAND_HELP and {"-h", "--help"} & set(arguments):
        print(COMMAND_HELP[command], end="")
    elif command in COMMAND_HELP:
        from semshift.cli.launch import launch_hydra_command

        launch_hydra_command(command, arguments)
    elif command in _ARGPARSE_COMMANDS:
        resolve_name(_ARGPARSE_COMMANDS[command])(arguments)
    else:
        raise SemshiftError(f"{command!r} is not a command. `semshift --help` lists them.")
