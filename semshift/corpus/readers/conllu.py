"""Reader for CoNLL-U forms or lemmas. Regular expressions process whole blocks to avoid a per-token Python loop."""

import re
from collections.abc import Iterator

from semshift.corpus.readers.columns import find_cell
from semshift.corpus.readers.decoding import read_text_blocks
from semshift.corpus.readers.document import Document, InputFile
from semshift.corpus.readers.field_selection import select_document_dates
from semshift.corpus.readers.vertical import detokenize_text
from semshift.errors import SemshiftError, require

# In both patterns, an empty match represents the blank line after a sentence.
_FORM_PATTERN = re.compile(r"\n(?:[0-9]++\t([^\t]++).*+|(?=\n))")
_LEMMA_PATTERN = re.compile(r"\n(?:[0-9]++\t(?:[^\t]++\t(?!_\t))?([^\t\n]+)\t.*+|(?=\n))")
# Matches a multiword token line such as `3-4 zum` and the lines of its words, `zu` and `dem`.
_MULTIWORD_TOKEN_PATTERN = re.compile(r"\n[0-9]++-([0-9]+)(\t.*)(?:\n.*){1,9}?\n\1\t.*")
_ID_RANGE_PATTERN = re.compile(r"-[0-9]")  # a fast prefilter for multiword tokens
_VALID_LINES_PATTERN = re.compile(r"(?:\n(?:[0-9][0-9.-]*+\t[^\t\n]++\t.*+|#.*+|[^\S\n]*+$))*+", re.MULTILINE)
_IGNORED_COMMENT_REGEX = r"text_[a-z]{2,4} |(?:text|sent_id|newpar|translit|gloss)\b"
_COMMENT_PATTERN = re.compile(rf"\n# *+(?!{_IGNORED_COMMENT_REGEX})(?:meta::)?([^=\n]*[^=\s]) *(?:= *(.*))?")


@select_document_dates
def read_conllu(file: InputFile) -> Iterator[Document]:
    """Stream the documents of a CoNLL-U file.

    A document starts at `# newdoc`, or where the date in the comments changes. Its comments become its metadata.
    A later comment that changes the metadata, such as `# speaker`, starts a new part with the same id.
    """
    data_settings = file.data_settings
    file.detected_schema["text"] = "the lemmas" if data_settings.lemmas else "the forms"
    if data_settings.lemmas:
        require(re.search(r"\n\d+\t[^\t]+\t(?!_\t)", "\n" + file.head), f"{file.path} has no lemmas for data.lemmas.")
    document_id, date, document_count, line_number = file.name, "", 0, 0
    metadata: dict[str, str] = {}
    for block in read_text_blocks(file.path, data_settings.encoding):
        block = "\n" + block
        _validate_lines(block, line_number, file)
        line_number += block.count("\n") - 1
        start = 0
        for position, comments in _find_sentence_metadata(block):
            sentence_date = find_cell(comments, "date", data_settings.date_column)
            starts_document = "newdoc" in comments or "newdoc id" in comments or sentence_date not in ("", date)
            if not starts_document and comments.items() <= metadata.items():
                continue
            if text := _extract_text(block[start:position], file):
                yield Document(document_id, date, "", [text], metadata, True)
            start = position
            if starts_document:
                document_count, date, metadata = document_count + 1, sentence_date, {}
                document_id = comments.get("newdoc id") or f"{file.name}:{document_count}"
            metadata = metadata | {key: value for key, value in comments.items() if not key.startswith("newdoc")}
        if text := _extract_text(block[start:], file):
            yield Document(document_id, date, "", [text], metadata, True)


def _validate_lines(block: str, line_offset: int, file: InputFile) -> None:
    """Raise a SemshiftError at the first line of `block` that is not a token, a comment or blank."""
    valid_prefix = _VALID_LINES_PATTERN.match(block)
    if valid_prefix and valid_prefix.end() < len(block):
        line_number = line_offset + block.count("\n", 0, valid_prefix.end() + 1)
        raise SemshiftError(
            f"{file.path}, line {line_number}: expected a token's number, form and lemma, separated by tabs."
        )


def _find_sentence_metadata(block: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the offset and comments of each sentence that has comments other than its text and id."""
    start, end = 0, -1
    comments: dict[str, str] = {}
    for comment in _COMMENT_PATTERN.finditer(block):
        if comment.start() > end:
            if comments:
                yield start, comments
            start, comments = comment.start(), {}
            end = block.find("\n\n", start) % (len(block) + 1)
        key = comment[1].replace("newdoc_id", "newdoc id")
        comments[key] = (comment[2] or "").strip()
    if comments:
        yield start, comments


def _extract_text(sentences: str, file: InputFile) -> str:
    uses_word_tokenizer = file.data_settings.tokenizer == "words"
    if uses_word_tokenizer and not file.data_settings.lemmas and _ID_RANGE_PATTERN.search(sentences):
        sentences = _MULTIWORD_TOKEN_PATTERN.sub(r"\n0\2", sentences)
    tokens = (_LEMMA_PATTERN if file.data_settings.lemmas else _FORM_PATTERN).findall(sentences)
    return detokenize_text("\t".join(tokens).replace("\t\t", "\n\n").strip(), uses_word_tokenizer)
