"""`semshift serve`: serves a run's explorer page on the loopback interface."""

import argparse
import errno
import secrets
import socket
from contextlib import suppress

from semshift.errors import SemshiftError, require

_LOOPBACK_HOST, _DEFAULT_PORT = "127.0.0.1", 8765


def run_serve_command(arguments: list[str]) -> None:
    """Parse the `arguments` of `semshift serve`, and run it."""
    parser = argparse.ArgumentParser(
        "semshift serve",
        description="Serves a page for any word or phrase on 127.0.0.1, and prints its URL with a random token.",
    )
    parser.add_argument("run", metavar="RUN", help="a run directory")
    parser.add_argument(
        "--port", type=int, metavar="N", help=f"by default {_DEFAULT_PORT}, or any free port if that is in use"
    )
    parser.add_argument("--no-quotes", action="store_true", help="omit quotations from the corpus")
    options = parser.parse_args(arguments)
    require(0 <= (options.port or 0) < 2**16, f"--port {options.port} must be from 0 to 65535.")

    with suppress(KeyboardInterrupt), _open_listener(options.port) as listener:
        import uvicorn
        from threadpoolctl import threadpool_limits

        from semshift.reporting.run import Run
        from semshift.reporting.web.server import create_application

        run = Run(options.run)
        if options.no_quotes:
            run.settings.report.quotes = False
        threadpool_limits(1)  # a term's matrices are small, so more threads only add synchronization overhead
        token = secrets.token_hex(24)
        server = uvicorn.Server(
            uvicorn.Config(create_application(run, token), log_level="warning", lifespan="off", ws="none")
        )
        run.sense_source.preload_encoder()
        url = f"http://{_LOOPBACK_HOST}:{listener.getsockname()[1]}/?token={token}"
        print(f"Open {url} in a browser. Ctrl+C stops it.", flush=True)
        server.run([listener])


def _open_listener(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK_HOST, _DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _open_listener(0)
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be opened ({error.strerror})"
        raise SemshiftError(f"Port {port} {cause}. Choose another with --port, or omit the option.") from None
