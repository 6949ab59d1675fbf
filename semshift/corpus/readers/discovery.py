"""Discovery of input files, in directories and in zip archives."""

import glob
import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from semshift.corpus.readers.document import FilePath
from semshift.corpus.readers.files import check_stream_size, check_zip_size, translate_read_errors
from semshift.errors import require
from semshift.storage.cache import compute_digest, compute_file_digest

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zstd")
IGNORED_FILE_PATTERN = re.compile(
    r"(?i)__MACOSX|(^|[/\\])(\.[^./]|~\$|thumbs\.db|desktop\.ini|readme|licen[cs]e(\.|$))"
)
_SUPPORTED_ZIP_METHODS = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA


def strip_compression_suffix(path: FilePath) -> Path:
    """Return the file's name without its compression suffix, such as `.gz`."""
    return Path(path.stem if path.suffix.lower() in COMPRESSION_SUFFIXES else path.name)


def get_format_suffix(path: FilePath) -> str:
    """Return the lowercase suffix that precedes any compression suffix: `.csv` for `a.CSV.gz`."""
    return _get_name_suffix(path.name)


@lru_cache(100)  # format detection asks several times for each file
def _get_name_suffix(name: str) -> str:
    return strip_compression_suffix(Path(name)).suffix.lower()


def make_natural_sort_key(name: object) -> list[Any]:
    """Build a case-insensitive sort key that compares digit sequences numerically."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(name).lower()))]


def find_files(pattern: str) -> dict[str, Path]:
    """Find the input files of a file path, a directory or a glob pattern.

    Returns:
        The paths in natural sort order, keyed by their names relative to their common directory.
    """
    path = Path(pattern).expanduser()
    matches = [path] if path.exists() else _expand_glob(path)
    require(matches, f"{pattern}: no such file or directory.")
    root_directory = path if path.is_dir() else matches[0].parent
    while not all(match.is_relative_to(root_directory) for match in matches):
        root_directory = root_directory.parent
    paths = (file for match in matches for file in (list_directory_files(match) if match.is_dir() else [match]))
    root_length = len(root_directory.parts)
    files = {"/".join(file.parts[root_length:]): file for file in paths}
    require(files, f"{pattern} contains no files.")
    return {name: files[name] for name in sorted(files, key=make_natural_sort_key)}


def _expand_glob(pattern: Path) -> list[Path]:
    """Expand a glob pattern. Existing parent directories are literal, even if their names contain brackets."""
    directory = next((parent for parent in pattern.parents if parent.is_dir()), Path())
    relative_pattern = str(pattern.relative_to(directory))
    names = glob.glob(relative_pattern, root_dir=directory, recursive=True)  # noqa: PTH207
    names = names or glob.glob(relative_pattern.replace("[", "[[]"), root_dir=directory, recursive=True)  # noqa: PTH207
    return [directory / name for name in names]


def list_directory_files(directory: Path) -> list[Path]:
    """List the files under `directory` recursively, following symlinks and skipping hidden and ignored files."""
    names = glob.glob("**", root_dir=directory, recursive=True)  # noqa: PTH207
    return [
        directory / name for name in names if (directory / name).is_file() and not IGNORED_FILE_PATTERN.search(name)
    ]


def compute_files_cache_key(files: dict[str, Path]) -> list[Any]:
    """Return a [name, content digest] pair for each of `files`."""
    cache_key = []
    for name, path in files.items():
        with translate_read_errors(path):
            cache_key.append([name, compute_file_digest(path)])
    return cache_key


@contextmanager
def open_archive_members(files: dict[str, Path]) -> Iterator[dict[str, FilePath]]:
    """Replace each zip archive in `files` with its members, without extracting them.

    Yields:
        The files and members by name. Members are readable until the context exits.
    """
    expanded_files: dict[str, FilePath] = {}
    with ExitStack() as exit_stack:
        for name, path in files.items():
            if path.suffix.lower() != ".zip":
                expanded_files[name] = path
                continue
            with translate_read_errors(path):
                check_zip_size(path)
                members = _list_archive_members(exit_stack.enter_context(zipfile.ZipFile(path)))
            expanded_files |= {
                f"{name[:-4]}/{member}" if len(files) > 1 else member: member_path
                for member, member_path in members.items()
            }
        yield expanded_files


def _list_archive_members(archive: zipfile.ZipFile) -> dict[str, zipfile.Path]:
    """Return the archive's members, keyed by their names relative to their common directory."""
    entries = [
        entry for entry in archive.infolist() if not entry.is_dir() and not IGNORED_FILE_PATTERN.search(entry.filename)
    ]
    require(entries, f"{archive.filename} contains no files.")
    require(
        not any(entry.flag_bits & 1 for entry in entries),
        f"{archive.filename} is password-protected. Extract it first.",
    )
    require(
        all(entry.compress_type in _SUPPORTED_ZIP_METHODS for entry in entries),
        f"{archive.filename} uses an unsupported compression method, such as Deflate64. Extract it first.",
    )
    names = sorted((entry.filename for entry in entries), key=make_natural_sort_key)
    members = {name.removeprefix("./"): zipfile.Path(archive, name) for name in names}
    while (
        len(top_level_prefixes := {member.partition("/")[:2] for member in members}) == 1
        and top_level_prefixes.pop()[1]
    ):
        members = {member.partition("/")[2]: file for member, file in members.items()}
    return members


@contextmanager
def extract_archives(files: dict[str, Path]) -> Iterator[dict[str, Path]]:
    """Extract the zip archives in `files` to a temporary directory, for libraries that require a path on disk.

    Yields:
        The files by name, as in `open_archive_members`. Extracted files are deleted when the context exits.
    """
    with tempfile.TemporaryDirectory() as temporary_directory, open_archive_members(files) as members:
        extracted_files = {}
        for name, path in members.items():
            if isinstance(path, zipfile.Path):
                check_stream_size(path)
                with translate_read_errors(path):
                    path = Path(
                        path.root.extract(path.at, Path(temporary_directory, compute_digest(path.root.filename)))
                    )
            extracted_files[name] = path
        yield extracted_files
