"""Normalizes equivalent characters. Marks that can distinguish words, such as accents and vowel points, are kept."""

import re
import unicodedata

import polars as pl

_EQUIVALENT_CHARACTERS = str.maketrans({"’": "'", "ʼ": "'", "\xad": None, "‐": "-", "\u0364": "\u0308", "ꝛ": "r"})
_TO_PERSIAN, _TO_ARABIC = str.maketrans("كي", "کی"), str.maketrans("کی", "كي")
_TO_HEBREW = str.maketrans("'\"”", "׳״״")
_TATWEEL, _ACUTE, _GRAVE = "\u0640", "\u0301", "\u0300"
_GREEK_LETTER_PATTERN, _HEBREW_LETTER_PATTERN = re.compile("[α-ω]"), re.compile("[א-ת]")
_SECOND_ACCENT_PATTERN = re.compile("([\u0301\u0342][^\u0301-]*)\u0301")


def normalize_word(token: str) -> str:
    """Return the canonical form of `token`, as far as it can be determined without the corpus."""
    return _fold_token(token).translate(_TO_PERSIAN)


def list_normalization_candidates(token: str) -> list[str]:
    """Return the forms that `normalize_vocabulary` may give `token`, depending on the corpus."""
    word = _fold_token(token)
    return [word, word.translate(_TO_PERSIAN), word.translate(_TO_ARABIC), _fold_token(token.replace("I", "ı"))]


def _fold_token(token: str) -> str:
    if token.isascii():
        return token.lower()
    token = unicodedata.normalize("NFKC", token)
    if "ı" in token or "İ" in token:
        token = token.replace("I", "ı")
    # Lower-casing the Turkish İ leaves a second dot.
    word = unicodedata.normalize("NFD", token).translate(_EQUIVALENT_CHARACTERS).lower().replace("i\u0307", "i")
    if _GREEK_LETTER_PATTERN.match(word):
        # The following word can change an acute accent to a grave, or add a second accent.
        word = _SECOND_ACCENT_PATTERN.sub(r"\1", word.replace(_GRAVE, _ACUTE))
    elif _HEBREW_LETTER_PATTERN.match(word):
        word = word.translate(_TO_HEBREW)
    return unicodedata.normalize("NFC", word.replace(_TATWEEL, "").replace(" ", "") or word)


def normalize_vocabulary(spellings: pl.Series, counts: pl.Series) -> list[str]:
    """Return the word for each spelling. Language-specific rules are selected by the corpus's letter frequencies.

    Args:
        spellings: The distinct tokens of the corpus.
        counts: The occurrence count of each spelling.
    """

    def count_occurrences(letter_pattern: str) -> int:
        return int(counts.filter(spellings.str.contains(letter_pattern)).sum())

    words = list(map(_fold_token, spellings))
    if 10 * count_occurrences("ı") > count_occurrences("i"):
        known_words = set(words)
        dotless_words = (_fold_token(spelling.replace("I", "ı")) for spelling in spellings)
        words = [
            turkish_word if turkish_word in known_words else word
            for word, turkish_word in zip(words, dotless_words, strict=True)
        ]
    # Pashto and Uyghur, which have ې, distinguish several forms of yeh.
    if 20 * count_occurrences("ې") >= count_occurrences("[كيکی]"):
        return words
    translation_table = _TO_PERSIAN if 20 * count_occurrences("[کیپچژگ]") > count_occurrences("[كي]") else _TO_ARABIC
    return [word.translate(translation_table) for word in words]
