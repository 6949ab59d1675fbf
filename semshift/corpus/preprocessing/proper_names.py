"""Separates a proper name from the ordinary word with the same spelling, by sentence-internal capitalization."""

import numpy as np

from semshift.corpus.parallel import run_period_partitions
from semshift.corpus.preprocessing.settings import TermSettings
from semshift.corpus.preprocessing.spelling_normalization import has_frequency_crossover
from semshift.corpus.preprocessing.vocabulary_builder import VocabularyBuilder
from semshift.runtime.simd import compile_inline_kernel

# The case codes that the corpus stores. The last one also marks a case that is no evidence of a name.
LOWER_CASE, TITLE_CASE, UPPER_CASE, UNINFORMATIVE_CASE = range(4)
_LINE_INITIAL_CASE = 4  # a line-initial capital, until it is known whether such capitals are informative
_NEWLINE, _SPACE, _COMMA = b"\n ,"
_MIN_LONG_WORD_LENGTH = 5  # in titles, only shorter words are in lower case


def separate_proper_names(builder: VocabularyBuilder, settings: TermSettings) -> None:
    """Add a term for each proper name, and assign the capitalized occurrences in `builder.tokens` to it."""
    corpus = builder.corpus
    informative_cases, sentence_starts, sentence_periods = (
        _compute_informative_cases(builder),
        corpus.sentence_starts,
        corpus.sentence_periods,
    )
    case_counts = np.zeros((len(corpus.periods.labels), len(builder.words), UNINFORMATIVE_CASE), np.int32)
    run_period_partitions(
        lambda partition, partition_count: _count_cases(
            builder.tokens,
            informative_cases,
            sentence_starts,
            sentence_periods,
            case_counts,
            partition,
            partition_count,
        ),
        len(case_counts),
    )
    case_counts = case_counts.swapaxes(0, 1)
    lower_counts, capital_counts = (
        case_counts[..., LOWER_CASE],
        case_counts[..., TITLE_CASE] + case_counts[..., UPPER_CASE],
    )
    lower_totals, capital_totals = lower_counts.sum(1), capital_counts.sum(1)
    is_always_capitalized = capital_totals > settings.always * (lower_totals + capital_totals)
    # If every noun is capitalized, as in German, a capital does not mark a name, but still separates noun from verb.
    capitals_mark_names = capital_totals.sum() < settings.capitalised_nouns * (lower_totals + capital_totals).sum()

    def get_capitalized_form(word_id: int) -> str:
        is_upper = case_counts[word_id, :, UPPER_CASE].sum() > case_counts[word_id, :, TITLE_CASE].sum()
        return builder.words[word_id].upper() if is_upper else builder.words[word_id].capitalize()

    name_ids, word_ids = (
        np.arange(len(builder.words), dtype=np.int32),
        {term: index for index, term in enumerate(builder.words)},
    )
    has_mixed_case = (capital_totals >= settings.name_uses) & ~is_always_capitalized
    for word_id in np.flatnonzero(has_mixed_case).tolist():
        if _is_capitalization_shift(
            lower_counts[word_id], capital_counts[word_id], corpus.period_token_counts, settings
        ):
            continue
        if (spelling := get_capitalized_form(word_id)) not in word_ids:
            builder.proper_names[builder.words[word_id]] = spelling
            name_ids[word_id] = builder.add_term(
                spelling, "name" if capitals_mark_names or spelling.isupper() else "word"
            )
    for word_id in np.flatnonzero(is_always_capitalized).tolist():
        builder.capitalized_forms[word_id] = get_capitalized_form(word_id)
        if capitals_mark_names:
            builder.term_kinds.setdefault(word_id, "name")
    surface_cases, is_mostly_name = corpus.token_cases, np.ascontiguousarray(capital_counts > lower_counts)
    builder.map_chunks(
        lambda sentence_range, _: _replace_names(
            builder.tokens,
            informative_cases,
            surface_cases,
            sentence_starts[sentence_range.start :],
            sentence_periods[sentence_range],
            name_ids,
            is_mostly_name,
        ),
        surface_cases,
    )


def _is_capitalization_shift(
    lower_counts: np.ndarray, capital_counts: np.ndarray, token_counts: np.ndarray, settings: TermSettings
) -> bool:
    """Return whether one case merely replaced the other: one rate of the word falls as the other rises."""
    for old_counts, new_counts in (lower_counts, capital_counts), (capital_counts, lower_counts):
        if has_frequency_crossover(old_counts, new_counts, settings.name_uses, settings.minority):
            is_later = new_counts > old_counts
            rate_before, rate_after = (
                old_counts[period_mask].sum() / max(token_counts[period_mask].sum(), 1)
                for period_mask in (~is_later, is_later)
            )
            new_rate = new_counts[is_later].sum() / token_counts[is_later].sum()
            return (
                rate_after < settings.minority * rate_before
                and settings.minority < new_rate / rate_before < 1 / settings.minority
            )
    return False


def _compute_informative_cases(builder: VocabularyBuilder) -> np.ndarray:
    """Return each token's case, with `UNINFORMATIVE_CASE` where a capital is no evidence of a name.

    This applies at the start of a sentence, after punctuation other than a comma, and in a title. It also applies at
    the start of a line, unless lines are merely wrapped and therefore mostly start in lower case.
    """
    corpus, informative_cases = builder.corpus, np.empty(len(builder.tokens), np.uint8)
    mapped_arrays = corpus.token_cases, corpus.token_spans, corpus.text_bytes
    start_offsets = corpus.sentence_starts, corpus.text_starts
    line_count, capitalized_line_count = np.sum(
        builder.map_chunks(
            lambda sentence_range, _: _mark_informative_cases(
                *mapped_arrays, *start_offsets, sentence_range.start, sentence_range.stop, informative_cases
            ),
            *mapped_arrays,
        ),
        0,
    )
    line_initial_case = UNINFORMATIVE_CASE if 2 * capitalized_line_count > line_count else TITLE_CASE
    builder.map_chunks(
        lambda _, token_range: np.putmask(
            informative_cases[token_range], informative_cases[token_range] == _LINE_INITIAL_CASE, line_initial_case
        )
    )
    return informative_cases


@compile_inline_kernel
def _mark_informative_cases(
    cases: np.ndarray,
    spans: np.ndarray,
    text: np.ndarray,
    sentence_starts: np.ndarray,
    text_starts: np.ndarray,
    first_sentence: int,
    end_sentence: int,
    informative_cases: np.ndarray,
) -> tuple[int, int]:
    """Fill `informative_cases`, and count the lines that start inside a sentence: all, and capitalized ones."""
    line_count = capitalized_line_count = 0
    for sentence_index in range(first_sentence, end_sentence):
        start, end, offset = (
            sentence_starts[sentence_index],
            sentence_starts[sentence_index + 1],
            text_starts[sentence_index],
        )
        line_start, capital_count, long_lowercase_count = start, 0, 0
        for position in range(start, end):
            case = informative_cases[position] = cases[position]
            capital_count += TITLE_CASE <= case <= UPPER_CASE
            long_lowercase_count += (
                case == LOWER_CASE and spans[position, 1] - spans[position, 0] >= _MIN_LONG_WORD_LENGTH
            )
            line_count += position == line_start and position > start
            if case == TITLE_CASE:
                capitalized_line_count += position == line_start and position > start
                if position == start or _has_punctuation(
                    text, offset + spans[position - 1, 1], offset + spans[position, 0]
                ):
                    informative_cases[position] = UNINFORMATIVE_CASE
                elif position == line_start:
                    informative_cases[position] = _LINE_INITIAL_CASE
            if position + 1 == end or text[offset + spans[position + 1, 0] - 1] == _NEWLINE:
                if not long_lowercase_count and 2 * capital_count > position + 1 - line_start:
                    for title_position in range(line_start, position + 1):
                        informative_cases[title_position] = UNINFORMATIVE_CASE
                line_start, capital_count, long_lowercase_count = position + 1, 0, 0
    return line_count, capitalized_line_count


@compile_inline_kernel
def _has_punctuation(text: np.ndarray, start: int, end: int) -> bool:
    """Return whether `text[start:end]` contains anything other than whitespace and commas."""
    mark_count = 0
    for offset in range(start, end):
        mark_count += text[offset] > _SPACE and text[offset] != _COMMA
    return mark_count > 0


@compile_inline_kernel
def _count_cases(
    tokens: np.ndarray,
    cases: np.ndarray,
    sentence_starts: np.ndarray,
    sentence_periods: np.ndarray,
    counts: np.ndarray,
    partition: int,
    partition_count: int,
) -> None:
    for sentence_index in range(len(sentence_periods)):
        period = sentence_periods[sentence_index]
        if period >= 0 and period % partition_count == partition:
            for position in range(sentence_starts[sentence_index], sentence_starts[sentence_index + 1]):
                if tokens[position] < counts.shape[1] and cases[position] != UNINFORMATIVE_CASE:
                    counts[period, tokens[position], cases[position]] += 1


@compile_inline_kernel
def _replace_names(
    tokens: np.ndarray,
    informative_cases: np.ndarray,
    cases: np.ndarray,
    sentence_starts: np.ndarray,
    sentence_periods: np.ndarray,
    name_ids: np.ndarray,
    is_mostly_name: np.ndarray,
) -> None:
    """Replace capitalized words with `name_ids`. An uninformative capital follows the word's majority in its period."""
    for sentence_index in range(len(sentence_periods)):
        for position in range(sentence_starts[sentence_index], sentence_starts[sentence_index + 1]):
            word_id = tokens[position]
            has_capital = (cases[position] == TITLE_CASE or cases[position] == UPPER_CASE) and word_id < len(name_ids)
            if has_capital and (
                informative_cases[position] != UNINFORMATIVE_CASE
                or is_mostly_name[word_id, sentence_periods[sentence_index]]
            ):
                tokens[position] = name_ids[word_id]
