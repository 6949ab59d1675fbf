"""Reader for HTML: the visible main text of a page, with the date and metadata from its head."""

# ruff: noqa: SIM905
import codecs
import re
from collections.abc import Iterator

from lxml import etree

from semshift.corpus.readers.body_text import PARAGRAPH_BREAK_MARKER, BodyTextBuffer
from semshift.corpus.readers.cleaning import BLOCK_TAGS
from semshift.corpus.readers.columns import normalize_column_name
from semshift.corpus.readers.dates import is_full_date
from semshift.corpus.readers.decoding import read_decoded_chunks
from semshift.corpus.readers.document import Document, InputFile

_EXCLUDED_TAGS = frozenset(
    "script style noscript template svg math iframe nav aside footer button select textarea title rt".split()
)
_BOILERPLATE_PATTERN = re.compile(r"(?:^|\s)(?:navigation|banner|contentinfo|pg-boilerplate|pagenum)(?:\s|$)")
_DATE_META_NAMES = (
    "articlepublishedtime datepublished citationpublicationdate citationdate dcdate date pubdate year"
).split()
_METADATA_META_NAMES = ("author", "dccreator", "citationauthor", "articlesection", "keywords", "genre", "ogsitename")


def read_html(file: InputFile) -> Iterator[Document]:
    """Stream one HTML page as a document, in several parts if it is long."""
    handler = _HtmlHandler(file)
    parser = etree.HTMLParser(target=handler, no_network=True, huge_tree=True)
    for chunk in read_decoded_chunks(file.path, _detect_encoding(file), 1 << 16):
        parser.feed(chunk)
        if text_chunks := handler.text_buffer.flush_text_if_full():
            yield handler.build_document(text_chunks)
    if file.head:
        parser.close()
    yield handler.build_document(handler.text_buffer.flush_text())


def _detect_encoding(file: InputFile) -> str:
    """Return the encoding that the page declares, unless `data.encoding` is set or the declared one is unknown."""
    charset_match = re.search(r"""(?i)<(?:meta[^>]*charset|\?xml[^>]*encoding)=["']?([\w-]+)""", file.head)
    try:
        uses_default = "encoding" not in file.data_settings.get_non_default_options()
        return codecs.lookup(charset_match[1]).name if charset_match and uses_default else file.data_settings.encoding
    except LookupError:
        return file.data_settings.encoding


class _HtmlHandler:
    """An lxml parser target that collects the text and metadata of a page."""

    def __init__(self, file: InputFile) -> None:
        self.file, self.text_buffer = file, BodyTextBuffer()
        self.metadata: dict[str, str] = {}
        self.dates: dict[str, str] = {}
        settings = file.data_settings
        requested_names = [*(settings.date_column or "").split("|"), settings.id_column, settings.split_column]
        requested_names += settings.where or {}
        self.meta_names = {*_METADATA_META_NAMES, *map(normalize_column_name, filter(None, requested_names))}
        self.skip_depth = 0  # the nesting depth inside an excluded element
        self.in_title = False
        self.has_main = False  # after the first <main> or <article>, only such elements count
        self.main_depth = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        """Handle a start tag."""
        if attributes:
            self._record_metadata(tag, attributes)
        if self.skip_depth or tag in _EXCLUDED_TAGS or self._is_boilerplate(tag, attributes):
            self.skip_depth += 1
            self.in_title = tag == "title" and self.skip_depth == 1
            return
        if tag in ("main", "article"):
            if not self.has_main:
                self.text_buffer.fragments.clear()
            self.has_main, self.main_depth = True, self.main_depth + 1
        self.text_buffer.append_text(PARAGRAPH_BREAK_MARKER if tag in BLOCK_TAGS else "\n" if tag == "br" else "")

    def _is_boilerplate(self, tag: str, attributes: dict[str, str]) -> bool:
        if tag == "header" and not self.main_depth:
            return True
        if not attributes:
            return False
        return "hidden" in attributes or bool(
            _BOILERPLATE_PATTERN.search(f"{attributes.get('role')} {attributes.get('class')}")
        )

    def _record_metadata(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "meta":
            name = attributes.get("name") or attributes.get("property") or attributes.get("itemprop") or ""
            content = attributes.get("content", "")
            if normalize_column_name(name) in _DATE_META_NAMES and is_full_date(content):
                self.dates.setdefault(normalize_column_name(name), content)
            if normalize_column_name(name) in self.meta_names:
                self.metadata.setdefault(name, content)
        elif tag == "time" and is_full_date(date_text := attributes.get("datetime", "")):
            if "pubdate" in attributes or attributes.get("itemprop") == "datePublished" or self.main_depth:
                self.dates.setdefault("time", date_text)
        elif tag == "html" and "lang" in attributes:
            self.metadata["language"] = attributes["lang"]

    def end(self, tag: str) -> None:
        """Handle an end tag."""
        self.in_title = False
        if self.skip_depth:
            self.skip_depth -= 1
        elif tag in BLOCK_TAGS:
            self.text_buffer.append_text(PARAGRAPH_BREAK_MARKER)
            self.main_depth -= tag in ("main", "article")

    def data(self, text: str) -> None:
        """Handle character data."""
        if self.in_title:
            self.metadata["title"] = self.metadata.get("title", "") + text
        elif not self.skip_depth and (self.main_depth or not self.has_main):
            self.text_buffer.append_text(text)

    def close(self) -> None:
        """Do nothing. lxml requires this method of a parser target."""

    def build_document(self, text_chunks: list[str]) -> Document:
        """Build a document from `text_chunks` and the metadata collected so far."""
        date = next((self.dates[name] for name in (*_DATE_META_NAMES, "time") if name in self.dates), "")
        return Document(self.file.name, date, "", text_chunks, self.metadata | ({"date": date} if date else {}))
