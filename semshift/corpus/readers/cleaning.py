"""Removal of non-prose content from text: markup, URLs, email addresses, copyright notices and licenses."""

# ruff: noqa: SIM905
import html
import html.entities
import re
from collections.abc import Iterable, Iterator

_PLACEHOLDER_PATTERN = re.compile(
    r"(?i)\[ ?(deleted|removed|deleted by user|removed by \w+) ?\]|n/?a|#n/a|nan|null|\\n|(?-i:None)|"
    r"\[?(no (abstract|text)( is)?( available)?|(abstract )?(not available|unavailable))\.?\]?|"
)
_ENTITY_PATTERN = re.compile(r"&(?:amp;)*(#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z][A-Za-z0-9]{1,30};)")
_SCRIPT_OR_COMMENT_PATTERN = re.compile(r"(?is)<(?:(script|style)\b[^<>]*>.{0,50000}?</\1>|!--.{0,5000}?-->)")
_TAG_PATTERN = re.compile(r"""<(/?)([A-Za-z][\w:-]*)((?:\s+[\w:-]+=(?:"[^"<]*"|'[^'<]*'|[^\s"'<>]+))*)\s*(/?)>""")
INLINE_TAGS = frozenset(
    (
        "a abbr b bdi big bold cite code del dfn em emph font hi i ins italic kbd mark q s sc small span strike strong "
        "sub sup time tt u var wbr"
    ).split()
)
BLOCK_TAGS = frozenset(
    (
        "address article blockquote body caption center dd div dl dt figcaption figure h h1 h2 h3 h4 h5 h6 hr html li "
        "main ol p pre section table tbody td th thead title tr ul"
    ).split()
)
_MARKDOWN_LINK_PATTERN = re.compile(r"\[([^\[\]\n]{0,300})\]\((?:https?://|www\.|/)(?:[^\s()]|\([^\s()]*\))*\)")
_URL_TAIL_REGEX = r"""[!#-;=?-~]*(?<![.,;:!?)\]'])"""
_URL_PATTERN = re.compile(rf"(?:https?|ftp)://{_URL_TAIL_REGEX}")
_SCHEMELESS_URL_PATTERN = re.compile(rf"www\.(?<!\wwww\.)\w{_URL_TAIL_REGEX}")
_EMAIL_OR_HANDLE_PATTERN = re.compile(r"(?<![\w.+-])(?:[\w.+-]+@[\w-]+(?:\.[\w-]+)+|(?:RT )?@\w+)")
_REDACTION_GAP_PATTERN = re.compile(r"@(?: @){4,}")
_TRAILING_COPYRIGHT_PATTERN = re.compile(
    r"(?:^|(?<=[.!?)]\s))(?:(?:Crown )?Copyright:? )?(?:©|\([Cc]\)|(?<=Copyright ))"
    r"(?: ?|(?<=©)[^.\n]{0,60}\b)(?:19|20)\d\d\b[^\n]*\s*\Z"
)
_LEADING_COPYRIGHT_PATTERN = re.compile(
    r"(?:Copyright )?© ?\d{4}.{0,80}?(?<!\b\w)\.(?: All rights reserved\.)?(?=\s*\w)"
)
# A sentence of a notice either has a legal term, or has no lower-case words other than those in names.
_LEGAL_TERM_PATTERN = re.compile(r"(?i)rights reserved|licen[cs]e|published by|open access|permission|behalf of")
_PROSE_WORD_PATTERN = re.compile(
    r"(?<![^\s\"“])(?!(?:by|the|of|and|for|in|et|al|de|und|plc|authors?)\b)[a-z]{2,}\b(?![.@]\w)"
)
_CHAPTER_TITLE_PATTERN = re.compile(r"<CHAPTER [^<>]*>\n[^<\n]*(?=\n<)")  # as in Europarl
_BOOK_START_PATTERN = re.compile(
    r"(?i)\*\*\* ?START OF TH(?:E|IS) PROJECT GUTENBERG[^*]{0,300}\*\*\*|\*END\*? ?THE SMALL PRINT.*"
)
_BOOK_END_PATTERN = re.compile(
    r"(?im)\*\*\* ?END OF TH(?:E|IS) PROJECT GUTENBERG|^End of (?:the |this )?Project Gutenberg"
)


def is_placeholder(text: str) -> bool:
    """Return whether `text` is empty or a placeholder for missing text, such as `[deleted]` or `N/A`."""
    return len(text) < 30 and bool(_PLACEHOLDER_PATTERN.fullmatch(text))


def clean_text(text: str) -> str:
    """Remove markup, URLs, email addresses, handles and copyright notices from `text`, and decode HTML entities.

    A substring test guards each regular expression, because most texts need none of them.
    """
    if "&" in text:
        text = _ENTITY_PATTERN.sub(_decode_entity, text)
    if "<" in text:
        text = _TAG_PATTERN.sub(
            _get_tag_replacement, _SCRIPT_OR_COMMENT_PATTERN.sub(" ", _CHAPTER_TITLE_PATTERN.sub("", text))
        )
    if "]" in text:
        text = _MARKDOWN_LINK_PATTERN.sub(r"\1", text)
    if "/" in text and "://" in text:
        text = _URL_PATTERN.sub("", text)
    if "www." in text:
        text = _SCHEMELESS_URL_PATTERN.sub("", text)
    if "@" in text:
        text = _EMAIL_OR_HANDLE_PATTERN.sub("", replace_redaction_gaps(text))
    return _strip_copyright_notice(text)


def replace_redaction_gaps(text: str) -> str:
    """Replace each COHA redaction (`@ @ @ ...`) with a paragraph break.

    COHA redacts 10 of every 200 words, so the words on either side of a gap are not adjacent.
    """
    return _REDACTION_GAP_PATTERN.sub("\n\n", text)


def _decode_entity(entity_match: re.Match[str]) -> str:
    is_known_entity = entity_match[1][0] == "#" or entity_match[1] in html.entities.html5
    return html.unescape(f"&{entity_match[1]}") if is_known_entity else entity_match[0]


def _get_tag_replacement(tag_match: re.Match[str]) -> str:
    closing_slash, qualified_name, attributes, self_closing_slash = tag_match.groups()
    tag_name = qualified_name.lower().rpartition(":")[2]
    if tag_name in BLOCK_TAGS:
        return "\n\n"
    if tag_name in INLINE_TAGS:
        return ""
    if closing_slash or attributes or self_closing_slash or tag_name == "br":
        return " "
    is_closed = f"</{qualified_name}>" in tag_match.string[tag_match.end() : tag_match.end() + 5000]
    return " " if is_closed else tag_match[0]


def _strip_copyright_notice(text: str) -> str:
    """Remove the publisher's copyright notice before or after an abstract."""
    notice_match = _LEADING_COPYRIGHT_PATTERN.match(text) if "©" in text[:11] else None
    if notice_match and _is_notice(notice_match[0]):
        text = text[notice_match.end() :]
    text_tail = text[-300:]
    has_copyright_marker = "©" in text_tail or "(C)" in text_tail or "(c)" in text_tail or "Copyright" in text_tail
    notice_match = _TRAILING_COPYRIGHT_PATTERN.search(text, max(len(text) - 300, 1)) if has_copyright_marker else None
    return text[: notice_match.start()] if notice_match and _is_notice(notice_match[0]) else text


def _is_notice(text: str) -> bool:
    sentences = re.split(r"(?<=[.!?])\s", text)
    return all(
        _LEGAL_TERM_PATTERN.search(sentence) or not _PROSE_WORD_PATTERN.search(sentence) for sentence in sentences
    )


def has_gutenberg_marker(text: str) -> bool:
    """Return whether `text` may contain a Project Gutenberg start or end marker."""
    return "G" in text and ("GUTENBERG" in text or "Gutenberg" in text)


def strip_gutenberg_license(text_chunks: Iterable[str]) -> Iterator[str]:
    """Keep only the text between Project Gutenberg's start and end markers.

    Args:
        text_chunks: Consecutive chunks of one book or of several concatenated books.

    Yields:
        The chunks without license text. A chunk without a marker is unchanged, or empty inside a license.
    """
    in_license = False
    for chunk in text_chunks:
        if not has_gutenberg_marker(chunk):
            yield "" if in_license else chunk
            continue
        preamble, *books = _BOOK_START_PATTERN.split(chunk)
        # No marker precedes the title page of the first book.
        is_title_page = books and len(preamble) < 30_000 and not _BOOK_END_PATTERN.search(preamble)
        for book in books if in_license or is_title_page else [preamble, *books]:
            body, *license_sections = _BOOK_END_PATTERN.split(book, maxsplit=1)
            in_license = bool(license_sections)
            yield body
