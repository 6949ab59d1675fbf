"""Turns the errors that a user can fix into a short message, without a traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from semshift.errors import SemshiftError


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """Exit with a message on invalid input, an OS error, exhausted memory or an interrupt."""
    try:
        yield
    except (SemshiftError, OSError) as error:
        from semshift.runtime.progress import sanitize_terminal_text

        sys.exit(f"Error: {sanitize_terminal_text(str(error))}")
    except MemoryError:
        sys.exit("Error: out of memory. Raise data.period or embedding.min_count, or lower embedding.dim.")
    except KeyboardInterrupt:
        print("Interrupted. To resume, repeat the command with this run's directory as hydra.run.dir.", file=sys.stderr)
        sys.exit(130)


@contextmanager
def translate_disk_full_errors(output_directory: object, cache_directory: object) -> Iterator[None]:
    """Raise `SemshiftError` if a write fails because the disk is full.

    Args:
        output_directory: The job's directory. The message names it if the `OSError` has no file name, as is common.
        cache_directory: The cache's root, which the message then names too.
    """
    from semshift.storage.atomic import NO_SPACE_ERRNOS

    try:
        yield
    except OSError as error:
        # NumPy reports a short write with this text, and no errno.
        if error.errno not in NO_SPACE_ERRNOS and " requested and " not in str(error):
            raise
        destination = error.filename or f"{output_directory}, or to the cache at {cache_directory}"
        raise SemshiftError(
            f"Not enough disk space to write to {destination} ({error.strerror or error}). Free some space and repeat "
            "the command to resume, or move hydra.run.dir or cache_dir to another disk."
        ) from None
