"""Writes and deletes files. No other module does so directly.

A file under its final name is always complete. A managed file is one whose content is in the journal; an unmanaged file
is never replaced or deleted.
"""

import errno
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl

from semshift.errors import SemshiftError, require
from semshift.runtime.progress import log_info
from semshift.storage.journal import JournalEntry, compute_file_digest
from semshift.storage.writers import write_parquet

TEMPORARY_PREFIX = ".partial-semshift-"
NO_SPACE_ERRNOS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


@contextmanager
def write_atomically(target: Path) -> Iterator[Path]:
    """Write a file or a new directory atomically.

    Args:
        target: The final path.

    Yields:
        A temporary path to write to. It is renamed to `target` unless the block raises.
    """
    with create_temporary_sibling(target) as temporary_path:
        yield temporary_path
        if temporary_path.is_file() and TEMPORARY_PREFIX not in str(target):
            _rename_if_unmanaged(target)
            JournalEntry(target).record_digest(compute_file_digest(temporary_path))
        temporary_path.replace(target)


@contextmanager
def create_temporary_sibling(target: Path) -> Iterator[Path]:
    """Yield a temporary path beside `target`, and delete it afterwards. An OSError is made to name `target`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = target.with_name(f"{TEMPORARY_PREFIX}{os.getpid()}-{target.name}")
    _remove_path(temporary_path)
    try:
        yield temporary_path
    except OSError as error:
        # A failed write names no file or the temporary one, and a failed copy names its source first.
        if error.errno in NO_SPACE_ERRNOS:
            failed_path = str(error.filename2 or error.filename or target).replace(str(temporary_path), str(target))
            raise OSError(error.errno, error.strerror, failed_path) from error
        if error.errno and not error.filename:
            error.filename = str(target)
        raise
    finally:
        _remove_path(temporary_path)


def require_no_unmanaged_file(target: Path) -> None:
    """Reject a `target` in a run directory that semshift never wrote: it may be the run's input."""
    entry = JournalEntry(target)
    if os.path.lexists(target) and (target.is_dir() or (entry.run_directory and not entry.read_digests())):
        raise SemshiftError(f"{target} already exists, and semshift did not write it. Move it, or choose another path.")


def _rename_if_unmanaged(target: Path) -> None:
    if not os.path.lexists(target) or JournalEntry(target).is_managed():
        return
    require_no_unmanaged_file(target)
    candidates = (target.with_name(f"{target.stem}.kept-{number}{target.suffix}") for number in count(1))
    backup_path = target.rename(next(path for path in candidates if not os.path.lexists(path)))
    log_info(f"{target} differs from what semshift wrote, so it is renamed to {backup_path.name}.")


def remove_managed_files(path: Path) -> None:
    """Delete the managed files at or below `path`, and leave all others."""
    for file in list(path.rglob("*")) if path.is_dir() else [path]:
        if JournalEntry(file).is_managed():
            file.unlink()


def discard_file(path: Path) -> None:
    """Free the name `path`: delete the file if it is managed, and otherwise rename it."""
    _rename_if_unmanaged(path)
    remove_managed_files(path)


def remove_temporary_files(directory: Path, name: str = "*") -> None:
    """Delete the temporary files of killed writers. The caller must hold the lock that those writers acquire.

    Args:
        directory: The directory to clean, without its subdirectories.
        name: A glob pattern for the final names of the files.
    """
    for path in list(directory.glob(f"{TEMPORARY_PREFIX}*-{name}")):
        _remove_path(path)


def _remove_path(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_text(target: Path, text: str) -> None:
    with write_atomically(target) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="")


def write_json(target: Path, content: Any) -> None:
    write_text(target, json.dumps(content, ensure_ascii=False, indent=1, allow_nan=False) + "\n")


def write_table(target: Path, table: pl.DataFrame) -> None:
    """Write `table` as Parquet."""
    with write_atomically(target) as temporary_path:
        write_parquet(temporary_path, table)


def copy_directory(source: Path, target: Path) -> None:
    """Copy `source` to the new directory `target`, without hard links, so that an edit affects only one copy."""
    require(not target.exists(), f"{target} already exists. Choose a new directory.")
    with write_atomically(target) as temporary_path:
        shutil.copytree(
            source, temporary_path, ignore=shutil.ignore_patterns(TEMPORARY_PREFIX + "*"), ignore_dangling_symlinks=True
        )
