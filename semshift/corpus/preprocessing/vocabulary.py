"""Runs the preprocessing steps that convert surface words to terms, through the cache."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from semshift.corpus.index import MASKED_TOKEN_ID, NUMBER_TERM, DatedCorpus, write_inverted_index
from semshift.corpus.permutation_design import PIECES_FILENAME
from semshift.corpus.preprocessing.comparability import plan_comparability
from semshift.corpus.preprocessing.deduplication import mask_duplicates
from semshift.corpus.preprocessing.document_units import cluster_pieces, infer_document_units
from semshift.corpus.preprocessing.phrases import join_phrases, join_split_compounds
from semshift.corpus.preprocessing.proper_names import separate_proper_names
from semshift.corpus.preprocessing.settings import TermSettings
from semshift.corpus.preprocessing.spelling_normalization import merge_spelling_variants, normalize_variants
from semshift.corpus.preprocessing.vocabulary_builder import VocabularyBuilder
from semshift.runtime.progress import create_progress_bar
from semshift.storage.artifacts import FORMAT
from semshift.storage.atomic import write_json
from semshift.storage.cache import Cache, compute_digest
from semshift.storage.writers import write_array


def build_vocabulary(corpus: DatedCorpus, settings: TermSettings, cache: Cache) -> Path:
    """Build the terms of `corpus`, or reuse them, and return the cache directory that `TermCorpus` reads."""

    def build_entry(directory: Path) -> None:
        with create_progress_bar("Finding the terms"):
            _write_vocabulary(corpus, settings, directory)
            write_inverted_index(directory)

    cache_key = [
        corpus.digest,
        corpus.content_digest,
        compute_digest(corpus.periods.document_periods),
        asdict(settings),
    ]
    return cache.get_or_build_entry("terms", cache_key, build_entry)


def _write_vocabulary(corpus: DatedCorpus, settings: TermSettings, directory: Path) -> None:
    builder = VocabularyBuilder(corpus, np.empty(len(corpus.tokens), np.int32), list(corpus.words))
    plan = plan_comparability(corpus, settings.comparable)
    ignores_punctuation = "punctuation" in plan.neutralized
    builder.notes += plan.notes
    word_term_ids = normalize_variants(builder, settings)
    builder.remap_term_ids(word_term_ids, corpus.tokens)
    builder.mask_sentences((corpus.sentence_periods < 0) | plan.is_excluded[corpus.sentence_documents])
    duplicate_counts = mask_duplicates(builder, settings) if settings.copies else {}
    if settings.spellings:
        word_term_ids = merge_spelling_variants(builder, settings)[word_term_ids]
    builder.term_kinds = {term_id: kind for term_id, word in enumerate(builder.words) if (kind := _classify_form(word))}
    if ignores_punctuation:
        join_split_compounds(builder, word_term_ids)
    if settings.names and corpus.is_case_folded and "case" not in plan.neutralized and not ignores_punctuation:
        separate_proper_names(builder, settings)
    document_units = infer_document_units(builder)
    if settings.pieces and (clusters := cluster_pieces(builder, document_units, settings)) is not None:
        write_array(directory / PIECES_FILENAME, clusters)
    if settings.phrases:
        join_phrases(builder, settings, ignores_punctuation)

    # Different join orders can produce the same phrase.
    first_ids: dict[str, int] = {}
    canonical_ids = np.array([first_ids.setdefault(word, term_id) for term_id, word in enumerate(builder.words)])
    counts = np.bincount(canonical_ids, builder.count_terms().sum(1), len(canonical_ids)).astype(np.int64)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    final_ids = np.full(len(counts), MASKED_TOKEN_ID, np.int32)
    final_ids[order] = np.arange(len(order))
    builder.remap_term_ids(final_ids[canonical_ids])

    arrays = {
        "tokens": builder.tokens,
        "counts": counts[order],
        "units": document_units,
        "of_word": word_term_ids.astype(np.int32),
    }
    arrays["alone"] = np.where(final_ids == MASKED_TOKEN_ID, -1, final_ids)[canonical_ids[word_term_ids]]
    for stem, array in arrays.items():
        write_array(directory / f"{stem}.npy", array)
    words = [builder.words[term_id] for term_id in order]
    (directory / "words.txt").write_bytes("\n".join(words).encode())
    kinds = {
        builder.words[term_id]: kind
        for term_id, kind in builder.term_kinds.items()
        if counts[term_id] and kind != "word"
    }
    summary = {
        "digest": compute_digest(builder.tokens, corpus.sentence_starts, words),
        "copies": duplicate_counts,
        "notes": builder.notes,
        "neutralized": plan.neutralized,
        "shift_notes": plan.notes,
    }
    write_json(directory / "terms.json", {"format": FORMAT, **summary, "kinds": kinds, "names": builder.proper_names})


def _classify_form(word: str) -> str | None:
    """Return "number" or "form" for a quantity, a symbol or a single Latin or Greek letter, and otherwise None.

    Such tokens are labels, and have no meaning that can change.
    """
    if word == NUMBER_TERM:
        return "number"
    is_letter = len(word) == 1 and word < "\u0400"
    return "form" if is_letter or word[0].isdigit() or not any(map(str.isalpha, word)) else None
