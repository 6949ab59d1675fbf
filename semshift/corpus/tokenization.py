"""Splits text into sentences and words, in any alphabet."""

import re
import unicodedata
from collections.abc import Callable

import polars as pl

from semshift.corpus.unicode_normalization import normalize_word

Tokenizer = Callable[[str], list[str]]

MAX_SENTENCE_LENGTH = 2_000
_MAX_SEGMENT_LENGTH = 16_000  # in characters, because spans store byte offsets in 16 bits
# A full stop after an initial or a short title (U.S., Mr., Mrs.) does not end a sentence.
_SENTENCE_END_PATTERN = re.compile(
    r"""([.!?…。！？؟।॥።\n](?:(?<=\n)[^\S\n]*\n|(?<=[。！？])|"""
    r"""(?<!\n)(?<!\b\w\.)(?<!\b[A-Z][a-z]\.)(?<!\bMrs\.)["'”’»)\]]*\s))"""
)
# French elisions such as l' and qu' are separate words.
_ELISION_PATTERN = r"(?:[cdjlmnstCDJLMNST]|[qQ]u|(?:[jJ]us|[lL]ors|[pP]uis|[qQ]uoi)qu)['’ʼ]"
_INITIALS_PATTERN = r"(?:\p{L}\p{M}*\.){2,}"
# Hyphens, apostrophes and similar marks join the components of a word; a point or comma does so only between digits.
_COMPONENT_PATTERN = r"(?:\p{N}+(?:[.,]\p{N}+)+|[\p{L}\p{N}])(?:\p{N}+(?:[.,]\p{N}+)+|l·l|L·L|[\p{L}\p{M}\p{N}])*"
_WORD_PATTERN = (
    rf"{_ELISION_PATTERN}|{_INITIALS_PATTERN}|"
    rf"{_COMPONENT_PATTERN}(?:[-‐‑'’ʼ_&׳״\x{{AD}}\x{{200C}}\x{{200D}}]{_COMPONENT_PATTERN})*"
)
# Gershayim typed as a quotation mark, which precedes the last letter of an acronym.
_HEBREW_ACRONYM_PATTERN = r"""[א-ת]+["”][א-ת](?:ים|ות|ית)?\b"""


def split_sentences(text: str, tokenizer: str, has_sentence_boundaries: bool = False) -> list[str]:
    """Split `text` into sentences, and subdivide those longer than `MAX_SENTENCE_LENGTH`.

    Args:
        text: The text to split.
        tokenizer: "words", or "whitespace" for one sentence on each line.
        has_sentence_boundaries: Whether sentences end at blank lines and nowhere else.
    """
    if tokenizer == "whitespace":
        sentences = text.split("\n")
    elif has_sentence_boundaries:
        sentences = [sentence.strip() for sentence in text.split("\n\n")]
    else:
        segments = _SENTENCE_END_PATTERN.split(text.replace("\r\n", "\n"))
        sentences = [*map(str.__add__, segments[::2], segments[1::2]), segments[-1]]
    if len(text) > MAX_SENTENCE_LENGTH and max(map(len, sentences)) > MAX_SENTENCE_LENGTH:
        return [segment for sentence in sentences for segment in _split_long_sentence(sentence)]
    return sentences


def _split_long_sentence(text: str) -> list[str]:
    """Split text without punctuation at line ends, or else at spaces."""
    segments = []
    for line in text.split("\n") if len(text) > MAX_SENTENCE_LENGTH else [text]:
        start = 0
        while (
            len(line) - start > MAX_SENTENCE_LENGTH
            and (split_offset := line.find(" ", start + MAX_SENTENCE_LENGTH)) > 0
        ):
            segments.append(line[start:split_offset])
            start = split_offset
        segments.append(line[start:])
    return [
        segment[offset : offset + _MAX_SEGMENT_LENGTH]
        for segment in segments
        for offset in range(0, len(segment), _MAX_SEGMENT_LENGTH)
    ]


def split_words(sentences: pl.Series, tokenizer: str | Tokenizer) -> pl.Series:
    """Return a list of tokens for each sentence, in their original spelling. `normalize_token` gives the word."""
    if callable(tokenizer):
        raw_token_lists = (tokenizer(text) if text else [] for text in sentences)
        token_lists = [[word for token in tokens if (word := "_".join(token.split()))] for tokens in raw_token_lists]
        return pl.Series(token_lists, dtype=pl.List(pl.String))
    if tokenizer == "whitespace":
        return sentences.str.extract_all(r"\S+")
    # The acronym's word boundary would slow down all other text.
    has_acronyms = sentences.str.contains(r"""["”][א-ת]""").any()
    return sentences.str.extract_all(f"{_HEBREW_ACRONYM_PATTERN}|{_WORD_PATTERN}" if has_acronyms else _WORD_PATTERN)


def classify_letter_case(token: str) -> int:
    """Return the case code of `token`, as defined in `Corpus.token_cases`."""
    if token.islower():
        return 0
    if token == token.lower():
        return 3
    if token[0].isupper() and token[1:].islower():
        return 1
    components = token.split("-")
    return (
        2 if any(component[1:] != component[1:].lower() for component in components) else 1 if token[0].isupper() else 0
    )


def normalize_token(token: str, tokenizer: str | Tokenizer) -> str:
    """Return the word for `token`: its folded form with the "words" tokenizer, and otherwise its NFC form."""
    return normalize_word(token) if tokenizer == "words" else unicodedata.normalize("NFC", token)
