"""Merges the variants of a word into one term: numbers, hyphenation, lemmas and historical spellings."""

import math
import re
from collections import Counter, defaultdict
from itertools import permutations, starmap

import numpy as np

from semshift.corpus.index import NUMBER_TERM, DatedCorpus
from semshift.corpus.preprocessing.settings import TermSettings
from semshift.corpus.preprocessing.vocabulary_builder import VocabularyBuilder
from semshift.errors import SemshiftError

_NUMBER_PATTERN = re.compile(r"[-+]?\d[-\d.,:/]*")
_MAX_SAMPLE_SIZE = 300


def normalize_variants(builder: VocabularyBuilder, settings: TermSettings) -> np.ndarray:
    """Return the term id of each word. A term is spelled as its most frequent word, or as its lemma."""
    if settings.lemmas:
        builder.words = _lemmatize_words(builder.corpus, settings.lemmas)
    builder.words = [NUMBER_TERM if _NUMBER_PATTERN.fullmatch(word) else word for word in builder.words]
    first_ids: dict[str, int] = {}
    keys = (
        re.sub(r"(?<=\w)-(?=\w)", "", word) if settings.spellings and "-" in word else word for word in builder.words
    )
    return np.array([first_ids.setdefault(key, word_id) for word_id, key in enumerate(keys)])


def _lemmatize_words(corpus: DatedCorpus, language: str) -> list[str]:
    try:
        from simplemma import lemmatize

        lemmatize("a", language)
    except ImportError:
        raise SemshiftError(
            "terms.lemmas needs simplemma. Install it with `pip install simplemma`, or install the extra `lemmas`."
        ) from None
    except ValueError:
        raise SemshiftError(
            f"terms.lemmas={language} is not a language that simplemma supports. Try en, de or la."
        ) from None
    if not corpus.is_case_folded:
        return [lemmatize(word, language) for word in corpus.words]
    # The lemmatizer recognizes a German noun by its capital.
    has_capital = (
        2 * np.bincount(corpus.tokens[corpus.token_cases == 1], minlength=len(corpus.word_counts)) > corpus.word_counts
    )
    cased_words = (
        word.capitalize() if is_capitalized else word
        for word, is_capitalized in zip(corpus.words, has_capital, strict=True)
    )
    return [lemmatize(word, language).lower() for word in cased_words]


def has_frequency_crossover(
    old_counts: np.ndarray, new_counts: np.ndarray, min_count: int, max_minority_share: float
) -> bool:
    """Return whether, at some period boundary, the occurrences shift from mostly one form to mostly another.

    Args:
        old_counts: The count of the earlier form in each period.
        new_counts: The count of the later form in each period.
        min_count: The minimum count of each form on its side of the boundary.
        max_minority_share: The maximum proportion of the other form on each side.
    """
    old_before, new_before = np.cumsum(old_counts)[:-1], np.cumsum(new_counts)[:-1]
    old_after, new_after = old_counts.sum() - old_before, new_counts.sum() - new_before
    was_old = (old_before >= min_count) & (new_before <= max_minority_share * (old_before + new_before))
    is_new = (new_after >= min_count) & (old_after <= max_minority_share * (old_after + new_after))
    return bool((was_old & is_new).any())


def merge_spelling_variants(builder: VocabularyBuilder, settings: TermSettings) -> np.ndarray:
    """Merge older spellings into later ones, and return the new id of each term.

    A spelling rule is a change of letters that takes over in several words, each of which keeps its contexts. A single
    such pair is not evidence: "sdgs" replaced "mdgs".
    """
    counts, words, min_count = builder.count_terms(), builder.words, settings.spelling_uses
    total_counts, merged_ids = counts.sum(1), np.arange(len(words))
    mean_periods = counts @ np.arange(counts.shape[1]) / np.maximum(total_counts, 1)
    candidate_ids = [
        term_id
        for term_id in np.flatnonzero(total_counts >= 2).tolist()
        if len(words[term_id].casefold()) >= 4 and words[term_id].isalpha()
    ]

    def is_replacement(old_id: int, new_id: int) -> bool:
        required_count = min(min_count, total_counts[old_id], total_counts[new_id])
        if mean_periods[old_id] + 0.4 > mean_periods[new_id] or not has_frequency_crossover(
            counts[old_id], counts[new_id], required_count, settings.minority
        ):
            return False
        return (
            required_count < min_count or _compute_context_similarity(builder.corpus, old_id, new_id) >= settings.alike
        )

    pairs_by_edit = defaultdict(list)
    for old_id, new_id in _find_pairs_by_key(
        {
            term_id: _generate_deletions(words[term_id])
            for term_id in candidate_ids
            if total_counts[term_id] >= min_count
        }
    ):
        pairs_by_edit[_extract_edit(words[old_id], words[new_id])].append((old_id, new_id))
    variant_pairs = []
    for edit, pairs in pairs_by_edit.items():
        min_pair_count = max(settings.rule_pairs, settings.rule_share * len(pairs))
        if (
            sum(mean_periods[old_id] + 0.4 <= mean_periods[new_id] for old_id, new_id in pairs) >= min_pair_count
            and sum(starmap(is_replacement, pairs)) >= min_pair_count
        ):
            # Applying the rule to all words also finds rare words, and words that contain the edit several times.
            longer_letters, shorter_letters = sorted(edit, key=len, reverse=True)
            rule_pairs = _find_pairs_by_key(
                {term_id: {words[term_id].replace(longer_letters, shorter_letters)} for term_id in candidate_ids}
            )
            variant_pairs += [
                (old_id, new_id)
                for old_id, new_id in rule_pairs
                if _follows_rule(words[old_id], words[new_id], *edit) and is_replacement(old_id, new_id)
            ]
    # Process the latest spellings first, so that a chain of variants resolves to the last one.
    for old_id, new_id in sorted(set(variant_pairs), key=lambda pair: -mean_periods[pair[0]]):
        merged_ids[old_id] = merged_ids[new_id]
    if variant_ids := sorted(
        {old_id for old_id, _ in variant_pairs if merged_ids[old_id] != old_id},
        key=lambda term_id: (-total_counts[term_id], term_id),
    ):
        builder.remap_term_ids(merged_ids)
        examples = ", ".join(f"{words[term_id]} as {words[merged_ids[term_id]]}" for term_id in variant_ids[:3])
        builder.notes.append(f"Read {len(variant_ids):,} older spellings as the later ones, such as {examples}.")
    return merged_ids


def _find_pairs_by_key(keys_by_word: dict[int, set[str]]) -> list[tuple[int, int]]:
    """Return the pairs of word ids that share a key, in both orders."""
    groups = defaultdict(list)
    for word_id, word_keys in keys_by_word.items():
        for key in word_keys:
            groups[key].append(word_id)
    return sorted({(left_id, right_id) for group in groups.values() for left_id, right_id in permutations(group, 2)})


def _generate_deletions(word: str) -> set[str]:
    word = word.casefold()
    return {word, *(word[:index] + word[index + 1 :] for index in range(len(word)))}


def _extract_edit(old_word: str, new_word: str) -> tuple[str, str]:
    """Return the two words without their common prefix and suffix."""
    while old_word and new_word and old_word[0] == new_word[0]:
        old_word, new_word = old_word[1:], new_word[1:]
    while old_word and new_word and old_word[-1] == new_word[-1]:
        old_word, new_word = old_word[:-1], new_word[:-1]
    return old_word, new_word


def _follows_rule(old_word: str, new_word: str, old_letters: str, new_letters: str) -> bool:
    """Return whether two words differ in the direction of the rule."""
    return (
        old_word.count(old_letters) > new_word.count(old_letters)
        if len(old_letters) >= len(new_letters)
        else new_word.count(new_letters) > old_word.count(new_letters)
    )


def _compute_context_similarity(corpus: DatedCorpus, first_id: int, second_id: int) -> float:
    """Return the similarity of two words' adjacent tokens, where 1 is the similarity between halves of one word's."""
    context_counts = []
    for word_id in first_id, second_id:
        positions = corpus.get_positions(word_id, int(corpus.word_counts[word_id]) // _MAX_SAMPLE_SIZE + 1)
        for half_positions in np.array_split(positions, 2):
            left_ids, right_ids = (corpus.tokens.take(half_positions + offset, mode="clip") for offset in (-1, 1))
            context_counts.append(Counter([*left_ids.tolist(), *(-1 - right_ids).tolist()]))
    corpus.release_memory()

    def compute_overlap(first_counts: Counter[int], second_counts: Counter[int]) -> float:
        """Return the overlap of two context distributions, in which rare context words have more weight."""
        weighted_overlap = sum(
            (first_counts[context_id] * second_counts[context_id]) ** 0.5 * math.log(2 + abs(context_id))
            for context_id in first_counts.keys() & second_counts.keys()
        )
        return weighted_overlap / max((first_counts.total() * second_counts.total()) ** 0.5, 1)

    cross_overlap = (
        sum(
            compute_overlap(first_counts, second_counts)
            for first_counts in context_counts[:2]
            for second_counts in context_counts[2:]
        )
        / 4
    )
    return cross_overlap / max(compute_overlap(*context_counts[:2]) + compute_overlap(*context_counts[2:]), 1e-9) * 2
