"""Reader for XML of any other schema. The record and text elements are inferred from the start of the file."""

# ruff: noqa: SIM905
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder

from semshift.corpus.readers.body_text import PARAGRAPH_BREAK_MARKER, BodyTextBuffer
from semshift.corpus.readers.cleaning import BLOCK_TAGS, INLINE_TAGS
from semshift.corpus.readers.columns import find_cell, is_date_name, matches_path, normalize_column_name
from semshift.corpus.readers.dates import is_full_date
from semshift.corpus.readers.document import Document, InputFile, MissingTextError
from semshift.corpus.readers.field_selection import count_words, select_document_dates, select_text_field
from semshift.corpus.readers.xml_events import XmlStreamParser
from semshift.errors import SemshiftError

_TEXT_FIELD_NAMES = (
    "body text fulltext wtext stext content encoded speech transcript abstract abstracttext description summary p "
    "para paragraph s"
).split()
_EXCLUDED_TAGS = frozenset(
    "note footnote fn script style teiHeader header meta metadata xref".split()
    + "speaker speakerName from who member talker redner PersonSpeaking".split()
)
# Elements that can be longer than the text, but describe it.
_HEADER_TAG_PATTERN = re.compile(r"(?i)(tei)?header|meta(data)?|from|(ref|reference|author|keyword)(s|-?list)|listBibl")
_XML_BLOCK_TAGS = BLOCK_TAGS | {"s", "para", "paragraph", "head", "sec", "speech"}
_SAMPLE_CHUNK_COUNT = 4
_MAX_CELL_LENGTH = 1_000


class XmlLayout(NamedTuple):
    """The elements that contain the documents and their text in an XML file."""

    record_tag: str  # the element that represents one document, or "" for the whole file
    text_paths: dict[str, str]  # the names of the text fields in order of priority, with the path that each must match


@select_document_dates
def read_xml(file: InputFile) -> Iterator[Document]:
    """Stream the records of an XML file as documents, with long records in several parts."""
    layout = _detect_layout(file)
    record_description = f" in each <{layout.record_tag}>" * (layout.record_tag not in ("", *layout.text_paths))
    file.detected_schema["text"] = " or ".join(f"<{name}>" for name in layout.text_paths) + record_description
    handler = _RecordHandler(file, layout)
    for _ in XmlStreamParser(file, handler).parse_chunks():
        # A record's date may follow its text.
        if (not layout.record_tag or handler.find_date()) and (text_chunks := handler.text_buffer.flush_text_if_full()):
            handler.add_document(text_chunks)
        yield from handler.completed_documents
        handler.completed_documents.clear()
    if not layout.record_tag:
        handler.add_document(handler.text_buffer.flush_text())
        yield from handler.completed_documents


@lru_cache(1000)
def _is_date_field(name: str, requested_paths: str | None) -> bool:
    if not requested_paths:
        return is_date_name(name)
    return any(matches_path(name, _get_last_key(path)) for path in requested_paths.split("|"))


def _get_last_key(path: str) -> str:
    return re.split(r"[./@]", path)[-1]


@lru_cache(10_000)
def _name_cell(path: str, record_depth: int, requested_paths: str | None) -> tuple[str, ...]:
    """Return the columns for the element or attribute at `path`, whose keys are separated by `/`."""
    *parents, name = path.split("/")
    names, parents = [name], parents[record_depth + 1 :]
    if parents and is_date_name(parents[-1]) and (is_date_name(name) or name in ("when", "value")):
        # The parent names the date, as in <PubDate><Year>.
        names = [parents.pop(), *names * (name.lower() not in ("year", "date", "when", "value"))]
    # A date of something else keeps its parent's name, as in `author.date`.
    owners = [parent for parent in parents if not is_date_name(f"{parent}.date", dates_text=True)]
    names = [f"{owners[0]}.{name}" if owners and is_date_name(name) else name for name in names]
    paths = [path, path.rpartition("/")[0]] if is_date_name(name) or name in ("when", "value") else [path]
    nested_paths = [request for request in (requested_paths or "").split("|") if _get_last_key(request) != request]
    return *names, *(request for request in nested_paths if any(matches_path(path, request) for path in paths))


def _detect_layout(file: InputFile) -> XmlLayout:
    """Infer the record element and the text field from the first `_SAMPLE_CHUNK_COUNT` chunks."""
    builder = TreeBuilder()
    root = builder.start("", {})
    chunks = list(islice(XmlStreamParser(file, builder).parse_chunks(), _SAMPLE_CHUNK_COUNT))  # type: ignore[arg-type]
    builder.comment("")  # flushes the builder's buffered text
    parents = {child: parent for parent in root.iter() for child in parent}
    text_paths = _detect_text_paths(root, file, is_whole_file=len(chunks) < _SAMPLE_CHUNK_COUNT)
    text_elements = [element for element in root.iter() if text_paths.keys() & {element.tag, *element.attrib}]
    mixed_elements = filter(_get_direct_text, {inner for element in text_elements for inner in element.iter()})
    inline_elements = {child for element in mixed_elements for child in element}
    text_containers: set[Element] = set()
    for element in text_elements:
        while element is not root and element not in text_containers:
            text_containers.add(element)
            element = parents[element]

    # A record is the smallest element that contains both a date and text.
    record_elements = set()
    for element in root.iter():
        has_date = any(_is_date_field(name, file.data_settings.date_column) for name in (*element.attrib, element.tag))
        if has_date and element not in inline_elements:
            while element is not root and element not in text_containers:
                element = parents[element]
            record_elements.add(element)
    if not record_elements and file.data_settings.dates:
        id_column = file.data_settings.id_column
        record_elements = {element for element in text_containers if find_cell(element.attrib, "id", id_column)}
    if not record_elements and root[0].tag == "_" and len(root[0]) > 1:
        record_elements = text_containers & set(root[0]) - set(text_elements)  # concatenated documents
    record_counts = Counter(element.tag for element in root.iter() if element in record_elements)
    # A record tag must cover most of the text, so that a few dated letters in a book do not exclude the rest.
    covering_tags = [tag for tag in reversed(record_counts) if tag and _contains_most_text(root, tag, text_elements)]
    record_tag = max(covering_tags, key=record_counts.__getitem__, default="")
    return XmlLayout("" if record_tag == root[0].tag else record_tag, text_paths)


def _contains_most_text(root: Element, tag: str, text_elements: list[Element]) -> bool:
    covered_elements = {descendant for element in root.iter(tag) for descendant in element.iter()}
    return sum(text_element in covered_elements for text_element in text_elements) >= 0.9 * len(text_elements)


def _get_direct_text(element: Element) -> str:
    return " ".join(filter(None, [element.text, *(child.tail for child in element)])).strip()


def _select_prose_field(root: Element, default_names: list[str], file: InputFile) -> str:
    """Return a default field, unless another has four times as many words. Count the others in `file.word_counts`."""
    headers = [element for element in root.iter() if _HEADER_TAG_PATTERN.fullmatch(element.tag)]
    headers += root.iterfind(".//RDF/Description")
    excluded_elements = {inner for element in headers for inner in element.iter()}
    texts = {element: _get_direct_text(element) for element in root.iter() if element not in excluded_elements}
    word_counts: Counter[str] = Counter()
    for element, direct_text in texts.items():
        for name, text in (element.tag, direct_text), *element.attrib.items():
            word_counts[name] += count_words(text)
    total_counts, inner_tags = word_counts.copy(), {}
    for name in default_names:
        elements = {inner for element in root.iter(name) for inner in element.iter() if texts.get(inner)}
        inner_tags[name] = {element.tag for element in elements}
        total_counts[name] = max(sum(count_words(texts[element]) for element in elements), word_counts[name])
    default_names = [name for name in default_names if inner_tags[name] or word_counts[name]]
    name = select_text_field(total_counts, default_names) or ""
    longest_name = max(word_counts, key=word_counts.__getitem__)
    if word_counts[longest_name] > (max(4 * total_counts[name], 8) if name else 0):
        name = longest_name
    read_tags = inner_tags.get(name, set()) | {name}
    file.word_counts.update({tag: count for tag, count in word_counts.items() if tag not in read_tags})
    file.word_counts[""] += total_counts[name]
    return name


def _detect_text_paths(root: Element, file: InputFile, is_whole_file: bool) -> dict[str, str]:
    """Return `XmlLayout.text_paths` for `data.text_column`, or else for the field that holds most of the prose."""
    names = dict.fromkeys(name for element in root.iter() for name in (element.tag, *element.attrib) if name.strip("_"))
    spellings = {normalize_column_name(name): name for name in names} | {name: name for name in names}
    if requested_paths := file.data_settings.text_column:
        keys = {_get_last_key(path): path for path in requested_paths.split("|")}
        text_paths = {spellings.get(key) or spellings.get(normalize_column_name(key), key): keys[key] for key in keys}
        if text_paths.keys() & names:
            return text_paths
    elif name := _select_prose_field(root, [spellings[name] for name in _TEXT_FIELD_NAMES if name in spellings], file):
        return {name: name}
    expected_field = f"element {requested_paths!r}" if requested_paths else "running text"
    raise (MissingTextError if is_whole_file else SemshiftError)(
        f"{file.path}: found no {expected_field} among {', '.join(islice(names, 30))}. "
        "Specify it with data.text_column=NAME."
    )


class _RecordHandler:
    """An XML event handler that collects records in `completed_documents`."""

    def __init__(self, file: InputFile, layout: XmlLayout) -> None:
        self.file, self.layout, self.text_buffer = file, layout, BodyTextBuffer()
        self.completed_documents: list[Document] = []
        self.metadata: dict[str, str] = {}
        self.inherited_attributes: dict[str, str] = {}  # the attributes of the record's ancestors
        # The path and attributes of the open elements outside the text field.
        self.open_elements: list[tuple[str, dict[str, str]]] = []
        self.text_names, self.date_paths = list(layout.text_paths), file.data_settings.date_column
        self.text_rank = len(self.text_names)  # the lowest index in `text_names` that the record has so far
        # The index of the open record in `open_elements`.
        self.record_depth = 0 if not layout.record_tag else None
        self.record_count = 0
        # Nesting depths inside the text field and inside an excluded element.
        self.text_depth = self.skip_depth = 0
        self.cell_text = ""

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        """Handle a start tag."""
        if self.text_depth:
            self._start_in_text(tag)
            return
        if tag == self.layout.record_tag and self.record_depth is None:
            self.record_depth, self.record_count = len(self.open_elements), self.record_count + 1
            self.metadata, self.text_rank = {}, len(self.text_names)
            self.inherited_attributes = dict(item for _, outer in self.open_elements for item in outer.items())
        path = f"{self.open_elements[-1][0]}/{tag}" if self.open_elements else tag
        self.open_elements.append((path, attributes))
        self.cell_text = ""
        if self.record_depth is None:
            return
        self.text_depth = int(tag in self.layout.text_paths and self._select_text(tag, path))
        for key, value in attributes.items():
            if key in self.layout.text_paths and self._select_text(key, f"{path}/{key}"):
                self.text_buffer.append_text(value + PARAGRAPH_BREAK_MARKER)
            elif _is_date_field(key, self.date_paths) or (key in ("when", "value") and is_date_name(tag)):
                # After the record's date and the start of its text, an attribute dates only a part.
                if not (self.text_rank < len(self.text_names) and self.find_date()):
                    self._store_cell(f"{path}/{key}", value)
            elif self.text_depth or len(self.open_elements) <= self.record_depth + 2:
                self.metadata.setdefault(key, value)

    def _select_text(self, name: str, path: str) -> bool:
        """Return whether to read a text field, and discard the record's text from fields of lower priority."""
        rank = self.text_names.index(name)
        if rank > self.text_rank or not matches_path(path, self.layout.text_paths[name]):
            return False
        if rank < self.text_rank:
            self.text_buffer.fragments.clear()
        self.text_rank = rank
        return True

    def _start_in_text(self, tag: str) -> None:
        self.text_depth += 1
        is_date_child = self.text_depth == 2 and self.layout.record_tag in self.layout.text_paths and is_date_name(tag)
        if self.skip_depth or tag in _EXCLUDED_TAGS or is_date_child:
            self.skip_depth += 1
            self.cell_text = ""
        else:
            separator = "" if tag in INLINE_TAGS else " "
            self.text_buffer.append_text(PARAGRAPH_BREAK_MARKER if tag in _XML_BLOCK_TAGS else separator)

    def end(self, tag: str) -> None:
        """Handle an end tag."""
        if self.text_depth > 1:
            self.text_depth -= 1
            if self.skip_depth:
                self.skip_depth -= 1
                if is_date_name(tag):
                    self._store_cell(f"{self.open_elements[-1][0]}/{tag}", self.cell_text)
            elif tag not in INLINE_TAGS or tag in _XML_BLOCK_TAGS:
                self.text_buffer.append_text(PARAGRAPH_BREAK_MARKER if tag in _XML_BLOCK_TAGS else " ")
            return
        path, attributes = self.open_elements.pop()
        if self.text_depth:
            self.text_depth = 0
            self.text_buffer.append_text(PARAGRAPH_BREAK_MARKER)
        elif self.record_depth is not None:
            if "type" in attributes and is_date_name(tag):  # distinguishes repeated elements
                self._store_cell(f"{path}_{attributes['type']}", self.cell_text)
            self._store_cell(path, self.cell_text)
            self.cell_text = ""
        if self.layout.record_tag and self.record_depth == len(self.open_elements):
            self.add_document(self.text_buffer.flush_text())
            self.record_depth = None

    def _store_cell(self, path: str, text: str) -> None:
        if 0 < len(cell := text.strip()) <= _MAX_CELL_LENGTH:
            for name in _name_cell(path, self.record_depth or 0, self.date_paths):
                self.metadata.setdefault(name, cell)

    def data(self, text: str) -> None:
        """Handle character data."""
        if self.text_depth and not self.skip_depth:
            self.text_buffer.append_text(text)
        elif len(self.cell_text) <= _MAX_CELL_LENGTH:
            self.cell_text += text

    def find_date(self) -> str:
        """Return the record's first date, because the dates of cited works come later."""
        dates = (cell for name, cell in self.metadata.items() if is_date_name(name, True) and is_full_date(cell))
        return (not self.date_paths and next(dates, "")) or find_cell(self.metadata, "date", self.date_paths)

    def add_document(self, text_chunks: list[str]) -> None:
        """Append a document with `text_chunks` and the current metadata to `completed_documents`."""
        id_suffix = f":{self.record_count}" * (self.record_count > 1)
        document_id = (self.layout.record_tag and find_cell(self.metadata, "id")) or f"{self.file.name}{id_suffix}"
        date, inherited = self.find_date(), self.inherited_attributes
        if date and inherited:  # the record's date replaces those of its ancestors
            inherited = {name: cell for name, cell in inherited.items() if not is_date_name(name)}
        date = date or find_cell(inherited, "date")
        self.completed_documents.append(Document(document_id, date, "", text_chunks, inherited | self.metadata))
