"""Reader for TEI: the text of the body, with the date and selected metadata from the header."""

# ruff: noqa: SIM905
import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element, TreeBuilder

from semshift.corpus.readers.body_text import GAP_MARKER, PARAGRAPH_BREAK_MARKER, WORD_JOIN_MARKER, BodyTextBuffer
from semshift.corpus.readers.dates import is_full_date
from semshift.corpus.readers.document import Document, InputFile
from semshift.corpus.readers.xml_events import XmlStreamParser
from semshift.errors import require

_ROOT_TAGS = ("TEI", "TEI.2")
_EXCLUDED_TAGS = frozenset(
    "note fw del figDesc desc formula rdg speaker metamark surplus index front back listBibl binaryObject".split()
)
# The priority of a child of <choice> or <app>. Any other child has priority 1, and the first of the highest is read.
_READING_PRIORITIES = dict.fromkeys("lem corr reg expan ex supplied".split(), 2) | {"note": 0, "wit": 0, "witDetail": 0}
_LONG_GAP_PATTERN = re.compile(r"word|line|page|para|sentence|span|lea[fv]|foreign|sampling")
_BLOCK_TAGS = frozenset(
    "p s u ab head div lg sp stage item cell row opener closer salute signed dateline addrLine trailer".split()
)
# The locations of the creation date, by priority. The date in <publicationStmt> is that of the digital edition.
_DATE_XPATHS = (
    ".//creation//date",
    ".//correspAction[@type='sent']//date",
    ".//origDate",
    ".//settingDesc//date",
    ".//sourceDesc//date",
    ".//creation",
    ".//docDate",
    ".//docImprint//date",
)
_METADATA_XPATHS = {
    "title": ".//titleStmt/title",
    "author": ".//titleStmt/author",
    "sender": ".//correspAction[@type='sent']/persName",
    "recipient": ".//correspAction[@type='received']/persName",
    "place": ".//correspAction[@type='sent']/placeName",
    "language": ".//langUsage/language",
    "genre": ".//textClass//term",
    "class": ".//textClass/classCode",
}


def read_tei(file: InputFile) -> Iterator[Document]:
    """Stream the documents of a TEI file or corpus, with long documents in several parts."""
    file.detected_schema["text"] = "the lemmas in <body>" if file.data_settings.lemmas else "<body>"
    handler = _TeiHandler(file)
    for _ in XmlStreamParser(file, handler).parse_chunks():
        if not handler.choices and (text_chunks := handler.text_buffer.flush_text_if_full()):
            handler.add_document(text_chunks)
        require(
            not (file.data_settings.lemmas and handler.completed_documents) or handler.has_lemmas,
            f"{file.path} has no lemmas for data.lemmas.",
        )
        yield from handler.completed_documents
        handler.completed_documents.clear()


@dataclass
class _Choice:
    """An open <choice> or <app>."""

    fragment_index: int  # the position of its text in the buffer
    priority: int  # that of the best reading so far
    reading_tag: str = ""  # the open reading, if any


class _TeiHandler:
    """An XML event handler that collects TEI documents in `completed_documents`."""

    def __init__(self, file: InputFile) -> None:
        self.file, self.text_buffer = file, BodyTextBuffer()
        self.completed_documents: list[Document] = []
        self.document_id, self.document_count = file.name, 0
        self.metadata: dict[str, str] = {}
        self.header_builder: TreeBuilder | None = None
        self.header = Element("")  # the parent of the current document's <teiHeader> and <front>
        self.choices: list[_Choice] = []
        self.body_depth = self.word_depth = 0  # the number of open elements of each type
        self.skip_depth = 0  # the nesting depth inside an excluded element
        self.has_lemmas = self.follows_word = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        """Handle a start tag."""
        if self.skip_depth:
            self.skip_depth += 1
        elif self.body_depth and tag != "body":
            self._start_in_body(tag, attributes)
        elif tag == "body" and not self.header_builder:
            self.body_depth += 1
        elif self.header_builder or tag in ("teiHeader", "front"):
            self.header_builder = self.header_builder or TreeBuilder()
            self.header_builder.start(tag, attributes)
        elif tag in _ROOT_TAGS:
            self.document_count += 1
            self.metadata, self.header = {}, Element("")
            self.document_id = self.file.name if self.document_count == 1 else f"{self.file.name}:{self.document_count}"
            if "teiCorpus" in self.file.head:
                self.document_id = attributes.get("xml:id") or self.document_id

    def _start_in_body(self, tag: str, attributes: dict[str, str]) -> None:
        if self.choices and not (choice := self.choices[-1]).reading_tag and tag != "rdgGrp":
            if (priority := _READING_PRIORITIES.get(tag, 1)) <= choice.priority:
                self.skip_depth = 1
                return
            choice.priority, choice.reading_tag = priority, tag
            del self.text_buffer.fragments[choice.fragment_index :]
            if tag == "rdg":
                return
        if tag == "w":
            self._start_word(attributes)
        elif tag in _BLOCK_TAGS:
            self.text_buffer.append_text(PARAGRAPH_BREAK_MARKER)
        elif tag in ("lb", "pb", "cb", "l"):
            self.text_buffer.append_text(
                WORD_JOIN_MARKER if attributes.get("break") == "no" or self.word_depth else "\n"
            )
        elif tag in _EXCLUDED_TAGS:
            self.skip_depth = 1
        elif tag == "gap":
            is_long = _LONG_GAP_PATTERN.search(" ".join(attributes.values()))
            self.text_buffer.append_text(PARAGRAPH_BREAK_MARKER if is_long else GAP_MARKER)
            self.skip_depth = 1
        elif tag in ("choice", "app"):
            # The readings of an <app> with `from` are variants of text that is outside it.
            self.choices.append(_Choice(len(self.text_buffer.fragments), int("from" in attributes)))
        elif tag == "docDate" and "when" in attributes:
            self.metadata = {"date": attributes["when"], "docDate": attributes["when"]} | self.metadata
        elif tag == "space":
            self.text_buffer.append_text(" ")

    def _start_word(self, attributes: dict[str, str]) -> None:
        if self.follows_word:
            self.text_buffer.append_text(" ")
        if self.file.data_settings.lemmas and (lemma := attributes.get("lemma")):
            self.text_buffer.append_text(f" {lemma}" if self.word_depth else lemma)
            self.has_lemmas, self.skip_depth, self.follows_word = True, 1, True
        else:
            self.word_depth += 1

    def end(self, tag: str) -> None:
        """Handle an end tag."""
        if self.choices and self.skip_depth <= 1:
            if tag in ("choice", "app") and not self.choices[-1].reading_tag:
                self.choices.pop()
            if self.choices and tag == self.choices[-1].reading_tag:
                self.choices[-1].reading_tag = ""
        if self.skip_depth:
            self.skip_depth -= 1
        elif tag == "w" and self.body_depth:
            self.word_depth -= 1
            self.follows_word = not self.word_depth
        elif self.body_depth:
            if tag in _BLOCK_TAGS or tag == "body":
                self.text_buffer.append_text(PARAGRAPH_BREAK_MARKER)
            self.body_depth -= tag == "body"
        elif self.header_builder:
            element = self.header_builder.end(tag)
            if tag in ("teiHeader", "front"):
                self.header.append(element)
                date_paths = self.file.data_settings.date_column or ""
                self.header_builder, self.metadata = None, _extract_header_metadata(self.header, date_paths)
        elif tag in _ROOT_TAGS:
            self.add_document(self.text_buffer.flush_text())

    def data(self, text: str) -> None:
        """Handle character data."""
        if self.header_builder:
            self.header_builder.data(text)
        elif self.body_depth and not self.skip_depth and (not self.choices or self.choices[-1].reading_tag):
            self.text_buffer.append_text(text)
            # Adjacent <w> elements are separate words even without whitespace between them.
            self.follows_word = self.follows_word and not text[-1].isspace() and text not in "'’-(["

    def add_document(self, text_chunks: list[str]) -> None:
        """Append a document with `text_chunks` and the current metadata to `completed_documents`."""
        self.completed_documents.append(
            Document(self.document_id, self.metadata.get("date", ""), "", text_chunks, self.metadata)
        )


def _extract_header_metadata(header: Element, date_paths: str) -> dict[str, str]:
    elements_by_column = {name: header.find(xpath) for name, xpath in _METADATA_XPATHS.items()}
    metadata = {
        name: _extract_element_text(element) for name, element in elements_by_column.items() if element is not None
    }
    for path in set(date_paths.split("|")) - {"", "date", *metadata}:
        xpath = "//".join([".", *re.findall(r"[^\W\d][\w-]*", path)])
        if date := next(filter(None, map(_extract_element_date, header.iterfind(xpath))), ""):
            metadata[path] = date
    # Ignore biographical dates and the dates of digital copies, which occur among the source's dates.
    ignored_xpaths = ".//author", ".//editor", ".//person", ".//respStmt", ".//bibl[@type='digitalSource']"
    ignored_elements = {
        date for xpath in ignored_xpaths for element in header.iterfind(xpath) for date in element.iter("date")
    }
    for xpath in _DATE_XPATHS:
        dates = [
            date
            for element in header.iterfind(xpath)
            if element not in ignored_elements and (date := _extract_element_date(element))
        ]
        if dates:
            return metadata | {"date": min(dates, key=_extract_year)}
    return metadata


def _extract_element_text(element: Element) -> str:
    return " ".join(" ".join(element.itertext()).split())


def _extract_element_date(element: Element) -> str:
    attribute_names = "when", "when-iso", "value", "from", "notBefore", "notAfter", "to"
    for date_text in (*(element.get(name, "") for name in attribute_names), _extract_element_text(element)):
        if date_text and (is_full_date(date_text) or (date_text := _extract_year(date_text))):
            return date_text
    return ""


def _extract_year(date_text: str) -> str:
    return next(iter(re.findall(r"(?<!\d)\d{4}(?!\d)", date_text)), "")
