"""Undoes the conversion between LF and CRLF that git applies to text files under `core.autocrlf=true`."""

from collections.abc import Iterator
from pathlib import Path

import xxhash

# git treats every other stored file as binary, because it contains NUL bytes.
_TEXT_SUFFIXES = ".bin", ".csv", ".html", ".json", ".svg", ".txt", ".yaml"
_CHUNK_SIZE = 1 << 20


def read_converted_chunks(path: Path, line_ending: bytes) -> Iterator[bytes]:
    """Yield the content of `path` with every LF or CRLF replaced by `line_ending`."""
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_SIZE):
            if chunk.endswith(b"\r") and file.peek(1).startswith(b"\n"):
                chunk += file.read(1)
            yield chunk.replace(b"\r\n", b"\n").replace(b"\n", line_ending)


def find_original_line_ending(path: Path, expected_digests: set[str]) -> bytes | None:
    """Return the line ending with which the content of `path` has one of `expected_digests`, if there is one."""
    if path.suffix not in _TEXT_SUFFIXES or not expected_digests:
        return None
    for line_ending in (b"\n", b"\r\n"):
        hasher = xxhash.xxh3_128()
        for chunk in read_converted_chunks(path, line_ending):
            hasher.update(chunk)
        if hasher.hexdigest() in expected_digests:
            return line_ending
    return None
