"""A streaming XML parser that never reads external resources, and limits nesting depth and entity expansion."""

import re
from collections.abc import Iterator
from html.entities import html5
from typing import Protocol
from xml.parsers import expat

from semshift.corpus.readers.decoding import read_decoded_chunks
from semshift.corpus.readers.document import InputFile
from semshift.corpus.readers.files import open_bytes
from semshift.errors import SemshiftError

MAX_DEPTH = 256
MAX_ENTITY_LENGTH = 10_000
MAX_ENTITY_DEPTH = 10
MAX_ENTITY_EXPANSION_RATIO = 10  # relative to the input size, after the first million characters
XML_CHUNK_LENGTH = 1 << 16
_BARE_AMPERSAND_PATTERN = re.compile(rb"&(?!#?[\w.-]*(?:;|\Z))")


class XmlEventHandler(Protocol):
    """The receiver of XML events, with the method names of `xml.etree.ElementTree.TreeBuilder`."""

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        """Handle a start tag, whose namespace prefix has been removed."""

    def end(self, tag: str) -> None:
        """Handle an end tag, whose namespace prefix has been removed."""

    def data(self, text: str) -> None:
        """Handle character data."""


def get_local_name(tag: str) -> str:
    """Return `tag` without its namespace prefix."""
    return tag.rpartition(":")[2]


class XmlStreamParser:
    """An incremental expat parser that sends the events of `file` to `handler`."""

    def __init__(self, file: InputFile, handler: XmlEventHandler) -> None:
        self.file, self.handler = file, handler
        self.depth = self.input_length = self.expanded_length = 0
        self.entities: dict[str, str] = {}
        self.parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        # Pass undeclared entities to SkippedEntityHandler instead of failing.
        parser.UseForeignDTD(True)
        parser.StartElementHandler, parser.EndElementHandler = self._handle_start_tag, self._handle_end_tag
        parser.CharacterDataHandler = handler.data
        parser.EntityDeclHandler = self._handle_entity_declaration
        parser.EndDoctypeDeclHandler = self._validate_entities
        parser.SkippedEntityHandler = self._handle_undeclared_entity
        parser.ExternalEntityRefHandler = self._reject_external_entity

    def parse_chunks(self) -> Iterator[None]:
        """Parse the file, and yield after each chunk so that the caller can consume the handler's output."""
        # Dumps often concatenate documents without a root element, so a synthetic one wraps them.
        needs_root_element = bool(re.match(r"\s*<\w", self.file.head))
        chunk: bytes | str = b""
        try:
            for chunk_index, chunk in enumerate(self._read_chunks()):
                if needs_root_element and not chunk_index:
                    self.parser.Parse("<_>" if isinstance(chunk, str) else b"<_>")
                    chunk = chunk if isinstance(chunk, str) else chunk.removeprefix(b"\xef\xbb\xbf")
                if needs_root_element:  # SGML allows a bare ampersand
                    escaped_chunk = _BARE_AMPERSAND_PATTERN.sub(
                        b"&amp;", chunk.encode() if isinstance(chunk, str) else chunk
                    )
                    chunk = escaped_chunk.decode() if isinstance(chunk, str) else escaped_chunk
                self.input_length += len(chunk)
                self.parser.Parse(chunk)
                yield
            self.parser.Parse(b"</_>" if needs_root_element else b"", True)
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            advice = " Correct the markup, or read the file as plain text with data.reader=text."
            if isinstance(chunk, bytes) and "\ufffd" in chunk.decode(errors="replace")[3:-3] and "token" in cause:
                advice = " If it is not UTF-8, add data.encoding=cp1252."
            raise self._create_error(f"not well-formed XML, or truncated: {cause}.{advice}") from None
        except SemshiftError:
            raise
        except (ValueError, LookupError) as error:
            raise self._create_error(f"{error}. Set the encoding with data.encoding.") from None
        yield

    def _read_chunks(self) -> Iterator[bytes | str]:
        """Yield bytes, so that the XML declaration sets the encoding, or decoded text if `data.encoding` is set."""
        if "encoding" in self.file.data_settings.get_non_default_options():
            yield from read_decoded_chunks(self.file.path, self.file.data_settings.encoding, XML_CHUNK_LENGTH)
            return
        with open_bytes(self.file.path) as stream:
            while chunk := stream.read(XML_CHUNK_LENGTH):
                yield chunk

    def _create_error(self, cause: str) -> SemshiftError:
        return SemshiftError(f"{self.file.path}, line {self.parser.CurrentLineNumber}: {cause}")

    def _handle_start_tag(self, tag: str, attributes: dict[str, str]) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self._create_error(f"element nesting exceeds the limit of {MAX_DEPTH} levels.")
        if self.entities:
            self._add_expanded_length(len(tag) + sum(map(len, attributes.values())))
        self.handler.start(get_local_name(tag) if ":" in tag else tag, attributes)

    def _handle_end_tag(self, tag: str) -> None:
        self.depth -= 1
        self.handler.end(get_local_name(tag) if ":" in tag else tag)

    def _handle_counted_data(self, text: str) -> None:
        self._add_expanded_length(len(text))
        self.handler.data(text)

    def _add_expanded_length(self, length: int) -> None:
        self.expanded_length += length
        if self.expanded_length > 1_000_000 + MAX_ENTITY_EXPANSION_RATIO * self.input_length:
            raise self._create_error(
                f"entities expand the file beyond the limit of {MAX_ENTITY_EXPANSION_RATIO} times its size."
            )

    def _handle_entity_declaration(self, name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        if value is not None and not is_parameter:
            self.entities[name] = value
            self.parser.CharacterDataHandler = self._handle_counted_data

    def _validate_entities(self) -> None:
        """Check the expanded length and nesting depth of each entity without expanding it."""
        references_by_entity = {name: re.findall(r"&([^&;\s]+);", value) for name, value in self.entities.items()}
        expanded_lengths: dict[str, int] = {}
        for _ in range(MAX_ENTITY_DEPTH):
            expanded_lengths |= {
                name: len(value) + sum(expanded_lengths.get(reference, 0) for reference in references_by_entity[name])
                for name, value in self.entities.items()
                if all(
                    reference in expanded_lengths or reference not in references_by_entity
                    for reference in references_by_entity[name]
                )
            }
        for name in self.entities:
            if expanded_lengths.get(name, MAX_ENTITY_LENGTH + 1) > MAX_ENTITY_LENGTH:
                raise self._create_error(
                    f"the entity &{name}; exceeds the limit of {MAX_ENTITY_LENGTH:,} characters or "
                    f"{MAX_ENTITY_DEPTH} levels."
                )

    def _handle_undeclared_entity(self, name: str, is_parameter: bool) -> None:
        """Resolve an undeclared entity as an HTML entity, which is what most external DTDs declare."""
        if is_parameter:
            return
        if f"{name};" not in html5:
            raise self._create_error(
                f"the entity &{name}; is not declared in the file. Expand it with `xmllint --noent`."
            )
        self.handler.data(html5[f"{name};"])

    def _reject_external_entity(
        self, context: str | None, base: str | None, system_id: str | None, public_id: str | None
    ) -> int:
        raise self._create_error(f"an entity refers to {system_id!r}, and external entities are never read. Remove it.")
