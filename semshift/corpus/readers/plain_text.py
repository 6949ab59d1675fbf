"""Readers for plain text: one document per file, COHA's numbered texts, and lines that start with an id."""

import re
from collections.abc import Iterator

from semshift.corpus.readers.cleaning import replace_redaction_gaps
from semshift.corpus.readers.dates import is_full_date
from semshift.corpus.readers.decoding import read_text_blocks, read_text_lines
from semshift.corpus.readers.document import Document, InputFile
from semshift.corpus.settings import MAX_LINE_LENGTH
from semshift.errors import require

COHA_TEXT_ID_PATTERN = re.compile(r"(?:@@|##)(\d+)\b")
LINE_WITH_ID_PATTERN = re.compile(r"((?=\S*\d)\S+(?<![.):]))\t(?=[^\t]*$)")
_SPACE_BEFORE_CLITIC_PATTERN = re.compile(r" (?=n't\b|'(?:s|re|ve|ll|d|m)\b)")
_TRANSCRIBER_NOTE_PATTERN = re.compile(r"\[\[.*?\]\]")


def read_plain_text(file: InputFile) -> Iterator[Document]:
    """Yield the file as one undated document whose text is streamed in chunks."""
    ebook_id_match = re.search(r"(?i)\[e(?:book|text) #(\d+)\]", file.head[:3000])
    require(
        not ebook_id_match
        or file.data_settings.dates
        or file.data_settings.groups
        or not re.fullmatch(rf"{ebook_id_match[1]}(-\d)?\.[\w.]+", file.name),
        f"{file.path}: the names contain Project Gutenberg's ids, not dates. Provide a table with the columns file and "
        "date as data.dates=FILE.",
    )
    yield Document(file.name, "", "", read_text_blocks(file.path, file.data_settings.encoding))


def read_coha(file: InputFile) -> Iterator[Document]:
    """Stream the texts of a COHA file, each of which starts with an id such as @@7001."""
    document_id = file.name
    for block in read_text_blocks(file.path, file.data_settings.encoding):
        for index, segment in enumerate(COHA_TEXT_ID_PATTERN.split(block)):
            if index % 2:
                document_id = segment
            elif segment.strip():
                yield Document(document_id, "", "", [clean_coha_text(segment, file)])


def clean_coha_text(text: str, file: InputFile) -> str:
    """Convert COHA's redactions and paragraph tags to breaks, and reattach clitics for the `words` tokenizer."""
    text = replace_redaction_gaps(text).replace("<p>", "\n\n").replace("<P>", "\n\n").replace("<h>", "\n\n")
    return _SPACE_BEFORE_CLITIC_PATTERN.sub("", text) if file.data_settings.tokenizer == "words" else text


def read_lines_with_ids(file: InputFile) -> Iterator[Document]:
    """Stream lines of the form `id<TAB>text`, as in ParlaMint. If the ids are dates, they date the lines."""
    line_prefixes = [match[1] for line in file.head.split("\n") if (match := LINE_WITH_ID_PATTERN.match(line))]
    # Every prefix must be a date, because sequential line numbers also include values that look like years.
    has_date_prefixes = all(map(is_full_date, line_prefixes)) and not file.data_settings.dates
    document_id, date = file.name, ""
    for line_number, line in enumerate(read_text_lines(file.path, file.data_settings.encoding, MAX_LINE_LENGTH), 1):
        line_prefix, tab, text = line.partition("\t")
        if tab and line_prefix and " " not in line_prefix:
            document_id, date = (f"{file.name}:{line_number}", line_prefix) if has_date_prefixes else (line_prefix, "")
        else:
            text = line
        if not text.isspace():
            yield Document(document_id, date, "", [_TRANSCRIBER_NOTE_PATTERN.sub("", text) if "[[" in text else text])
