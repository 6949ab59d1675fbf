"""Reads one file of word vectors: word2vec text or binary, fastText, CSV, HistWords or gensim's native format."""

import pickle
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from semshift.corpus.readers.discovery import get_format_suffix
from semshift.corpus.readers.files import open_bytes, translate_read_errors
from semshift.corpus.settings import DataSettings
from semshift.embeddings.io.gensim_files import read_gensim_vectors
from semshift.errors import SemshiftError, require
from semshift.runtime.progress import log_info

WordVectors = tuple[list[str], np.ndarray]
_FASTTEXT_MAGIC_BYTES = (793712314).to_bytes(4, "little")
_TRUNCATED_CHARACTER_PATTERN = re.compile(
    rb"(?:[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})(?=[ \t\n]|\Z)"
)
_TRUNCATION_MARKER = "\uffff"
_HEADER_PATTERN = re.compile(rb"(?:\xef\xbb\xbf)?\s*(\d+)[ \t]+(\d+)[ \t]*\r?\n")


def read_vectors(path: Path, settings: DataSettings, report_note: Callable[[str], object] = log_info) -> WordVectors:
    """Read a vector file in any supported format. Zero rows denote absent words, and are dropped.

    Args:
        path: The vector file.
        settings: The `data` options, for the encoding and `allow_pickle`.
        report_note: Called with a message about skipped words.

    Returns:
        The words, and their vectors, shape (word_count, dim).
    """
    line_numbers = None
    if path.suffix == ".npy":
        words, matrix = _read_histwords_vectors(path, settings)
    else:
        with open_bytes(path) as file:
            require(
                file.read(4) != _FASTTEXT_MAGIC_BYTES,
                f"{path} is a whole fastText model. Use the .vec file that fastText writes beside it, or make one with "
                "gensim.models.fasttext.load_facebook_vectors(FILE).save_word2vec_format(NEW).",
            )
        with open_bytes(path) as file:
            content = file.read()
        header = _HEADER_PATTERN.match(content)
        if content[:1] == b"\x80":
            words, matrix = read_gensim_vectors(content, path)
        elif header and _is_binary(
            content[header.end() :][: 2000 + 4 * int(header[2])], get_format_suffix(path), int(header[2])
        ):
            words, matrix = _parse_binary_vectors(content, header, path, settings)
        else:
            words, matrix, line_numbers = _parse_text_vectors(content, path, settings)

    def format_location(row: int) -> str:
        return f"{path}, row {row + 1}" if line_numbers is None else f"{path}, line {line_numbers[row]}"

    require(matrix.size, f"{path} holds no vectors.")
    word_series = pl.Series(words, dtype=pl.String)
    for row in np.flatnonzero(~np.isfinite(matrix).all(1))[:1]:
        raise SemshiftError(
            f"{format_location(row)}: the vector of {words[row]!r} holds NaN, infinity, or a non-numeric value."
        )
    is_truncated = word_series.str.ends_with(_TRUNCATION_MARKER)
    for row in is_truncated.arg_true()[:1]:
        report_note(
            f"{format_location(row)}: a word is truncated inside a character. Left out {is_truncated.sum():,} such."
        )
    for row in (~word_series.is_first_distinct() & ~is_truncated).arg_true()[:1]:
        raise SemshiftError(f"{format_location(row)}: the word {words[row]!r} is repeated.")
    normalized_words = word_series.str.normalize("NFC")
    is_present = np.asarray(matrix.any(1)) & ~is_truncated.to_numpy()
    words = (
        (word_series if normalized_words.filter(~is_truncated).is_duplicated().any() else normalized_words)
        .filter(is_present)
        .to_list()
    )
    return words, matrix if is_present.all() else matrix[is_present]


def _is_binary(leading_bytes: bytes, suffix: str, dim: int) -> bool:
    first_vector_bytes = leading_bytes.partition(b" ")[2][: 4 * dim]
    return bool(re.search(rb"[\0-\x08\x0e-\x1f]", leading_bytes)) or (
        suffix in (".bin", ".w2v") and not first_vector_bytes.isascii()
    )


def _parse_binary_vectors(content: bytes, header: re.Match[bytes], path: Path, settings: DataSettings) -> WordVectors:
    word_count, vector_size, position = int(header[1]), 4 * int(header[2]), header.end()
    words, rows = [], []
    for row in range(1, word_count + 1):
        space_offset = content.find(b" ", position)
        if space_offset < 0 or space_offset + 1 + vector_size > len(content):
            raise SemshiftError(f"{path}, row {row}: the file is truncated; its header declares {word_count:,} words.")
        words.append(content[position:space_offset].replace(b"\n", b""))
        position = space_offset + 1 + vector_size
        rows.append(content[space_offset + 1 : position])
    require(not content[position:].strip(), f"{path}, row {word_count + 1}: there are more words than the header says.")
    decoded_words = _decode_text(b"\n".join(words), path, settings, "row").split("\n")
    return decoded_words, np.frombuffer(b"".join(rows), "<f4").reshape(word_count, vector_size // 4)


def _decode_text(content: bytes, path: Path, settings: DataSettings, location_unit: str) -> str:
    """Decode `content`, appending `_TRUNCATION_MARKER` to words that word2vec truncated inside a character."""
    try:
        return content.decode(settings.encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line_number, reason = content.count(b"\n", 0, error.start) + 1, error.reason
    with suppress(UnicodeDecodeError):
        repaired_text = (
            _TRUNCATED_CHARACTER_PATTERN.sub(_TRUNCATION_MARKER.encode(), content).decode().removeprefix("\ufeff")
        )
        # If no complete non-ASCII character exists, the bytes are the last letters of words in another encoding.
        if (
            "encoding" not in settings.get_non_default_options()
            and not repaired_text.replace(_TRUNCATION_MARKER, "").isascii()
        ):
            return repaired_text
    raise SemshiftError(
        f"{path}, {location_unit} {line_number}: not {settings.encoding.upper()} text ({reason}). "
        "Name the encoding with data.encoding."
    )


def _parse_text_vectors(content: bytes, path: Path, settings: DataSettings) -> tuple[list[str], np.ndarray, list[int]]:
    text = _decode_text(content, path, settings, "line")
    lines = pl.Series(text.split("\n" if "\n" in text else "\r"), dtype=pl.String)
    table = pl.DataFrame({"line": lines.str.strip_chars_end(" \t\r,;").str.strip_chars_start(" ")}).with_row_index(
        "number", 1
    )
    table = table.filter(pl.col("line") != "")
    header = re.fullmatch(r"(\d+)[ \t,;]+(\d+)", table["line"][0]) if len(table) else None
    table = table[1:] if header else table
    require(len(table), f"{path} holds no vectors.")

    separator = _detect_separator(table["line"][len(table) // 2])
    cells = _split_cells(table["line"], separator)
    if _is_column_header(cells[0].to_list()) and len(table) > 1:
        table, cells = table[1:], cells[1:]
    line_numbers, value_counts = table["number"].to_list(), cells.list.len().to_numpy().astype(int) - 1
    dim = int(header[2]) if header else int(np.bincount(value_counts).argmax())
    require(dim >= 2, f"{path}, line {line_numbers[0]}: expected a word and its numbers. For text, use data=corpus.")

    words = cells.list.first().str.strip_chars(" ").to_list()
    is_dim_known = bool(header) and bool((value_counts == dim).any())
    for row in map(int, np.flatnonzero(value_counts != dim)):
        word_cells, values = cells[row].to_list()[:-dim], cells[row].to_list()[-dim:]
        if value_counts[row] < dim or any(_is_value(cell, values, separator, is_dim_known) for cell in word_cells[1:]):
            raise SemshiftError(
                f"{path}, line {line_numbers[row]}: {value_counts[row]} numbers where the dimension is {dim}. "
                "The file mixes dimensions or is truncated."
            )
        words[row] = separator.join(word_cells)
    if header and int(header[1]) != len(words):
        raise SemshiftError(
            f"{path}, line {line_numbers[-1]}: the header says {header[1]} words and there are {len(words)}. "
            "The file may be truncated."
        )
    if separator in ",;":
        words = [
            word[1:-1].replace('""', '"') if len(word) > 2 and word[0] == word[-1] == '"' else word for word in words
        ]
    flat_values = (
        (cells if (value_counts == dim).all() else cells.list.tail(dim + 1)).explode().cast(pl.Float32, strict=False)
    )
    return words, flat_values.to_numpy().reshape(-1, dim + 1)[:, 1:], line_numbers


def _is_value(cell: str, values: list[str], separator: str, is_dim_known: bool) -> bool:
    """Return whether a cell between a word's first cell and its values is an extra value, and not part of the word."""
    if not re.fullmatch(r"-?\d*\.?\d+(e[-+]?\d+)?", cell):
        return False
    if is_dim_known:
        # The numbers in `route 66` and `web 2.0` have fewer decimals than the values.
        decimal_counts = [len(number.partition(".")[2]) for number in (cell, *values)]
        return decimal_counts[0] >= min(3, sorted(decimal_counts[1:])[len(values) // 2])
    # DUKweb leaves the commas in words such as 1,000 unquoted.
    return separator != "," or not cell.isdigit()


def _detect_separator(line: str) -> str:
    if re.search(r"[;\t ]-?\d+,\d+(e-?\d+)?$", line.lower()):
        return max(";\t ", key=line.count)
    return max(",;\t ", key=line.count)


def _split_cells(lines: pl.Series, separator: str) -> pl.Series:
    """Split lines into cells, accepting padded and quoted numbers, decimal commas, and a tab after the word."""
    sample_line = lines[-1]
    if separator != "," and re.search(r"\d,\d+$", sample_line):
        lines = lines.str.replace_all(rf"({separator}-?\d+),", "$1.")
    if sample_line.endswith('"'):
        lines = lines.str.replace_all(rf'{separator}"([-+\d.eE]+)"', separator + "$1")
    if separator == " " and ("\t" in sample_line or "  " in sample_line):
        lines = lines.str.replace_all(r"[ \t]+", " ")
    elif separator != " " and " " in sample_line[-12:]:
        lines = lines.str.replace_all(f" *{separator} *", separator)
    return lines.str.split(separator)


def _is_column_header(cells: list[str]) -> bool:
    is_numbered = cells[1:] in (
        [str(index + first_number) for index in range(len(cells) - 1)] for first_number in (0, 1)
    )
    return (is_numbered and cells[0].lower() in ("", "word")) or all(
        re.match(r'(?i)"?(?!nan|inf)[^\W\d]', cell) for cell in cells[1:]
    )


class _RestrictedUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        raise pickle.UnpicklingError(f"it holds a {module}.{name}; if you trust the file, add data.allow_pickle=true")


def _read_histwords_vectors(path: Path, settings: DataSettings) -> WordVectors:
    vocabulary_path = path.with_name(path.name.removesuffix(".npy").removesuffix("-w") + "-vocab.pkl")
    require(vocabulary_path.exists(), f"{path} needs its words in {vocabulary_path.name}.")
    try:
        with translate_read_errors(vocabulary_path), vocabulary_path.open("rb") as file:
            words = list(
                (pickle.Unpickler if settings.allow_pickle else _RestrictedUnpickler)(
                    file, encoding=settings.encoding
                ).load()
            )
    except (pickle.UnpicklingError, UnicodeError, TypeError) as error:
        raise SemshiftError(f"{vocabulary_path} is not a plain list of words: {error}.") from None
    require(all(isinstance(word, str) for word in words), f"{vocabulary_path} is not a plain list of words.")
    try:
        matrix = np.load(path).astype(np.float32)
    except (ValueError, EOFError) as error:
        raise SemshiftError(f"{path} is truncated, or is not an array of numbers: {error}") from None
    require(matrix.ndim == 2 and len(matrix) == len(words), f"{path} has shape {matrix.shape} for {len(words)} words.")
    return words, matrix
