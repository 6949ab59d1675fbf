"""Accumulation and whitespace normalization of the body text of XML and HTML documents."""

import re

from semshift.corpus.readers.document import TEXT_CHUNK_LENGTH

# These control characters are illegal in XML, so they can mark the tags' boundaries until whitespace is normalized.
PARAGRAPH_BREAK_MARKER, WORD_JOIN_MARKER, GAP_MARKER = "\x01", "\x02", "\x03"
# A gap with the rest of its word. Chinese and Japanese have no spaces to delimit one.
_GAP_PATTERN = re.compile(rf"[^\W\u3040-\u9fff]{{0,40}}(?:{GAP_MARKER}[^\W\u3040-\u9fff]*)+")
_INDENT_PATTERN = re.compile(r"\n\s+")
_PARAGRAPH_BREAK_PATTERN = re.compile(rf"{PARAGRAPH_BREAK_MARKER}[\s{PARAGRAPH_BREAK_MARKER}]*")
_REPEATED_SPACES_PATTERN = re.compile(r"  +")


class BodyTextBuffer:
    """A buffer of text fragments and boundary markers from a markup parser.

    Attributes:
        fragments: The buffered fragments, in document order.
        append_text: A callable that appends one fragment.
    """

    def __init__(self) -> None:
        self.fragments: list[str] = []
        self.append_text = self.fragments.append

    def flush_text(self) -> list[str]:
        """Empty the buffer and return its normalized text as a list of at most one chunk."""
        text = "".join(self.fragments)
        self.fragments.clear()
        return _normalize_body_text(text)

    def flush_text_if_full(self) -> list[str]:
        """Remove the complete paragraphs from the buffer once it exceeds `TEXT_CHUNK_LENGTH` characters.

        Returns:
            The normalized text as a list of one chunk, or an empty list if the buffer is not full.
        """
        text = "".join(self.fragments)
        split_index = 0
        if len(text) > TEXT_CHUNK_LENGTH:
            split_index = max(text.rfind(PARAGRAPH_BREAK_MARKER), 0) or text.rfind(". ") + 1 or text.rfind(" ") + 1
        self.fragments[:] = [text[split_index:]]
        return _normalize_body_text(text[:split_index])


def _normalize_body_text(text: str) -> list[str]:
    """Resolve the boundary markers and collapse whitespace. Return a list of at most one chunk."""
    if WORD_JOIN_MARKER in text:
        first_segment, *other_segments = text.split(WORD_JOIN_MARKER)
        segments = [first_segment, *(segment.lstrip() for segment in other_segments)]
        text = "".join(segment.rstrip().rstrip("-¬⸗\xad") for segment in segments[:-1]) + segments[-1]
    if GAP_MARKER in text:
        text = _GAP_PATTERN.sub(lambda match: "[•]" if match[0].strip(GAP_MARKER) else PARAGRAPH_BREAK_MARKER, text)
    text = _PARAGRAPH_BREAK_PATTERN.sub(
        "\n\n", _REPEATED_SPACES_PATTERN.sub(" ", _INDENT_PATTERN.sub("\n", text))
    ).strip()
    return [text] if text else []
