"""Measures properties of the text in each period that can shift without any change of meaning."""

from typing import NamedTuple

import numpy as np
import polars as pl

from semshift.corpus.index import DatedCorpus, TermCorpus
from semshift.corpus.parallel import map_sentence_chunks

_MAX_SAMPLE_SENTENCES, _MAX_PERIOD_SENTENCES = 100_000, 1000
_MIN_VOCABULARY_COUNT = 5  # a rarer word is out of the vocabulary
_COMMON_TOKEN_SHARE = 1 / 3  # the most frequent words, up to this share of the tokens, identify the main language
_MIN_LANGUAGE_TOKENS = 50  # a shorter document can lack those words by chance
_MAX_FOREIGN_RATIO = 0.25  # of their usual share, in a document in another language
_OUTLIER_SHARE = 0.1  # of the periods at each extreme, which cannot establish a shift


class _Property(NamedTuple):
    """A property shifts if its high value is at least `min_value`, and `min_ratio` times its low value."""

    description: str
    number_format: str
    min_ratio: float
    min_value: float


_PROPERTIES = {
    "case": _Property("Letter case (the share of capitalized words)", ".1%", 5, 0.02),
    "punctuation": _Property("Punctuation (marks per word)", ".2f", 5, 0.02),
    "document_length": _Property("Document length (the median, in tokens)", ",.0f", 5, 0),
    "out_of_vocabulary": _Property(
        "The out-of-vocabulary rate (a sign of OCR errors or old spelling)", ".1%", 2.5, 0.02
    ),
    "other_language": _Property("The share of text in another language", ".1%", 5, 0.02),
}


def compute_diagnostics(corpus: DatedCorpus, is_foreign: np.ndarray) -> pl.DataFrame:
    """Return each period's value of each property. `is_foreign` is the result of `find_foreign_documents`."""
    period_count, token_counts = len(corpus.periods.labels), corpus.document_token_counts
    documents = pl.DataFrame(
        {"index": corpus.periods.document_periods, "tokens": token_counts, "is_foreign": is_foreign}
    )
    document_properties = documents.group_by("index").agg(
        document_length=pl.col("tokens").median(),
        other_language=(pl.col("tokens") * pl.col("is_foreign")).sum() / pl.col("tokens").sum(),
    )
    sample_size = min(_MAX_PERIOD_SENTENCES, _MAX_SAMPLE_SENTENCES // period_count)
    sentence_properties = (
        _measure_sentences(corpus, _sample_sentences(corpus, sample_size))
        .group_by("index")
        .agg(pl.exclude("tokens").sum() / pl.col("tokens").sum())
    )
    table = pl.DataFrame({"period": corpus.periods.labels}).with_row_index()
    for properties in document_properties, sentence_properties:
        table = table.join(properties.cast({"index": pl.Int64}), "index", "left", maintain_order="left")
    return table.select("period", pl.col(list(_PROPERTIES)).fill_nan(None).round_sig_figs(3))


def describe_shifts(corpus: DatedCorpus, diagnostics: pl.DataFrame) -> dict[str, str]:
    """Return a sentence for each column of `diagnostics` that differs greatly between the periods."""
    shifts = {}
    for name, (description, number_format, min_ratio, min_value) in _PROPERTIES.items():
        table = diagnostics.select("period", name, weight=np.sqrt(corpus.period_token_counts)).drop_nulls()
        quantiles = [_OUTLIER_SHARE, 1 - _OUTLIER_SHARE]
        values = table[name].to_numpy()
        low, high = np.quantile(values, quantiles, weights=table["weight"].to_numpy(), method="inverted_cdf")
        if high >= max(min_value, min_ratio * low):
            low_text, high_text = (
                f"{value:{number_format}} in {table['period'][int((values == value).argmax())]}"
                for value in (low, high)
            )
            shifts[name] = f"{description} differs between periods: {low_text}, and {high_text}."
    return shifts


def find_foreign_documents(corpus: DatedCorpus) -> np.ndarray:
    """Mark the documents that nearly lack the corpus's most frequent words, as text in another language does."""
    starts, cumulative_counts = corpus.sentence_starts, np.cumsum(corpus.word_counts)
    last_common_id = np.searchsorted(cumulative_counts, _COMMON_TOKEN_SHARE * cumulative_counts[-1])

    def count_common_words(sentences: slice) -> np.ndarray:
        offsets = starts[sentences.start : sentences.stop + 1]
        running_counts = np.append(0, np.cumsum(corpus.tokens[offsets[0] : offsets[-1]] <= last_common_id))
        return np.diff(running_counts[offsets - offsets[0]]).astype(np.int32)

    sentence_counts = np.concatenate(list(map_sentence_chunks(starts, count_common_words, corpus.tokens)))
    token_counts = corpus.document_token_counts
    common_counts = np.bincount(corpus.sentence_documents, sentence_counts, len(token_counts))
    return (token_counts >= _MIN_LANGUAGE_TOKENS) & (
        common_counts < _MAX_FOREIGN_RATIO * _COMMON_TOKEN_SHARE * token_counts
    )


def get_neutralized_properties(corpus: DatedCorpus) -> list[str]:
    """Return the properties that preprocessing has made comparable: `case`, `punctuation` or `other_language`."""
    return corpus.summary.get("neutralized", []) if isinstance(corpus, TermCorpus) else []


def ignores_sentence_boundaries(corpus: DatedCorpus) -> bool:
    """Return whether contexts cross sentence boundaries, which depend on case or punctuation that a period lacks."""
    return not {"case", "punctuation"}.isdisjoint(get_neutralized_properties(corpus))


def get_shift_notes(corpus: DatedCorpus) -> list[str]:
    """Return the notes about the properties that shift, whether or not they were made comparable."""
    return corpus.summary.get("shift_notes", []) if isinstance(corpus, TermCorpus) else []


def _sample_sentences(corpus: DatedCorpus, sample_size: int) -> np.ndarray:
    """Return about `sample_size` random sentences of each period."""
    bins = corpus.sentence_periods + 1
    priorities = np.random.default_rng(0).random(len(bins), np.float32)
    return np.flatnonzero((bins > 0) & (priorities < (sample_size / np.maximum(np.bincount(bins), 1))[bins]))


def _measure_sentences(corpus: DatedCorpus, sentences: np.ndarray) -> pl.DataFrame:
    """Return the period `index` of each of `sentences`, its number of `tokens`, and the counts for three properties."""
    starts = corpus.sentence_starts[sentences]
    lengths = corpus.sentence_starts[sentences + 1] - starts
    rows = np.repeat(np.arange(len(sentences)), lengths)
    positions = np.arange(len(rows)) + (starts - np.cumsum(lengths) + lengths)[rows]
    is_rare = corpus.word_counts[corpus.tokens[positions]] < _MIN_VOCABULARY_COUNT
    texts = pl.Series(list(map(corpus.get_sentence, sentences)), dtype=pl.String)
    return pl.DataFrame(
        {
            "index": corpus.sentence_periods[sentences],
            "tokens": lengths,
            "case": texts.str.count_matches(r"\b\p{Lu}"),
            "punctuation": texts.str.count_matches(r"\p{P}"),
            "out_of_vocabulary": np.bincount(rows, is_rare, len(sentences)),
        }
    )
