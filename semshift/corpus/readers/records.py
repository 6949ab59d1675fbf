"""Streaming of JSON records, and conversion of their values to cell text."""

import json
import re
from collections.abc import Iterator
from typing import Any

from semshift.corpus.readers.decoding import read_decoded_chunks, read_text_lines
from semshift.corpus.readers.document import FilePath
from semshift.corpus.settings import MAX_LINE_LENGTH
from semshift.errors import SemshiftError

LocatedRecords = Iterator[tuple[str, dict[str, Any]]]  # (location for error messages, record)
LocatedRows = Iterator[tuple[str, dict[str, str]]]
JSON_CHUNK_LENGTH = 1 << 20
_JSON_DECODER = json.JSONDecoder(strict=False)
_RECORD_SEPARATOR_PATTERN = re.compile(r"[\s,\[\]]*")


def to_cell_text(value: object) -> str:
    """Convert a value to cell text. Lists are joined with spaces, and None and NaN become ""."""
    if isinstance(value, str):
        # JSON can contain unpaired surrogates, which UTF-8 cannot encode.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, int):
        return str(value)
    if isinstance(value, list):
        if any(isinstance(item, dict) and "text" in item for item in value):  # formatted spans, as in Telegram
            return "".join(to_cell_text(item.get("text") if isinstance(item, dict) else item) for item in value)
        return " ".join(map(to_cell_text, value))
    if isinstance(value, dict) and all(
        isinstance(item, list) and set(map(type, item)) == {int} for item in value.values()
    ):
        # An inverted index, which maps each word to its positions.
        return to_cell_text([word for _, word in sorted((index, word) for word in value for index in value[word])])
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None or value != value else str(value)


def read_json_lines(path: FilePath, encoding: str) -> LocatedRecords:
    """Stream the objects of a JSON Lines file as (location, record) pairs."""
    source = str(path)
    for line_number, line in enumerate(read_text_lines(path, encoding, MAX_LINE_LENGTH), 1):
        if not line.isspace():
            try:
                record = _JSON_DECODER.decode(line)
            except (ValueError, RecursionError) as error:
                raise _create_json_error(path, line_number, error) from None
            yield _validate_record(f"{source}, line {line_number}", record)


def read_json_values(path: FilePath, encoding: str) -> LocatedRecords:
    """Stream a JSON array of objects, or concatenated multiline objects, as (location, record) pairs."""
    chunks, source = read_decoded_chunks(path, encoding, JSON_CHUNK_LENGTH), str(path)
    buffered_text, start, line_number, array_depth = "", 0, 1, 0
    while True:
        separator_match = _RECORD_SEPARATOR_PATTERN.match(buffered_text, start)
        assert separator_match
        separator, start = separator_match[0], separator_match.end()
        if separator != ",":
            array_depth += separator.count("[") - separator.count("]")
            line_number += separator.count("\n")
        try:
            record, end = _JSON_DECODER.raw_decode(buffered_text, start)
        except (ValueError, RecursionError) as error:
            # The record may continue in the next chunk.
            next_chunk = (
                next(chunks, "")
                if _may_be_incomplete(error, buffered_text) and len(buffered_text) - start < MAX_LINE_LENGTH
                else ""
            )
            if not next_chunk and start == len(buffered_text) and not array_depth:
                return
            if not next_chunk:
                raise _create_json_error(
                    path, line_number + buffered_text.count("\n", start, getattr(error, "pos", start)), error
                ) from None
            buffered_text, start = buffered_text[start:] + next_chunk, 0
            continue
        yield _validate_record(f"{source}, line {line_number}", record)
        line_number, start = line_number + buffered_text.count("\n", start, end), end


def _may_be_incomplete(error: Exception, text: str) -> bool:
    return isinstance(error, json.JSONDecodeError) and ("Unterminated" in error.msg or error.pos > len(text) - 20)


def _create_json_error(path: FilePath, line_number: int, error: Exception) -> SemshiftError:
    cause = getattr(error, "msg", "it is nested too deeply" if isinstance(error, RecursionError) else error)
    return SemshiftError(f"{path}, line {line_number}: not valid JSON Lines, or truncated ({cause}).")


def _validate_record(location: str, record: Any) -> tuple[str, dict[str, Any]]:
    if not isinstance(record, dict):
        raise SemshiftError(f"{location}: expected an object with a text and a date.")
    if "retweeted_status" in record or "extended_tweet" in record:
        _restore_full_tweet_text(record)
    return location, record


def _restore_full_tweet_text(record: dict[str, Any]) -> None:
    """Replace a tweet's truncated `text` in place with the full text from its nested fields."""
    original_tweet = record.get("retweeted_status") or record
    if isinstance(original_tweet, dict) and isinstance(
        extended_tweet := original_tweet.get("extended_tweet") or original_tweet, dict
    ):
        full_text = extended_tweet.get("full_text") or extended_tweet.get("text")
        record.update({key: full_text for key in ("text", "full_text") if key in record and full_text})
        record.pop("extended_tweet", None)
        record["retweeted_status"] = original_tweet.get("id_str") if original_tweet is not record else None
