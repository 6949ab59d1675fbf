"""Reader for vertical files from CWB, Sketch Engine and COHA: one token per line, with its lemma and tags."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from semshift.corpus.readers.columns import find_cell
from semshift.corpus.readers.decoding import read_text_blocks
from semshift.corpus.readers.document import Document, InputFile
from semshift.corpus.readers.field_selection import select_document_dates
from semshift.corpus.readers.plain_text import clean_coha_text
from semshift.errors import require

TAG_LINE_PATTERN = re.compile(r"<[/!?]?[^\t<>]+>\s*$")
_DOCUMENT_TAGS_REGEX = "doc|text|document|article|speech|file"
_ATTRIBUTE_PATTERN = re.compile(r"""([\w:.-]+)=(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")
_SENTENCE_END_PATTERN = re.compile(r"\n(?:</(?:s|sentence|p|paragraph|u|head)> *)?(?=\n)")
_STRUCTURAL_TAG_PATTERN = re.compile(r"\n<[^\t\n]+> *(?=\n)")
_TOKEN_ANNOTATIONS_PATTERN = re.compile(r"\t.*")
_SPACE_BEFORE_PUNCTUATION_PATTERN = re.compile(r" (?=[.,;:!?)](?:\s|$))")
_POS_SUFFIX_PATTERN = re.compile(r"-[a-z](?=\n)")


class VerticalLayout(NamedTuple):
    """The positions of the form and lemma columns in a vertical file."""

    form_column: int  # zero-based, like lemma_column
    lemma_column: int | None
    lemma_has_tag: bool  # true if lemmas have a part-of-speech suffix, as in stand-v


def parse_token_rows(head: str) -> list[list[str]]:
    """Split the first 500 lines of `head` into tab-separated cells, skipping blank lines and tags."""
    return [line.split("\t") for line in head.split("\n")[:500] if line.strip() and not TAG_LINE_PATTERN.match(line)]


def detect_vertical_layout(head: str) -> VerticalLayout:
    """Detect the form and lemma columns from the start of a file.

    The form is the first non-numeric column. The lemma is the later column that most often resembles the form.
    """
    rows = parse_token_rows(head)
    rows = rows[:-1] if len(rows) > 20 else rows
    column_count = max(map(len, rows), default=1)
    form_column = next(
        (index for index in range(column_count) if not all("".join(row[index : index + 1]).isdigit() for row in rows)),
        0,
    )

    def get_column_values(index: int) -> list[str]:
        return [row[index].lower() if index < len(row) else "" for row in rows]

    def score_lemma_column(index: int) -> float:
        pairs = [
            (word, re.sub(r"-[a-z]$", "", cell))
            for word, cell in zip(get_column_values(form_column), get_column_values(index), strict=True)
        ]
        exact_matches = [word == cell for word, cell in pairs if word.isalpha()]
        prefix_matches = [word[:2] == cell[:2] for word, cell in pairs if word.isalpha()]
        # A column that always equals the form contains lowercased forms, so it scores just above the threshold.
        return 0.31 if all(exact_matches) else sum(prefix_matches) / len(prefix_matches)

    lemma_column = max(range(form_column + 1, column_count), key=score_lemma_column, default=None)
    if lemma_column is None or score_lemma_column(lemma_column) < 0.3:
        return VerticalLayout(form_column, None, False)
    return VerticalLayout(
        form_column, lemma_column, 2 * sum(cell[-2:-1] == "-" for cell in get_column_values(lemma_column)) > len(rows)
    )


@select_document_dates
def read_vertical(file: InputFile) -> Iterator[Document]:
    """Stream the documents of a vertical file.

    A document starts at a tag such as <doc>, whose attributes become its metadata, or at a COHA id such as @@7001.
    """
    data_settings, layout = file.data_settings, detect_vertical_layout(file.head)
    require(not data_settings.lemmas or layout.lemma_column, f"{file.path} has no column of lemmas for data.lemmas.")
    file.detected_schema["text"] = (
        f"column {((data_settings.lemmas and layout.lemma_column) or layout.form_column) + 1}"
    )
    is_coha = bool(re.search(r"(?m)^(\d+\t)*(@@|##)\d+\t", file.head))
    has_sentence_boundaries = bool(re.search(r"\n</(s|sentence)>", file.head))
    document_start_regex = (
        r"(?:\d+\t)*(?:@@|##)(\d+)\t.*" if is_coha else rf"<((?:{_build_document_tags_regex(file)})\b[^\t\n]*)> *(?=\n)"
    )
    document_id, document_count = file.name, 0
    open_elements: dict[str, dict[str, str]] = {}  # the attributes of each open element, outermost first
    metadata: dict[str, str] = {}
    for block in read_text_blocks(file.path, data_settings.encoding):
        for index, segment in enumerate(
            re.split(rf"\n{document_start_regex}", f"\n{block.rstrip(' ')}" + "\n" * (block[-1] != "\n"))
        ):
            if index % 2 and is_coha:
                document_id = segment
            elif index % 2:
                metadata, document_count = _push_element(open_elements, segment), document_count + 1
                document_id = find_cell(next(reversed(open_elements.values())), "id") or f"{file.name}:{document_count}"
            elif text := _extract_text(segment, layout, file):
                text_chunks = [clean_coha_text(text, file) if is_coha else text]
                date = find_cell(metadata, "date")
                yield Document(document_id, date, "", text_chunks, metadata, has_sentence_boundaries)


def _build_document_tags_regex(file: InputFile) -> str:
    """Build a regex alternation of the default document tags and any other tag with a date attribute."""
    tags = re.findall(r"(?m)^<(\w+) ([^\t\n]*)>", file.head)
    date_column = file.data_settings.date_column
    dated_tags = {name for name, text in tags[:200] if find_cell(_parse_attributes(text), "date", date_column)}
    return "|".join([_DOCUMENT_TAGS_REGEX, *dated_tags])


def _push_element(open_elements: dict[str, dict[str, str]], tag: str) -> dict[str, str]:
    """Open an element, closing any open one of the same name and its descendants. Return the merged attributes."""
    tag_name = tag.split()[0]
    while tag_name in open_elements:
        open_elements.popitem()
    open_elements[tag_name] = _parse_attributes(tag)
    return {key: value for attributes in open_elements.values() for key, value in attributes.items()}


def _parse_attributes(tag: str) -> dict[str, str]:
    return {key: html.unescape("".join(value)) for key, *value in _ATTRIBUTE_PATTERN.findall(tag)}


def _extract_text(lines: str, layout: VerticalLayout, file: InputFile) -> str:
    lines = _SENTENCE_END_PATTERN.sub("\n\r", lines + "\n" * (not lines.endswith("\n")))
    lines = _STRUCTURAL_TAG_PATTERN.sub("", lines.replace("\n<g/>", "\n\b"))
    cell_regex = r"[^\t\n]*\t"
    if layout.form_column:
        lines = re.sub(rf"\n{cell_regex * layout.form_column}", "\n", lines)
    if file.data_settings.lemmas and layout.lemma_column:
        # Keep the form where the lemma is missing.
        skipped_cells_regex = cell_regex * (layout.lemma_column - layout.form_column)
        lines = re.sub(rf"\n{skipped_cells_regex}(?![\t\n]|_[\t\n]|<unknown>|@card@)", "\n", lines)
    lines = _TOKEN_ANNOTATIONS_PATTERN.sub("", lines)
    if file.data_settings.lemmas and layout.lemma_has_tag:
        lines = _POS_SUFFIX_PATTERN.sub("", lines)
    uses_word_tokenizer = file.data_settings.tokenizer == "words"
    lines = lines.replace("\n\b\n", "" if uses_word_tokenizer and not file.data_settings.lemmas else "\n").replace(
        "\b", ""
    )
    text = lines.replace("\n", "\t").replace("\t\r", "\n\n").replace("\n\t", "\n").strip()
    return detokenize_text(text, uses_word_tokenizer)


def detokenize_text(tokens: str, uses_word_tokenizer: bool) -> str:
    """Join tab-separated tokens into text.

    Args:
        tokens: The tokens, separated by tabs.
        uses_word_tokenizer: If true, punctuation is attached to the preceding word. Otherwise spaces delimit tokens, so
            a space inside a token becomes an underscore.
    """
    if uses_word_tokenizer:
        return _SPACE_BEFORE_PUNCTUATION_PATTERN.sub("", tokens.replace("\t", " "))
    return tokens.replace(" ", "_").replace("\t", " ")
