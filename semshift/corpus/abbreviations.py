"""Learns from the corpus which full stops do not end a sentence, as in "hon. Friend" and "Taf. 3"."""

import re

import polars as pl

from semshift.corpus.tokenization import MAX_SENTENCE_LENGTH

_MAX_LETTERS = 6  # in an abbreviation
_INITIAL_BATCH_COUNT, _LEARNING_INTERVAL = 4, 8  # which batches are used for learning
_LARGE_SAMPLE_SIZE = 200  # above this segment count, a few words resemble abbreviations by chance
_WORD_START_PATTERN = r"""(?:^|[\s(\["“„«])"""


class AbbreviationDetector:
    """A detector of abbreviations that learns from the batches that it processes.

    Only capitals indicate where a sentence starts, so text without capitals keeps all its sentence boundaries.
    """

    def __init__(self) -> None:
        self._abbreviations: set[str] = set()
        self._titles: set[str] = set()  # continue the sentence even before a capital, unlike "etc."
        self._batch_count = 0

    def merge_false_splits(self, segments: pl.Series) -> pl.Series:
        """Merge the segments that were split after an abbreviation.

        Args:
            segments: The text, split at every sentence-final punctuation mark.

        Returns:
            A series of the same length. A merged segment is empty, and its text is prepended to the next segment.
        """
        table = pl.DataFrame({"text": segments, "next_text": segments.shift(-1)}).with_row_index("index")
        if self._batch_count < _INITIAL_BATCH_COUNT or self._batch_count % _LEARNING_INTERVAL == 0:
            self._learn_abbreviations(_annotate_boundaries(table))
        self._batch_count += 1
        if not self._abbreviations:
            return segments

        abbreviation_pattern = "|".join(self._abbreviations)
        boundaries = _annotate_boundaries(
            table.filter(pl.col("text").str.contains(rf"{_WORD_START_PATTERN}(?:{abbreviation_pattern})\.\s$"))
        )
        is_false_split = pl.col("next").is_not_null() & (pl.col("word").is_in(self._titles) | pl.col("is_continuation"))
        replacements: dict[int, str] = {}
        for index, text, next_text in boundaries.filter(is_false_split)["index", "text", "next_text"].rows():
            merged_text = replacements.get(index, text) + next_text
            if len(merged_text) <= MAX_SENTENCE_LENGTH:
                replacements[index], replacements[index + 1] = "", merged_text
        return segments.scatter(list(replacements), list(replacements.values())) if replacements else segments

    def _learn_abbreviations(self, boundaries: pl.DataFrame) -> None:
        use_count = pl.col("uses")
        word_statistics = _compute_word_statistics(boundaries).with_columns(is_title=4 * pl.col("ends") <= use_count)
        # The longer the word, the less likely it is to be an abbreviation.
        min_continuations = 2 ** (pl.col("word").str.len_chars() - 2).clip(1) + 2 * (
            len(boundaries) > _LARGE_SAMPLE_SIZE
        )
        candidates = word_statistics.filter(
            pl.col("continuation_count") >= min_continuations,
            pl.col("is_title") | (8 * pl.col("uncapitalized_count") >= use_count),
        )
        for word, is_title in candidates["word", "is_title"].rows():
            if word in self._abbreviations or _is_usually_dotted(word, boundaries["text"]):
                self._abbreviations.add(word)
                (self._titles.add if is_title else self._titles.discard)(word)


def _annotate_boundaries(segments: pl.DataFrame) -> pl.DataFrame:
    """Add the short `word` before each full stop, the `next` word of the paragraph, and `is_continuation`."""
    text, first_word = pl.col("text"), pl.col("next_text").str.head(20).str.extract(r"^[^\S\n]*(\S+)")
    boundaries = segments.with_columns(
        word=text.str.tail(_MAX_LETTERS + 3).str.extract(rf"{_WORD_START_PATTERN}(\p{{L}}{{2,{_MAX_LETTERS}}})\.\s?$"),
        next=pl.when(~text.str.ends_with(".")).then(first_word),
        is_informative=text.str.contains(r"\p{Lu}") & ~text.str.ends_with("\n"),
    )
    return boundaries.with_columns(
        is_continuation=pl.col("is_informative") & pl.col("next").str.contains(r"^[(\[]?[\p{Ll}\d]")
    )


def _compute_word_statistics(boundaries: pl.DataFrame) -> pl.DataFrame:
    """Count each word's `uses` before a full stop, the probable sentence `ends`, and the continuations."""
    word, next_word, use_count = pl.col("word"), pl.col("next"), pl.col("uses")
    # A new sentence certainly starts after a long word, a question or a paragraph.
    unambiguous_starts = boundaries.filter(word.is_null() | next_word.is_null())["next_text"]
    first_words = (
        pl.concat([boundaries["text"].head(1), unambiguous_starts])
        .str.strip_chars_start()
        .str.head(20)
        .str.extract(r"^(\S+)")
    )
    start_counts = (
        first_words.filter(first_words.str.contains(r"^\W*\p{Lu}")).alias("next").value_counts(name="start_count")
    )

    groups = boundaries.filter(word.is_not_null()).group_by("word", next=pl.when("is_informative").then(next_word))
    pair_counts = groups.agg(uses=pl.len(), uncapitalized_count=pl.sum("is_continuation")).join(
        start_counts, on="next", how="left"
    )
    # "Member" occasionally starts a sentence, but far less often than it follows "hon.".
    end_count = (
        pl.when(next_word.is_null())
        .then(use_count)
        .otherwise(pl.min_horizontal(use_count, pl.col("start_count").fill_null(0)))
    )
    # Each continuation counts once, plus once for each occurrence that starts without a capital.
    continuation_count = (end_count < use_count).sum() + pl.sum("uncapitalized_count")
    return pair_counts.group_by("word").agg(
        use_count.sum(), pl.sum("uncapitalized_count"), ends=end_count.sum(), continuation_count=continuation_count
    )


def _is_usually_dotted(word: str, segments: pl.Series) -> bool:
    text = segments.filter(segments.str.contains(word, literal=True)).str.join(" ").item()
    suffixes = re.findall(rf"{word}\b(?<!\w{word})(\.?)", text)
    return 3 * suffixes.count(".") >= 2 * len(suffixes)
