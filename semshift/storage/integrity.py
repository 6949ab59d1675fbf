"""Verifies the files of a run against the checksums that were recorded when they were written.

A directory that came from the cache has its checksums in `checksums.json`. Every other file has them in the journal.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from semshift.errors import SemshiftError
from semshift.runtime.resources import map_in_threads
from semshift.storage.cache import CHECKSUMS_FILE, compute_digest, read_checksums
from semshift.storage.journal import (
    JournalEntry,
    compute_file_digest,
    create_cache_directory,
    get_default_cache_directory,
    has_digest,
)
from semshift.storage.line_endings import find_original_line_ending, read_converted_chunks

# A file of at least this many bytes is hashed again only when its inode, size or timestamps have changed.
_LARGE_FILE_SIZE = 1 << 24


def find_damaged_files(paths: Iterable[Path]) -> list[Path]:
    """Return the files at or directly below `paths` that have a checksum, and are missing or do not match it."""
    return [file for path in paths for file in (_verify_directory(path) if path.is_dir() else _verify_file(path))]


def describe_damage(paths: Iterable[Path]) -> str:
    """Return a message that says of each of `paths` whether it is damaged or missing."""
    return "; ".join(f"{path} is {'damaged or truncated' if path.exists() else 'missing'}" for path in paths)


def read_original_bytes(path: Path) -> bytes:
    """Read a text file that is listed in `checksums.json`, with the line endings with which it was written."""
    with suppress(SemshiftError, KeyError):  # A directory that is being built has no checksums yet.
        expected_digests = {read_checksums(path.parent)[path.name]}
        if compute_file_digest(path) not in expected_digests and (
            ending := find_original_line_ending(path, expected_digests)
        ):
            return b"".join(read_converted_chunks(path, ending))
    return path.read_bytes()


def _verify_file(path: Path) -> list[Path]:
    entry = JournalEntry(path)
    # The journal of files outside runs is ignored: the user may have replaced such a file on purpose.
    expected_digests = entry.read_digests() if entry.run_directory else set()
    return [path] if expected_digests and not _is_intact(path, expected_digests) else []


def _verify_directory(directory: Path) -> list[Path]:
    try:
        checksums = read_checksums(directory)
    except SemshiftError:
        return [directory / CHECKSUMS_FILE]
    # A fixed thread count, because `get_cpu_count` imports joblib, which takes longer than verifying a small run.
    results = map_in_threads(lambda name: _is_intact(directory / name, {checksums[name]}), checksums, 4)
    damaged = [directory / name for name, is_intact in zip(checksums, results, strict=True) if not is_intact]
    # A mismatch can also mean that the checksums themselves are damaged.
    return damaged and (_verify_file(directory / CHECKSUMS_FILE) or damaged)


def _is_intact(path: Path, expected_digests: set[str]) -> bool:
    if not path.is_file():
        return False
    file_stat = path.stat()
    if file_stat.st_size < _LARGE_FILE_SIZE:
        return has_digest(path, expected_digests)
    key = compute_digest(
        sorted(expected_digests), file_stat.st_ino, file_stat.st_size, file_stat.st_mtime_ns, file_stat.st_ctime_ns
    )
    marker_path = get_default_cache_directory() / "verified" / key
    with suppress(OSError):
        marker_path.stat()
        return True
    if not has_digest(path, expected_digests):
        return False
    with suppress(OSError):  # With a read-only cache, the file is hashed each time.
        create_cache_directory(marker_path.parent, get_default_cache_directory())
        marker_path.touch()
    return True
