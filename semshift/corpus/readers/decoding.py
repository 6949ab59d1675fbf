"""Streams the text of input files, with errors that name the file and the line."""

import codecs
import io
from collections.abc import Iterator
from typing import IO

from semshift.corpus.readers.document import TEXT_CHUNK_LENGTH, FilePath
from semshift.corpus.readers.files import open_bytes
from semshift.errors import SemshiftError, require

HEAD_LENGTH = 32_000


def _open_text(raw_stream: IO[bytes], encoding: str) -> IO[str]:
    return io.TextIOWrapper(raw_stream, "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding)


def _create_decoding_error(path: FilePath, encoding: str, line_count: int, error: UnicodeError) -> SemshiftError:
    if isinstance(error, UnicodeDecodeError):
        line_count += error.object[: error.start].count(b"\n")
    return SemshiftError(
        f"{path}, near line {line_count + 1}: the text is not {encoding.upper()}. "
        "Save it as UTF-8, or set its encoding, as in data.encoding=cp1252 or data.encoding=utf-16."
    )


def read_text_lines(path: FilePath, encoding: str, max_length: int) -> Iterator[str]:
    """Stream the lines of a text file, with universal newlines.

    Args:
        path: The file, which may be compressed.
        encoding: The text encoding.
        max_length: The line length, in characters, at which a SemshiftError is raised.
    """
    line_number = 0
    with open_bytes(path) as raw_stream, _open_text(raw_stream, encoding) as file:
        try:
            while line := file.readline(max_length):
                line_number += 1
                if len(line) == max_length:
                    raise SemshiftError(
                        f"{path}, line {line_number}: "
                        f"the line exceeds the limit of {max_length:,} characters. Split it."
                    )
                yield line
        except UnicodeError as error:
            raise _create_decoding_error(path, encoding, line_number, error) from None


def read_decoded_chunks(path: FilePath, encoding: str, chunk_length: int) -> Iterator[str]:
    """Stream a text file in chunks of `chunk_length` characters. Raise a SemshiftError if it cannot be decoded."""
    line_count = 0
    with open_bytes(path) as raw_stream, _open_text(raw_stream, encoding) as file:
        try:
            while chunk := file.read(chunk_length):
                require("\0" not in chunk, f"{path} is not UTF-8 text. If it is UTF-16, add data.encoding=utf-16.")
                line_count += chunk.count("\n")
                yield chunk
        except UnicodeError as error:
            raise _create_decoding_error(path, encoding, line_count, error) from None


def read_text_head(path: FilePath, encoding: str) -> str:
    """Return the first `HEAD_LENGTH` characters of a text file."""
    return next(read_decoded_chunks(path, encoding, HEAD_LENGTH), "")


def read_text_blocks(path: FilePath, encoding: str) -> Iterator[str]:
    """Stream a text file in blocks that end at a blank line if possible, otherwise at a line end or a space."""
    buffered_text = ""
    for chunk in read_decoded_chunks(path, encoding, TEXT_CHUNK_LENGTH):
        buffered_text += chunk
        if len(chunk) == TEXT_CHUNK_LENGTH:
            boundaries = (
                (buffered_text.rfind(delimiter, len(buffered_text) // 2), len(delimiter))
                for delimiter in ("\n\n", "\n</s>\n", ".\n", "\n", " ")
            )
            split_index = next(
                (position + delimiter_length for position, delimiter_length in boundaries if position >= 0),
                len(buffered_text),
            )
            yield buffered_text[:split_index]
            buffered_text = buffered_text[split_index:]
    if buffered_text:
        yield buffered_text
