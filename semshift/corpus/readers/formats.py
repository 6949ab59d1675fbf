"""The supported file formats and their detection from a file's first bytes and its extension."""

# ruff: noqa: SIM905
import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from semshift.corpus.readers import tables, unsupported_formats
from semshift.corpus.readers.columns import ColumnMapper, ColumnMapping
from semshift.corpus.readers.conllu import read_conllu
from semshift.corpus.readers.decoding import HEAD_LENGTH
from semshift.corpus.readers.delimited import find_header
from semshift.corpus.readers.discovery import get_format_suffix
from semshift.corpus.readers.document import Document, FilePath, InputFile
from semshift.corpus.readers.files import open_bytes
from semshift.corpus.readers.headed_text import MAIL_HEADER_PATTERN, TEXT_HEADER_PATTERN, read_headed_text, read_mail
from semshift.corpus.readers.html_pages import read_html
from semshift.corpus.readers.plain_text import (
    COHA_TEXT_ID_PATTERN,
    LINE_WITH_ID_PATTERN,
    read_coha,
    read_lines_with_ids,
    read_plain_text,
)
from semshift.corpus.readers.tei import read_tei
from semshift.corpus.readers.vertical import TAG_LINE_PATTERN, detect_vertical_layout, parse_token_rows, read_vertical
from semshift.corpus.readers.xml_records import read_xml
from semshift.corpus.settings import COLUMN_OPTIONS, DataSettings
from semshift.errors import require
from semshift.registry import READERS


class TableFormat(NamedTuple):
    """A tabular format, whose reader returns a column mapping and rows."""

    name: str
    reader: Callable[[InputFile, ColumnMapper], tables.Table]
    supported_options: tuple[str, ...]  # the supported subset of FORMAT_OPTIONS


class TextFormat(NamedTuple):
    """A non-tabular format, whose reader yields documents."""

    name: str
    reader: Callable[[InputFile], Iterator[Document]]
    supported_options: tuple[str, ...]


class ReaderCapabilities(NamedTuple):
    """What a reader function outside the package declares, with `registry.declare_capabilities`."""

    supported_options: tuple[str, ...] = (*COLUMN_OPTIONS, "encoding")  # the supported subset of FORMAT_OPTIONS


FileFormat = TableFormat | TextFormat
TABLE_OPTIONS = (*COLUMN_OPTIONS, "text_column")
DELIMITED_FORMAT = TableFormat("CSV", tables.read_delimited_table, (*TABLE_OPTIONS, "encoding"))
JSON_FORMAT = TableFormat("JSON", tables.read_json_table, (*TABLE_OPTIONS, "encoding"))
PARQUET_FORMAT = TableFormat("Parquet", tables.read_parquet_table, TABLE_OPTIONS)
ARROW_FORMAT = TableFormat("Arrow", tables.read_arrow_table, TABLE_OPTIONS)
WORKBOOK_FORMAT = TableFormat("a workbook", tables.read_workbook_table, (*TABLE_OPTIONS, "sheet"))
PLAIN_TEXT_FORMAT = TextFormat("plain text", read_plain_text, ("encoding",))
HEADED_TEXT_FORMAT = TextFormat("text with a header", read_headed_text, (*COLUMN_OPTIONS, "encoding"))
MAIL_FORMAT = TextFormat("mail", read_mail, (*COLUMN_OPTIONS, "encoding"))
COHA_FORMAT = TextFormat("COHA's text", read_coha, ("encoding",))
LINES_WITH_IDS_FORMAT = TextFormat("lines with ids", read_lines_with_ids, ("encoding",))
CONLLU_FORMAT = TextFormat("CoNLL-U", read_conllu, (*COLUMN_OPTIONS, "encoding", "lemmas"))
VERTICAL_FORMAT = TextFormat("vertical text", read_vertical, (*COLUMN_OPTIONS, "encoding", "lemmas"))
TEI_FORMAT = TextFormat("TEI", read_tei, (*COLUMN_OPTIONS, "encoding", "lemmas"))
XML_FORMAT = TextFormat("XML", read_xml, (*TABLE_OPTIONS, "encoding"))
HTML_FORMAT = TextFormat("HTML", read_html, (*COLUMN_OPTIONS, "encoding"))

_FORMATS_BY_SIGNATURE: dict[bytes, FileFormat] = {
    b"PAR1\x15": PARQUET_FORMAT,
    b"ARROW1": ARROW_FORMAT,
    b"\xff\xff\xff\xff": ARROW_FORMAT,
}
_BINARY_FORMATS_BY_SUFFIX = {".parquet": PARQUET_FORMAT, ".arrow": ARROW_FORMAT, ".feather": ARROW_FORMAT}
_BINARY_FORMATS_BY_SUFFIX |= dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), WORKBOOK_FORMAT)
_TEXT_FORMATS_BY_SUFFIX: dict[str, FileFormat] = {".conllu": CONLLU_FORMAT, ".eml": MAIL_FORMAT}
_TEXT_FORMATS_BY_SUFFIX |= dict.fromkeys((".vrt", ".vert"), VERTICAL_FORMAT)
_TEXT_FORMATS_BY_SUFFIX |= dict.fromkeys((".html", ".htm", ".xhtml"), HTML_FORMAT)
_TEXT_FORMATS_BY_SUFFIX |= dict.fromkeys((".json", ".jsonl", ".ndjson"), JSON_FORMAT)
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
_XML_PROLOG_REGEX = r"(?:\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*+"
_FIRST_TAG_PATTERN = re.compile(rf"{_XML_PROLOG_REGEX}<(?:\w+:)?([\w.-]+)(\s[^<>]*)?>", re.DOTALL | re.IGNORECASE)
_HTML_START_TAGS = "html head body meta title div p h1 h2 article section table pre".split()
_CONLLU_LINE_PATTERN = re.compile(r"\d[\d.-]*(\t[^\t]*){9}")


def detect_format(name: str, path: FilePath, data_settings: DataSettings) -> tuple[InputFile, FileFormat]:
    """Detect the format of a file, unless `data.reader` names it.

    Args:
        name: The file's name relative to the corpus directory.
        path: The file or archive member.
        data_settings: The data settings, which include the encoding.

    Returns:
        The input file, with `head` filled in unless the format is binary, and its format.

    Raises:
        SemshiftError: If the format is unsupported.
    """
    file = InputFile(name, path, data_settings)
    if not data_settings.reader:
        unsupported_formats.reject_unsupported_extension(file)
    with open_bytes(path) as stream:
        head_bytes = stream.read(HEAD_LENGTH)
    if data_settings.reader:
        file.head = _decode_head(head_bytes, data_settings.encoding)
        return file, _resolve_format(data_settings.reader)
    signature_matches = (
        file_format for signature, file_format in _FORMATS_BY_SIGNATURE.items() if head_bytes.startswith(signature)
    )
    if binary_format := next(signature_matches, None) or _BINARY_FORMATS_BY_SUFFIX.get(get_format_suffix(path)):
        return file, binary_format
    require(
        not head_bytes.startswith(b"PK\3\4"), f"{path} is an archive or a workbook. Add the extension .zip or .xlsx."
    )
    file.head = _decode_head(head_bytes, data_settings.encoding)
    require("\0" not in file.head, f"{path} is not UTF-8 text. If it is UTF-16, add data.encoding=utf-16.")
    return file, _TEXT_FORMATS_BY_SUFFIX.get(get_format_suffix(path)) or _detect_format_from_content(
        file, is_head_complete=len(head_bytes) < HEAD_LENGTH
    )


def _resolve_format(reader_name: str) -> FileFormat:
    reader = READERS.resolve(reader_name)
    if isinstance(reader, FileFormat):
        return reader
    capabilities = READERS.get_capabilities(reader_name, ReaderCapabilities())
    return TextFormat(reader_name, reader, capabilities.supported_options)


def _decode_head(head_bytes: bytes, encoding: str) -> str:
    head = head_bytes.decode(encoding, errors="replace").removeprefix("\ufeff")
    return head.replace("\r\n", "\n").replace("\r", "\n")


def _detect_format_from_content(file: InputFile, is_head_complete: bool) -> FileFormat:
    lines = [line for line in file.head.split("\n") if line.strip()]
    # The last line of the head may be truncated.
    lines = (lines if is_head_complete else lines[:-1] or lines)[:200]
    if re.match(r'\s*(\[\s*)?\{\s*"', file.head):
        return JSON_FORMAT
    if markup_format := _detect_markup_format(file, lines):
        return markup_format
    if get_format_suffix(file.path) in _TABLE_SUFFIXES:
        is_vertical = _is_vertical(file) and not _find_header(file, lines)[0].required_match_count
        return VERTICAL_FORMAT if is_vertical else DELIMITED_FORMAT
    unsupported_formats.reject_export_formats(file)
    token_line = next((line for line in lines if not line.startswith("#")), "")
    if _CONLLU_LINE_PATTERN.fullmatch(token_line) and token_line.startswith(("1\t", "1-", "0.")):
        return CONLLU_FORMAT
    if file.data_settings.text_column:
        return DELIMITED_FORMAT
    if MAIL_HEADER_PATTERN.match(file.head):
        return MAIL_FORMAT
    if TEXT_HEADER_PATTERN.match(file.head):
        return HEADED_TEXT_FORMAT
    unsupported_formats.reject_count_tables(file, lines)
    if _is_vertical(file) and _find_header(file, lines[:1])[0].required_match_count < 2:
        return VERTICAL_FORMAT
    if lines and COHA_TEXT_ID_PATTERN.match(lines[0].lstrip()):
        return COHA_FORMAT
    if lines and all(map(LINE_WITH_ID_PATTERN.match, lines)):
        return LINES_WITH_IDS_FORMAT
    if _is_table(file, lines):
        return DELIMITED_FORMAT
    unsupported_formats.reject_pos_tagged_text(file)
    return PLAIN_TEXT_FORMAT


def _detect_markup_format(file: InputFile, lines: list[str]) -> FileFormat | None:
    has_declaration = re.match(r"(?i)\s*<(\?xml|!DOCTYPE)", file.head)
    is_declared_markup = has_declaration or get_format_suffix(file.path) in (".xml", ".tei")
    first_tag_match = _FIRST_TAG_PATTERN.match(file.head)
    if not first_tag_match:
        return XML_FORMAT if is_declared_markup else None
    root_tag, attributes = first_tag_match[1], first_tag_match[2] or ""
    unsupported_formats.reject_unsupported_xml(file, root_tag)
    if root_tag in ("TEI", "TEI.2", "teiCorpus") or "tei-c.org/ns" in attributes:
        return TEI_FORMAT
    if root_tag.lower() == "html" or re.match(r"(?i)\s*<!DOCTYPE html", file.head):
        return HTML_FORMAT
    untagged_lines = [line for line in lines if not TAG_LINE_PATTERN.match(line)]
    has_token_lines = len(untagged_lines) > 2 and not any(" " in line or "</" in line for line in untagged_lines)
    if has_token_lines or _is_vertical(file):
        return VERTICAL_FORMAT
    if not is_declared_markup and file.data_settings.tokenizer == "whitespace" and not attributes:
        return None  # <s> and <unk> are tokens in pretokenized text
    is_marker = re.search(r"""=[^"']""", attributes) or file.head.count(f"<{root_tag}") > 1
    has_unclosed_tags = is_marker and "</" not in file.head and root_tag.lower() not in _HTML_START_TAGS
    if has_unclosed_tags and untagged_lines and not is_declared_markup:
        return PLAIN_TEXT_FORMAT  # tags that only mark a new speaker or section, as in Europarl
    has_markup_structure = (
        f"</{root_tag}>" in file.head or "=" in attributes or sum(line.lstrip()[0] == "<" for line in lines[:3]) == 3
    )
    if is_declared_markup or (has_markup_structure and root_tag.lower() not in _HTML_START_TAGS):
        return XML_FORMAT
    return HTML_FORMAT if has_markup_structure else None


def _is_vertical(file: InputFile) -> bool:
    """Return whether rows have short tab-separated cells, with words in the first non-numeric column."""
    rows = parse_token_rows(file.head) if "\t" in file.head else []
    if not rows or sum(len(row) > 1 and bool(row[0]) for row in rows) < 0.9 * len(rows):
        return False
    if sum(cell.count(" ") for row in rows for cell in row) > 0.2 * len(rows):
        return False
    layout = detect_vertical_layout(file.head)
    forms = ["".join(row[layout.form_column : layout.form_column + 1]) for row in rows]
    is_running_text = layout.lemma_column or file.head.lstrip().startswith("<") or {".", ",", "。"} & set(forms)
    return bool(is_running_text) and sum(not re.search(r"\d", form) for form in forms) > 0.6 * len(forms)


def _find_header(file: InputFile, lines: list[str]) -> tuple[ColumnMapping, str, int]:
    return find_header("\n".join(lines), lambda header: ColumnMapping(header, file.data_settings, "text"))


def _is_table(file: InputFile, lines: list[str]) -> bool:
    """Return whether a header is among the first lines, followed by rows with the same number of cells."""
    if not any(re.search(r'\S\t|\||[,;][^\s\d]|" "', line) for line in lines[:5]):
        return False
    columns, separator, header_line_count = _find_header(file, lines[:5])
    rows = csv.reader(io.StringIO("\n".join(lines[header_line_count:])), delimiter=separator)
    unquoted_width_matches = [line.count(separator) + 1 == len(columns.header) for line in lines[header_line_count:]]
    quoted_width_matches = [len(row) == len(columns.header) for row in islice(rows, 50)]
    width_matches = max(quoted_width_matches, unquoted_width_matches, key=_compute_true_fraction)
    has_plausible_names = all(len(name.split()) <= 4 and not name.endswith((".", "!", "?")) for name in columns.header)
    if columns.required_match_count == 2 or len(columns.header) < 2:
        return columns.required_match_count == 2 and _compute_true_fraction(width_matches) > 0.5
    is_wide = separator in "\t|" and len(columns.header) > 2
    has_header = is_wide or (has_plausible_names and bool(columns.header[0]))
    return has_header and bool(width_matches) and _compute_true_fraction(width_matches) > 0.8


def _compute_true_fraction(flags: list[bool]) -> float:
    return sum(flags) / len(flags) if flags else 1.0
