"""The journal lists the digest of every file that semshift wrote. A file is managed while its content is listed.

Each run directory has a separate journal, so that it can be moved. Files elsewhere, such as figures, are recorded in
the user's cache directory.
"""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

import platformdirs
import xxhash

from semshift.storage.line_endings import find_original_line_ending

JOURNAL_FILE = "semshift-files.jsonl"


def get_default_cache_directory() -> Path:
    return Path(os.environ.get("SEMSHIFT_CACHE") or platformdirs.user_cache_dir("semshift")).expanduser()


def create_cache_directory(directory: Path, root: Path) -> None:
    """Create `directory` and the cache's `root`, each accessible to its owner alone. Existing modes are kept."""
    for path in (root, directory):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)


def compute_file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def has_digest(path: Path, expected_digests: set[str]) -> bool:
    """Return whether the content of `path` has one of `expected_digests`, ignoring converted line endings."""
    return (
        compute_file_digest(path) in expected_digests or find_original_line_ending(path, expected_digests) is not None
    )


class JournalEntry:
    """The journal's records for one file.

    Args:
        path: The file, which need not exist.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        absolute_path = path.parent.resolve() / path.name
        self.run_directory = next(
            (parent for parent in absolute_path.parents if (parent / JOURNAL_FILE).is_file()), None
        )
        self.journal_path = (
            self.run_directory / JOURNAL_FILE
            if self.run_directory
            else get_default_cache_directory() / f"other-{JOURNAL_FILE}"
        )
        self.journal_key = (
            absolute_path.relative_to(self.run_directory) if self.run_directory else absolute_path
        ).as_posix()

    def read_digests(self) -> set[str]:
        """Return the digest of every content that was written under this name."""
        return set(self.read_history())

    def read_history(self) -> list[str]:
        """Return the digest of each write under this name, oldest first."""
        digests = []
        with suppress(OSError):
            for line in self.journal_path.read_text(errors="replace").splitlines():
                digest, _, name = line.partition(",")
                if name == json.dumps(self.journal_key) + "]":
                    digests.append(digest.strip('["'))
        return digests

    def is_managed(self) -> bool:
        """Return whether the file exists with a content that semshift wrote."""
        digests = self.read_digests() if self.path.is_file() and not self.path.is_symlink() else None
        return bool(digests and has_digest(self.path, digests))

    def record_digest(self, digest: str) -> None:
        """Append `digest` to the journal as a content of this file."""
        try:
            self.journal_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # creates only the cache
            with self.journal_path.open("a") as file:
                file.write("\n" + json.dumps([digest, self.journal_key], separators=(",", ":")))
        except OSError:
            # Without the shared journal a later write only backs this file up, so a read-only cache is no error.
            if self.run_directory:
                raise
