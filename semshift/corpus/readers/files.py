"""Opens possibly compressed files within the decompression limit, with errors that name the file."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from semshift.corpus.readers.document import FilePath
from semshift.errors import SemshiftError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# A file may decompress to MAX_COMPRESSION_RATIO times its size, plus DECOMPRESSION_ALLOWANCE bytes.
MAX_COMPRESSION_RATIO = 200
DECOMPRESSION_ALLOWANCE = 64_000_000
_READ_SIZE = 1 << 20
# Keyed by a pattern for the file's magic bytes. Reddit dumps need zstd's maximum window size.
_OPENERS_BY_SIGNATURE: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY|\x17rE)": bz2.open,
    b"\xfd7zXZ": lzma.open,
    rb"\(\xb5/\xfd|P\*M\x18": partial(zstd.open, options={zstd.DecompressionParameter.window_log_max: 31}),
}
_OPENERS_BY_PATTERN = {re.compile(signature): opener for signature, opener in _OPENERS_BY_SIGNATURE.items()}


@contextmanager
def translate_read_errors(path: FilePath) -> Iterator[None]:
    """Convert I/O and decompression errors in the context into a SemshiftError that names `path`."""
    try:
        yield
    except (OSError, EOFError, lzma.LZMAError, zlib.error, zstd.ZstdError, zipfile.BadZipFile) as error:
        raise SemshiftError(f"{path} cannot be read, or is truncated or corrupt: {error}") from None


def _detect_decompressor(path: FilePath) -> Any:
    with translate_read_errors(path), path.open("rb") as file:
        return _find_decompressor(file.read(8))


def _find_decompressor(magic_bytes: bytes) -> Any:
    return next((opener for pattern, opener in _OPENERS_BY_PATTERN.items() if pattern.match(magic_bytes)), None)


def get_stored_size(path: FilePath) -> int:
    """Return the size on disk, in bytes, of a file or of a zip archive member."""
    return path.stat().st_size if isinstance(path, Path) else path.root.getinfo(path.at).compress_size


def check_decompressed_size(path: FilePath, decompressed_size: int, compressed_size: float) -> None:
    """Raise a SemshiftError if `decompressed_size` exceeds the decompression limit.

    Args:
        path: The file. The members of an archive share one `DECOMPRESSION_ALLOWANCE`.
        decompressed_size: The number of bytes produced so far.
        compressed_size: The number of compressed bytes that produced them.
    """
    file_count = 1 if isinstance(path, Path) else len(path.root.filelist)
    if decompressed_size > MAX_COMPRESSION_RATIO * compressed_size + DECOMPRESSION_ALLOWANCE / file_count:
        raise SemshiftError(
            f"{path} exceeds the decompression limit of {MAX_COMPRESSION_RATIO} times its compressed size plus "
            f"{DECOMPRESSION_ALLOWANCE // 10**6} MB. If you trust the file, convert it to an uncompressed format."
        )


def check_zip_size(path: FilePath, content: Path | IO[bytes] | None = None) -> None:
    """Check the sizes that a zip archive declares against the decompression limit.

    Args:
        path: The archive's file.
        content: The archive itself, if `path` cannot be opened as one directly.
    """
    with zipfile.ZipFile(content or str(path)) as archive:
        check_decompressed_size(path, sum(entry.file_size for entry in archive.infolist()), get_stored_size(path))


class _LimitedReader(io.RawIOBase):
    """A stream that checks the decompression limit after every read, so that a large file also fails early."""

    def __init__(self, stream: io.BufferedIOBase, raw_stream: IO[bytes], path: FilePath) -> None:
        self.stream, self.raw_stream, self.path, self.decompressed_size = stream, raw_stream, path, 0
        # For a compressed file inside a zip archive, both layers count towards the ratio.
        self.outer_ratio = 1.0
        if isinstance(path, zipfile.Path):
            self.outer_ratio = path.root.getinfo(path.at).file_size / get_stored_size(path)

    def readable(self) -> bool:
        """Return True, as `io.RawIOBase` requires of a readable stream."""
        return True

    def readinto(self, buffer: Any) -> int:
        """Read at most `_READ_SIZE` decompressed bytes into `buffer`, and return their count."""
        byte_count = self.stream.readinto(memoryview(buffer)[:_READ_SIZE])
        self.decompressed_size += byte_count
        check_decompressed_size(self.path, self.decompressed_size, self.raw_stream.tell() / self.outer_ratio)
        return byte_count


def check_stream_size(path: FilePath) -> None:
    """Check a compressed file against the decompression limit, for callers that decompress it by other means."""
    if _detect_decompressor(path):
        with open_bytes(path) as file:
            while file.read(_READ_SIZE):
                pass


@contextmanager
def open_bytes(path: FilePath) -> Iterator[IO[bytes]]:
    """Open a file for binary reading. A compressed file is decompressed within the decompression limit."""
    with translate_read_errors(path), path.open("rb") as raw_stream:
        if not (decompressor := _find_decompressor(raw_stream.peek(8))):  # type: ignore[attr-defined]
            yield raw_stream
            return
        with decompressor(raw_stream) as stream, io.BufferedReader(_LimitedReader(stream, raw_stream, path)) as file:
            yield file


def get_path_or_buffer(path: FilePath) -> Path | io.BytesIO:
    """Return `path` if it is an uncompressed file on disk, and otherwise its decompressed content in a buffer.

    This serves libraries that cannot read compressed files.
    """
    if isinstance(path, Path) and not _detect_decompressor(path):
        return path
    with open_bytes(path) as file:
        return io.BytesIO(file.read())
