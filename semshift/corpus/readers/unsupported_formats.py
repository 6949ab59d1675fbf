"""Detection of unsupported file formats, which would otherwise be read and ranked as prose."""

import re

from semshift.corpus.readers.discovery import get_format_suffix
from semshift.corpus.readers.document import InputFile
from semshift.errors import SemshiftError

_TABLE_ADVICE = "Convert it to a table with one row per record and the columns date and text."
_RECORDS_MESSAGE = "contains many dated records but is not a table."
_CONVERSION_ADVICE = "Convert it to plain text, or move it."
_COUNTS_MESSAGE = (
    "contains counts or word ids, not text. semshift needs running text, or vector files with data=vectors."
)
_MESSAGES_BY_SUFFIXES = {
    ".pdf .doc .docx .odt .rtf .epub .png .jpg .jpeg .gif .tif .tiff .jp2 .tex": (
        f"is neither plain text nor a table. {_CONVERSION_ADVICE}"
    ),
    ".tar .tgz .7z .rar": "is an archive. Extract it first.",
    ".npy .bin .vec .w2v .kv": "is not text. For word vectors, use data=vectors.",
    ".pkl .pickle .rds .rda .rdata .dta .sav .db .sqlite": (
        "is an application-specific file. Save the table as CSV or Parquet."
    ),
}
# Each entry is (format name, pattern for the start of the file, advice). None selects _TABLE_ADVICE.
_FORMAT_SIGNATURES = [
    ("a PDF file", r"\A%PDF-", _CONVERSION_ADVICE),
    ("an RTF file", r"\A\{\\rtf", _CONVERSION_ADVICE),
    ("LaTeX", r"^\\(documentclass|begin\{document\})", _CONVERSION_ADVICE),
    (
        "a Nexis export",
        r"^ *(Do[ck]ument )?\d+ (of|von) \d+( DOCUMENTS?)? *\n(?s:.*)^ *(LENGTH|LÄNGE|LOAD-DATE):",
        None,
    ),
    ("a Nexis export", r"^ *\d+ of \d+ DOCUMENTS? *$|^Load-Date:.*\s+End of Document", None),
    ("a Factiva export", r"^Document [A-Za-z0-9]{9,10}\d{8}[a-z0-9]{9} *$", None),
    ("a ProQuest export", r"^_{40,}\n(?s:.*)^(Full text|ProQuest document ID|Publication date): ", None),
    ("a Web of Science export", r"\AFN .*\nVR |\APT [A-Z]\n[A-Z]{2} ", "Export it as a tab-delimited file."),
    ("a RIS export", r"^TY  - \w+ *\n\w\w  - ", "Export it as CSV."),
    ("a MEDLINE export", r"^PMID- \d+ *$", "Export it as XML."),
    ("BibTeX", r"^@\w+\{[^,\s]*,\s*\w+\s*=", "Export it as CSV."),
    ("a Twitter archive", r"\Awindow\.YTD\.", "Delete the text before the first [ to make it JSON."),
    ("a mailbox", r"\AFrom \S+ .*\d{4} *\n[\w-]+: ", None),
    ("a web archive", r"\AWARC/\d", None),
    ("an SQL dump", r"^(INSERT INTO|CREATE TABLE) \S+ ?(\(|VALUES)", "Export the table as CSV."),
    ("a file of subtitles", r"^(\d+:)?\d\d:\d\d[,.]\d{3} --> \d", "Remove the times and numbers."),
    ("a file of parse trees", r"\A\s*\( ?(ROOT|TOP)? ?\([A-Z][A-Z-]*\s+\(", "Convert it to CoNLL-U or plain text."),
]
_MESSAGES_BY_XML_ROOT = {
    "alto": "is a page of OCR boxes (ALTO). Use the plain text that comes with it.",
    "PcGts": "is a page of OCR boxes (PAGE). Export it as plain text or TEI.",
    "mets": "lists a scan's files (METS), and has no text. Select the texts with a pattern such as '**/*.txt'.",
    "mediawiki": "is a MediaWiki dump, whose text is markup. Extract the prose first, as JSON Lines.",
}
_COMPILED_SIGNATURES = [
    (format_name, re.compile(pattern, re.MULTILINE), advice) for format_name, pattern, advice in _FORMAT_SIGNATURES
]
_COUNT_LINE_PATTERN = re.compile(r"[^\t]*(\t\d[\d,.]*)+\s*")
_WORD_AND_NUMBERS_PATTERN = re.compile(r"\s*\S+([ ,;]+-?\d[\d.e-]*)+\s*|\s*\d+ +\S+\s*")
_TAGGED_WORD_PATTERN = re.compile(r".+/[A-Za-z$*.,:()`'+-]{1,12}\d?")
_SEARCH_LENGTH = 4_000


def reject_unsupported_extension(file: InputFile) -> None:
    """Raise a SemshiftError if the file's extension is that of an unsupported format."""
    suffix = get_format_suffix(file.path)
    for suffixes, cause in _MESSAGES_BY_SUFFIXES.items():
        if suffix in suffixes.split():
            raise SemshiftError(f"{file.path} {cause}")


def reject_unsupported_xml(file: InputFile, root_tag: str) -> None:
    """Raise a SemshiftError if `root_tag` is the root element of an unsupported XML schema."""
    if root_tag in _MESSAGES_BY_XML_ROOT:
        raise SemshiftError(f"{file.path} {_MESSAGES_BY_XML_ROOT[root_tag]}")


def reject_export_formats(file: InputFile) -> None:
    """Raise a SemshiftError if the start of the file matches an unsupported export or document format."""
    head_text = file.head[:_SEARCH_LENGTH].lstrip("\n")
    for format_name, pattern, advice in _COMPILED_SIGNATURES:
        if pattern.search(head_text):
            is_export = advice is None or format_name.endswith(("export", "archive"))
            cause = f", which {_RECORDS_MESSAGE}" if is_export else ", not prose."
            raise SemshiftError(f"{file.path} is {format_name}{cause} {advice or _TABLE_ADVICE}")


def reject_count_tables(file: InputFile, lines: list[str]) -> None:
    """Raise a SemshiftError if `lines` are numeric data: Google n-grams, COHA's database, frequencies or vectors."""
    has_tab_separated_counts = all(map(_COUNT_LINE_PATTERN.fullmatch, lines))
    has_space_separated_counts = len(lines) > 2 and all(map(_WORD_AND_NUMBERS_PATTERN.fullmatch, lines))
    if lines and (has_tab_separated_counts or (has_space_separated_counts and file.data_settings.tokenizer == "words")):
        raise SemshiftError(f"{file.path} {_COUNTS_MESSAGE}")


def reject_pos_tagged_text(file: InputFile) -> None:
    """Raise a SemshiftError if the file consists of `word/TAG` tokens and `data.tokenizer` is `words`."""
    tokens = file.head[:_SEARCH_LENGTH].split()
    if file.data_settings.tokenizer != "words" or len(tokens) < 4 or file.head.count("/") < 0.8 * len(tokens):
        return
    if sum(bool(_TAGGED_WORD_PATTERN.fullmatch(token)) and "//" not in token for token in tokens) > 0.8 * len(tokens):
        raise SemshiftError(
            f"{file.path} has a tag after each word, as in {tokens[0]!r}. Remove the tags, or keep each word with its "
            "tag by data.tokenizer=whitespace."
        )
