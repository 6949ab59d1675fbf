"""Rejoining of words hyphenated at line ends. The corpus vocabulary distinguishes govern-/ment from well-/known."""

import re
from collections import Counter
from itertools import islice, pairwise

_LINE_END_HYPHEN_PATTERN = re.compile(r"-(?<=[^\W\d_].)[ \t]*\r?\n[ \t]*(?=[^\W\d_])")
_HYPHEN_VARIANT_PATTERN = re.compile(r"[‐⸗](?=[ \t]*\r?\n)")
# These characters only ever mark hyphenation, and often remain after the line break has been removed.
_SOFT_HYPHEN_PATTERN = re.compile(r"[¬\xad](?<=[^\s\d].)(?:[ \t]*\r?\n[ \t]*| ?)(?=[^\W\d_])")
_LETTERS_PATTERN = re.compile(r"[^\W\d_]+")
_MAX_WORD_LENGTH = 40
# Applies separately before and after the first hyphenated line end.
MAX_TRAINING_CHARACTERS = 5_000_000


class Dehyphenator:
    """A stateful dehyphenator that builds a vocabulary from the first texts.

    The vocabulary is built lazily, when the first hyphenated line end occurs.
    """

    def __init__(self) -> None:
        self._pending_texts: list[str] = []
        self._pending_length = self._training_length = 0
        self._token_counts: Counter[str] = Counter()
        self._vocabulary: set[str] = set()

    def dehyphenate_text(self, text: str) -> str:
        """Return `text` with hyphenated line ends rejoined, and use it as training text up to the limit."""
        if "¬" in text or "\xad" in text:
            text = _SOFT_HYPHEN_PATTERN.sub("", text)
        if "⸗" in text or "‐" in text:
            text = _HYPHEN_VARIANT_PATTERN.sub("-", text)
        segments = _LINE_END_HYPHEN_PATTERN.split(text) if "\n" in text else [text]
        if len(segments) == 1:
            if self._pending_length < MAX_TRAINING_CHARACTERS:
                self._pending_texts.append(text)
                self._pending_length += len(text)
            return text
        if self._training_length < MAX_TRAINING_CHARACTERS:
            self._update_vocabulary(" ".join([*self._pending_texts, "\0".join(segments)]))
            self._pending_texts.clear()
            self._training_length += len(text)

        join_decisions = [self._is_single_word(left_text, right_text) for left_text, right_text in pairwise(segments)]
        # In text that was never typeset, lines break only at hyphens that belong to the word.
        joins_by_default = join_decisions.count(True) >= join_decisions.count(False)
        separators = (
            "" if should_join or (should_join is None and joins_by_default) else "-\n" for should_join in join_decisions
        )
        return segments[0] + "".join(
            separator + segment for separator, segment in zip(separators, segments[1:], strict=True)
        )

    def _update_vocabulary(self, text: str) -> None:
        """Add the words of `text` to the vocabulary, except hyphenated fragments, which are joined by a NUL."""
        previous_token_count = len(self._token_counts)
        self._token_counts.update(text.lower().split())
        new_tokens = islice(reversed(self._token_counts), len(self._token_counts) - previous_token_count)
        self._vocabulary.update(_LETTERS_PATTERN.findall(" ".join(token for token in new_tokens if "\0" not in token)))

    def _is_single_word(self, left_text: str, right_text: str) -> bool | None:
        """Return whether the fragments around a hyphen form one word, or None if the corpus has no evidence."""
        prefix, suffix = (
            _get_leading_word(left_text[:-_MAX_WORD_LENGTH:-1])[::-1],
            _get_leading_word(right_text[:_MAX_WORD_LENGTH]),
        )
        # Keep the hyphen in cases such as Anglo-/Saxon and Ein-/und Ausgang.
        if (suffix[0].isupper() and not prefix.isupper()) or suffix in ("und", "oder"):
            return False
        prefix, suffix = prefix.lower(), suffix.lower()
        if self._token_counts[f"{prefix}-{suffix}"] > self._token_counts[prefix + suffix]:
            return False
        if prefix + suffix in self._vocabulary:
            return True
        return False if prefix in self._vocabulary and suffix in self._vocabulary else None


def _get_leading_word(text: str) -> str:
    match = _LETTERS_PATTERN.match(text)
    return match[0] if match else ""
