"""The partition of a term's matches that makes its counts add up."""

import numpy as np

from semshift.analysis.results import RunResults
from semshift.corpus.index import MASKED_TOKEN_ID
from semshift.corpus.search import find_covering_terms

# The first two classes are the term's population. `standalone` is the ranking's `count`.
MATCH_CLASSES = "standalone", "in_phrases", "names", "duplicates"


def classify_matches(run: RunResults, term: str) -> np.ndarray:
    """Return an index into `MATCH_CLASSES` for each match. A query that is not a term has no `in_phrases`."""
    corpus, matches = run.material.corpus, run.find_matches(term)
    classes = np.zeros(len(matches.positions), np.int8)
    if matches.term in corpus.word_ids and corpus.provided_uses is None:
        is_standalone = find_covering_terms(corpus, matches.positions, matches.lengths) == corpus.word_ids[matches.term]
        classes[~is_standalone] = MATCH_CLASSES.index("in_phrases")
    is_duplicate = (
        corpus.tokens[corpus.sentence_starts[matches.sentence_indices[~matches.is_counted]]] == MASKED_TOKEN_ID
    )
    classes[~matches.is_counted] = np.where(is_duplicate, *map(MATCH_CLASSES.index, ("duplicates", "names")))
    return classes


def count_match_classes(run: RunResults, term: str) -> dict[str, int]:
    """Count the matches of `term` in each of `MATCH_CLASSES`."""
    counts = np.bincount(classify_matches(run, term), minlength=len(MATCH_CLASSES))
    return dict(zip(MATCH_CLASSES, counts.tolist(), strict=True))
