"""Embeds text that is not in the corpus: example sentences and definitions."""

import re

import numpy as np

from semshift.corpus.query import tokenize_query
from semshift.embeddings.trajectories import unit
from semshift.errors import SemshiftError
from semshift.uses.comparable_passages import Passage
from semshift.uses.compass import CompassEncoder
from semshift.uses.encoder import Encoder
from semshift.uses.neighbours import sum_neighbour_rows
from semshift.uses.transformer.encoder import TransformerEncoder

TARGET_MARKER = "**"
_MARKED_TEXT_PATTERN = re.compile(r"(.*?)\*\*([^*]*[^*\s][^*]*)\*\*(.*)", re.DOTALL)
_MAX_CONTEXT_LENGTH = 300  # characters on each side


def parse_marked_text(text: str) -> Passage | None:
    """Split `text` at its first target that `**` encloses. Return None if it has none."""
    match = _MARKED_TEXT_PATTERN.fullmatch(text)
    return (match[1], match[2], match[3].replace(TARGET_MARKER, "")) if match else None


def shorten_passage(passage: Passage) -> Passage:
    """Return `passage` on one line, with each context truncated at a word boundary."""
    left, target, right = (re.sub(r"\s+", " ", part) for part in passage)
    left = left[-_MAX_CONTEXT_LENGTH:].split(" ", 1)[-1] if len(left) > _MAX_CONTEXT_LENGTH else left
    right = right[:_MAX_CONTEXT_LENGTH].rsplit(" ", 1)[0] if len(right) > _MAX_CONTEXT_LENGTH else right
    return left.lstrip(), target, right.rstrip()


def format_marked_text(passage: Passage) -> str:
    """Return the shortened `passage` in the form that `parse_marked_text` reads."""
    return TARGET_MARKER.join(part.replace("*", "∗") for part in shorten_passage(passage))


def format_definition_passage(word: str, definition: str) -> Passage:
    """Return a definition as a use of `word`, in the form on which the sense encoder is trained."""
    return "", word, f": {definition}"


def embed_passages(encoder: Encoder, passages: list[Passage]) -> np.ndarray:
    """Embed `passages` in the space of `encoder.encode`. Raise `SemshiftError` for a user's encoder."""
    if isinstance(encoder, TransformerEncoder):
        return encoder.analyze_passages(passages).embeddings
    if not isinstance(encoder, CompassEncoder):
        raise SemshiftError(f"{type(encoder).__name__} encodes only the corpus, so it cannot read example sentences.")
    corpus, window = encoder.corpus, encoder.settings.window
    neighbour_ids = np.full((len(passages), 2, window), -1, np.int32)
    for index, (left, _, right) in enumerate(passages):
        for side, words in enumerate((tokenize_query(corpus, left)[::-1], tokenize_query(corpus, right))):
            for offset, word in enumerate(words[:window]):
                if (surface_id := corpus.surface_corpus.word_ids.get(word)) is not None:
                    neighbour_ids[index, side, offset] = corpus.unigram_term_ids[surface_id]
    return unit(sum_neighbour_rows(encoder.basis, neighbour_ids, encoder.position_weights, encoder.basis_block_indices))
