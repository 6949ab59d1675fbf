"""Extraction of an occurrence together with the surrounding sentences of its document."""

from dataclasses import dataclass

import numpy as np

from semshift.corpus.index import Corpus


@dataclass
class Excerpt:
    """An occurrence in the context of its document.

    Attributes:
        document: The document's ID.
        date: The document's date.
        columns: The names and values of the document's non-empty metadata columns.
        before: The sentences that precede the occurrence's sentence.
        left: The part of that sentence before the occurrence.
        match: The occurrence.
        right: The part of that sentence after the occurrence.
        after: The sentences that follow the occurrence's sentence.
        has_earlier: Whether the document has sentences before the excerpt.
        has_later: Whether the document has sentences after the excerpt.
    """

    document: str
    date: str
    columns: list[tuple[str, str]]
    before: str
    left: str
    match: str
    right: str
    after: str
    has_earlier: bool
    has_later: bool


def extract_excerpt(corpus: Corpus, position: int, token_count: int, context_sentence_count: int) -> Excerpt:
    """Extract an occurrence and its context from the corpus.

    Args:
        corpus: The corpus to read from.
        position: The corpus position of the occurrence's first token.
        token_count: The length of the occurrence in tokens.
        context_sentence_count: The maximum number of sentences on each side, within the same document.
    """
    sentence_index = int(corpus.get_sentence_indices(np.array(position)))
    document_index = int(corpus.sentence_documents[sentence_index])
    document_start, document_end = corpus.document_starts[document_index : document_index + 2].tolist()
    excerpt_start, excerpt_end = (
        max(document_start, sentence_index - context_sentence_count),
        min(document_end, sentence_index + 1 + context_sentence_count),
    )
    left, match, right = corpus.around(position, token_count)
    document_id, date, _ = corpus.documents.row(document_index)
    metadata = corpus.document_metadata.row(document_index, named=True) if corpus.document_metadata.width else {}
    return Excerpt(
        document=document_id,
        date=date,
        columns=[(column, value) for column, value in metadata.items() if value],
        before="".join(corpus.get_sentence(index) + " " for index in range(excerpt_start, sentence_index)),
        left=left,
        match=match,
        right=right,
        after="".join(" " + corpus.get_sentence(index) for index in range(sentence_index + 1, excerpt_end)),
        has_earlier=excerpt_start > document_start,
        has_later=excerpt_end < document_end,
    )
