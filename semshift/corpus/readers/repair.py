"""Repair of text that an earlier program escaped, or decoded with the wrong encoding."""

import re
from contextlib import suppress

_BYTES_LITERAL_PATTERN = re.compile(r"""(?m)^b(['"])(.*)\1$""")
# Before a lower-case letter, `\n` counts only after a word or a clause, unlike a LaTeX command such as `\name`.
_ESCAPE_PATTERN = re.compile(r"\\(?:n(?![a-z])|(?<=[\w.,;:!?]\\)n(?!e[gq]\b|u\b)|u[0-9a-fA-F]{4}|x[0-9a-f]{2})")
_LATEX_OR_PATH_PATTERN = re.compile(r"\\[a-z]+\{|\$\\[a-z]{2}|\b[A-Z]:\\[a-z]{2}|\\(?![nrtux])[a-z]{2}")
# A UTF-8 lead byte and continuation byte, decoded as cp1252, Latin-1 or Mac Roman.
_MOJIBAKE_PATTERN = re.compile("[Â-ð][\x80-¿€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]|‚Ä|√[^\\d\\s]")


def repair_text(text: str) -> str:
    """Decode Python bytes literals, backslash escapes and mojibake. Cheap tests guard each step."""
    is_bytes_literal = text.startswith(("b'", 'b"')) and _BYTES_LITERAL_PATTERN.match(text)
    if is_bytes_literal or ("\\" in text and _ESCAPE_PATTERN.search(text) and not _LATEX_OR_PATH_PATTERN.search(text)):
        from ftfy.fixes import decode_escapes, fix_surrogates

        with suppress(UnicodeError):  # a malformed escape
            text = fix_surrogates(decode_escapes(_BYTES_LITERAL_PATTERN.sub(r"\2", text)))
    # In other scripts than Latin, every letter is damaged, so the start of the text is enough.
    if not text.isascii() and _MOJIBAKE_PATTERN.search(text, 0, len(text) if _has_latin_mojibake_marker(text) else 100):
        from ftfy import fix_encoding

        text = "\n".join(map(fix_encoding, text.split("\n")))
    return text


def _has_latin_mojibake_marker(text: str) -> bool:
    return "Ã" in text or "Â" in text or "Å" in text or "€" in text or "\x80" in text or "‚" in text or "√" in text
