"""Read access to a run directory: the ranking, the vectors and the inputs of the evidence."""

import difflib
from bisect import bisect_right
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from semshift.analysis.period_spans import RANGE_SEPARATOR, format_period_spans
from semshift.analysis.sense_source import SenseSource
from semshift.config import Settings, validate_config
from semshift.corpus.index import DatedCorpus
from semshift.corpus.query import describe_absence
from semshift.corpus.readers.dates import parse_date_interpretations
from semshift.corpus.search import SearchMatches, resolve_term, search_corpus
from semshift.corpus.tokenization import normalize_token
from semshift.embeddings.trajectories import Trajectories
from semshift.errors import SemshiftError, require
from semshift.runtime.progress import log_info
from semshift.runtime.resources import limit_blas_threads
from semshift.scoring.material import Material
from semshift.senses.change import estimate_sense_change
from semshift.senses.edit_log import EditLog, replay_edits
from semshift.senses.reading import TermSenses
from semshift.storage.artifacts import read_arrays, read_json, read_parquet
from semshift.storage.atomic import copy_directory
from semshift.storage.cache import OptionalCache
from semshift.storage.earlier_verification import (
    apply_earlier_reranking,
    has_earlier_verification,
    has_started_verification,
)
from semshift.storage.integrity import describe_damage, find_damaged_files
from semshift.storage.run_directory import (
    CHANGE_ARRAYS_FILE,
    INPUT_METADATA_FILE,
    JOINED_COLUMNS_FILE,
    METRICS_FILE,
    SETTINGS_FILE,
    VERIFIED_RANKING_FILE,
)
from semshift.storage.run_formats import open_run_store
from semshift.uses.sampling import Uses, build_uses_from_matches, sample_occurrences


def open_material(
    settings: Settings, stage_directories: dict[str, Path], changed_words: list[str], run_directory: Path | None = None
) -> Material:
    """Create the lazily loaded inputs of the scorers.

    Args:
        settings: The run's settings.
        stage_directories: The directory of `embeddings` and, for text input, those of `corpus` and `terms`.
        changed_words: The words that the input labels as changed.
        run_directory: The run directory, if there is one, which holds joined columns and stored embeddings.
    """
    return Material(
        stage_directories,
        settings.score,
        settings.encoder,
        settings.stores_aligned_vectors,
        changed_words,
        settings.data.control,
        run_directory,
        OptionalCache(settings.cache_dir),
        settings.trainer.accelerator == "cpu",
        settings.data.unit,
    )


def _index_corpus(directory: Path, token_pattern: str) -> str:
    """Defer the import, which loads Numba and which most runs never need."""
    from semshift.corpus.reindexing import index_corpus

    return index_corpus(directory, token_pattern)


class RunResults:
    """The stored results of a run, loaded on demand.

    Periods are identified by their labels.

    Args:
        directory: The run directory.

    Attributes:
        directory: The absolute path of the run directory.
        store: Verified access to the run's files.
        settings: The run's validated settings.
        get_uses: A cached function that returns a term's counted occurrences.
        get_term_senses: A cached function that returns a term's senses.
        get_unedited_senses: A cached function that returns them without the edits, and without `change`.
        edit_count: The number of times that senses were edited through this object, for use in cache keys.
    """

    def __init__(self, directory: str | Path) -> None:
        self.directory = Path(directory).expanduser().resolve()
        self.store = open_run_store(self.directory)
        try:
            self.settings = validate_config(Settings, self.store.settings)
        except SemshiftError as error:
            raise SemshiftError(f"{self.directory / SETTINGS_FILE}: {error}") from None
        self.store.warn_if_unverifiable()
        # One page view makes several queries about the same term, so these are cached.
        self._search_cached = lru_cache(256)(lambda term: search_corpus(self.material.corpus, term))
        self.get_uses = lru_cache(4)(self._build_counted_uses)
        self.get_term_senses = lru_cache(4)(self._load_term_senses)
        self.get_unedited_senses = lru_cache(4)(self._load_unedited_senses)
        self.edit_count = 0

    def _verify_joined_columns(self) -> None:
        """Raise an error if the file of joined columns is corrupt, and log a message if it is missing.

        `semshift train` cannot restore this file, so the run must remain usable after it is deleted.
        """
        if damaged_paths := find_damaged_files([self.directory / JOINED_COLUMNS_FILE]):
            require(
                not damaged_paths[0].exists(), f"{describe_damage(damaged_paths)}. Delete it, and join the table again."
            )
            log_info(f"{describe_damage(damaged_paths)}, so the joined columns are absent. Join the table again.")

    @cached_property
    def ranking(self) -> pl.DataFrame:
        """Return the ranked terms, most changed first.

        Returns:
            A table with the columns of `ranking.csv`: `rank`, `word`, `score`, `error`, `count`, `change_period`,
            `p_value`, `q_value`, `kind`, `new_share`, `new_share_low`, `new_share_high`, `first_seen`,
            `change_earliest`, `change_latest`, `rank_best`, `rank_worst` and `confounded_by`. Verification adds
            `earlier_share`, `share_change_low`, `share_change_high`,
            `screening_score`, `sense_change`, `uses_read` and `first_rank`. A value that the input or
            the scorer cannot provide is null.
        """
        if has_earlier_verification(self.store) and self.sense_source.stored:  # Loading them validates them.
            return apply_earlier_reranking(self.store, self.first_ranking)
        if (self.directory / VERIFIED_RANKING_FILE).exists() or (
            has_started_verification(self.directory) and self.settings.stores_sense_table
        ):
            _ = self.first_ranking  # An unfinished screening is reported first.
            return read_parquet(self.store.get_verified_path(VERIFIED_RANKING_FILE))
        return self.first_ranking

    @cached_property
    def first_ranking(self) -> pl.DataFrame:
        """Return the screening's ranking, before verification.

        Returns:
            A table with the columns of `ranking`, except those that verification adds.
        """
        return self.store.read_table("ranking")

    @cached_property
    def unranked(self) -> pl.DataFrame:
        """Return the terms that are not ranked.

        Returns:
            A table with the columns `word`, `reason`, `count`, `appears` (the period in which the term comes into use)
            and `vanishes` (the first period after it goes out of use).
        """
        return self.store.read_table("unranked")

    @cached_property
    def score_factors(self) -> pl.DataFrame:
        """Return the factors whose product is each ranked term's score.

        Returns:
            A table with `word` and one column for each factor that the scorer reports. It is empty for a run that did
            not store its factors.
        """
        return self.store.read_table("factors")

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """Return the contents of `metrics.json`.

        Returns:
            The run's counts and losses, with `periods` (the size of each period), `history` (the training curves) and
            `notes` (the messages shown during the run).
        """
        return read_json(self.store.get_verified_path(METRICS_FILE))

    @cached_property
    def change_arrays(self) -> dict[str, np.ndarray]:
        """Return the scorer's arrays, indexed by the rows of `trajectories`.

        Returns:
            Arrays by name, including `curves`, shape (word_count, period_count), and `segments`, shape (word_count, 2).
            A segment is the half-open range of the period indices of the new use, and is (0, 0) for an unranked word.
        """
        return read_arrays(self.store.get_verified_path(CHANGE_ARRAYS_FILE))

    @cached_property
    def input_metadata(self) -> dict[str, Any]:
        """Return what was recorded when the input was read.

        Returns:
            A dict with `notes` (the reader's messages) and `changed_words` (the words that the input labels as
            changed).
        """
        return read_json(self.store.get_verified_path(INPUT_METADATA_FILE))

    @cached_property
    def material(self) -> Material:
        """Open the inputs of the scorers, after verifying their checksums.

        Returns:
            The run's corpus, trajectories, permutation design and encoder, each loaded on first use.
        """
        stage_directories = {"embeddings": self.store.get_verified_path("embeddings")}
        if self.settings.data.is_text:
            stage_directories["corpus"] = self.store.get_corpus_directory(_index_corpus)
            if self.settings.terms.enabled:
                stage_directories["terms"] = self.store.get_verified_path("terms")
        self._verify_joined_columns()
        return open_material(self.settings, stage_directories, self.input_metadata["changed_words"], self.directory)

    @property
    def trajectories(self) -> Trajectories:
        """Return the word vectors of every period, without further alignment.

        Returns:
            Trajectories with `vectors`, shape (word_count, period_count, dim), and `mask`, which is True where a word
            has a vector.
        """
        return self.material.trajectories

    @property
    def aligned_trajectories(self) -> Trajectories:
        """Return the word vectors in a space that all periods share.

        Returns:
            Trajectories with the same words and periods as `trajectories`.
        """
        return self.material.aligned

    @property
    def periods(self) -> list[str]:
        """Return the labels of the periods.

        Returns:
            One label for each period, in order.
        """
        return self.trajectories.periods

    @property
    def corpus(self) -> DatedCorpus | None:
        """Return the run's tokenised text.

        Returns:
            The corpus, or None if the input was vector files.
        """
        return self.material.corpus if self.material.has_text else None

    @cached_property
    def is_dated(self) -> bool:
        """Check whether the periods are dates.

        Returns:
            False if the periods are named groups.
        """
        return not self.settings.data.groups and all(any(parse_date_interpretations(label)) for label in self.periods)

    @cached_property
    def period_spans(self) -> list[str]:
        """Format the date range of each period.

        Returns:
            One range for each period, such as 1990–1999. These are the labels themselves for named groups, vector input
            and periods shorter than a year.
        """
        data_settings = self.settings.data
        if not (self.is_dated and self.corpus) or isinstance(data_settings.period, str):
            return self.periods
        return format_period_spans(
            self.corpus, None if data_settings.boundaries or data_settings.equal_periods else data_settings.period
        )

    def format_period_range(self, first_period: str, last_period: str) -> str:
        """Format the date range of consecutive periods.

        Args:
            first_period: The label of the first period.
            last_period: The label of the last period, inclusive.

        Returns:
            A range such as 1990–2009, or a comma-separated list if the periods are named groups.
        """
        spans = self.period_spans[self.periods.index(first_period) : self.periods.index(last_period) + 1]
        if len(spans) == 1 or not self.is_dated:
            return ", ".join(spans)
        return f"{spans[0].partition(RANGE_SEPARATOR)[0]}{RANGE_SEPARATOR}{spans[-1].rpartition(RANGE_SEPARATOR)[2]}"

    def normalize_term(self, word: str) -> str:
        """Convert a word or phrase to the run's spelling.

        Args:
            word: The word or phrase as the user typed it.

        Returns:
            `word` itself if the run has that spelling, and otherwise the tokeniser's normalised form.
        """
        if self.corpus:
            return resolve_term(self.corpus, word)
        spellings = (
            word,
            normalize_token(word, "whitespace"),
            " ".join(normalize_token(token, "words") for token in word.split()),
        )
        return next((spelling for spelling in spellings if spelling in self.trajectories.index), spellings[-1])

    def find_matches(self, term: str) -> SearchMatches:
        """Find every occurrence of a term in the corpus.

        Args:
            term: A word, a phrase or a search pattern.

        Returns:
            The positions and lengths of the matches, and which of them are counted.

        Raises:
            SemshiftError: If there is no match. The message suggests similar spellings.
        """
        matches = self._search_cached(term)
        if not len(matches.positions):
            raise self._create_unknown_term_error(term, describe_absence(self.material.corpus, term))
        return matches

    def _build_counted_uses(self, term: str) -> Uses:
        """Return the matches of `term` that are counted, which excludes duplicates and names."""
        matches = self.find_matches(term)
        return build_uses_from_matches(self.material.design, matches, matches.is_counted)

    def has_uses(self, term: str) -> bool:
        """Return whether a search for `term` finds counted occurrences under that spelling."""
        matches = self._search_cached(term)
        return matches.term == term and bool(matches.is_counted.any())

    def get_population(self, term: str) -> Uses:
        """Return a term's occurrences outside duplicates and names. Raise `SemshiftError` if there are none."""
        population = self.get_uses(term)
        require(len(population), f"{term!r} occurs only in duplicates or as a name, so it has no senses.")
        return population

    def get_screening_segment(self, term: str) -> np.ndarray | None:
        """Return the half-open range of the periods of a term's new contexts, or None if the term is not ranked."""
        row_index = self.trajectories.index.get(self.normalize_term(term))
        segment = None if row_index is None or not self._is_ranked else self.change_arrays["segments"][row_index]
        return segment if segment is not None and segment.any() else None

    @property
    def _is_ranked(self) -> bool:
        return "change_arrays" in vars(self) or any(map(self.store.was_written, (CHANGE_ARRAYS_FILE, METRICS_FILE)))

    def get_lexical_kind(self, term: str) -> str | None:
        """Return `name`, `phrase` or `form` if a ranked term is one regardless of its contexts."""
        corpus = self.material.corpus
        return corpus.term_kinds.get(term) or ("form" if term in self._function_words else None)

    @cached_property
    def _function_words(self) -> set[str]:
        return set(self.first_ranking.filter(kind="form")["word"])

    @cached_property
    def sense_source(self) -> SenseSource:
        """Return the provider of the run's sense tables."""
        return SenseSource(self.store, self.material, self.settings)

    def _load_unedited_senses(self, query: str) -> TermSenses:
        term, population = self.find_matches(query).term, self.get_population(query)
        with limit_blas_threads():
            table, embed = self.sense_source.load_table(term, population, self.get_screening_segment(term))
        return TermSenses(self.material, term, population, table, None, embed, self.settings.senses)

    def _load_term_senses(self, query: str) -> TermSenses:
        senses = self.get_unedited_senses(query)
        segment = self.get_screening_segment(senses.term)
        with limit_blas_threads():
            table = replay_edits(senses, EditLog(self.directory).read_edits(senses))
            change = estimate_sense_change(self.material, table, segment, senses.settings, self.settings.seed)
        return replace(senses, table=table, change=change)

    def clear_sense_caches(self) -> None:
        """Discard the cached results that depend on the edits of senses."""
        self.get_term_senses.cache_clear()
        self.edit_count += 1

    def encode_contexts(self, term: str) -> tuple[Uses, np.ndarray]:
        """Return up to `senses.counted_uses` occurrences of a term, and their embeddings by the screening's encoder."""
        uses = sample_occurrences(self.get_population(term), self.settings.senses.counted_uses)
        return uses, self.material.encoder.encode(uses)

    def _create_unknown_term_error(self, word: str, reason: str) -> SemshiftError:
        similar_words = difflib.get_close_matches(self.normalize_term(word), self.trajectories.words, 5, 0.7)
        return SemshiftError(
            f"{word!r} {reason}." + (f" Near spellings: {', '.join(similar_words)}." if similar_words else "")
        )

    def get_period_index(self, period: str | int) -> int:
        """Look up the index of a period.

        Args:
            period: A period's label or, if the periods are ranges of years, any year within one.

        Returns:
            The index into `periods`.

        Raises:
            SemshiftError: If no period matches.
        """
        label, data_settings = str(period), self.settings.data
        if label in self.periods:
            return self.periods.index(label)
        years = [int(year_text) for year_text in (label, *self.periods) if year_text.removeprefix("-").isdigit()]
        if data_settings.is_text and isinstance(data_settings.period, int) and len(years) > len(self.periods):
            period_index = bisect_right(years[1:], years[0]) - 1
            if period_index >= 0 and (
                data_settings.boundaries
                or data_settings.equal_periods
                or years[0] - years[period_index + 1] < data_settings.period
            ):
                return period_index
        raise SemshiftError(f"There is no period {label}. The periods are {', '.join(self.periods)}.")

    def get_row_index(self, word: str) -> int:
        """Look up a word's row in `trajectories`.

        Args:
            word: A word or phrase, which is normalised first.

        Returns:
            The row index.

        Raises:
            SemshiftError: If the word has no vectors. The message gives the reason and suggests similar spellings.
        """
        if (spelling := self.normalize_term(word)) in self.trajectories.index:
            return self.trajectories.index[spelling]
        if not self.corpus:
            raise self._create_unknown_term_error(word, "is absent from the vector files")
        use_count = len(self.find_matches(word).positions)
        raise self._create_unknown_term_error(
            word,
            f"has no vectors: with {use_count:,} use{'s' * (use_count > 1)}, it is too rare or not a separate term",
        )

    def save(self, folder: str | Path) -> None:
        """Copy the run to a new directory, which `semshift.load` can open.

        Args:
            folder: The path of the directory to create.
        """
        copy_directory(self.directory, Path(folder).expanduser())
