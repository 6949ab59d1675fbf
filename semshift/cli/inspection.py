"""`semshift inspect`: prints a preview of the corpus, and then the sizes and diagnostics of its periods."""

import sys
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from semshift.corpus.index import DatedCorpus
from semshift.corpus.loading import load_corpus
from semshift.corpus.preprocessing.comparability import plan_comparability
from semshift.corpus.preview import CorpusPreview, preview_corpus
from semshift.corpus.settings import DataSettings
from semshift.corpus.unit_column import find_unit_column
from semshift.errors import require
from semshift.reporting.terminal import print_message, print_table
from semshift.storage.cache import Cache

MAX_DISPLAYED_SENTENCES, MAX_DISPLAYED_TOKENS, MAX_CONTEXT_CHARACTERS = 8, 40, 50
MAX_DISPLAYED_WORDS = 5


@dataclass
class InspectSettings:
    """The options of `semshift inspect`.

    Attributes:
        data: The input, and how to read it.
        cache_dir: The cache directory, as for `semshift train`.
    """

    data: DataSettings = field(default_factory=DataSettings)
    cache_dir: str | None = None


def inspect_corpus(data: DataSettings, cache: Cache) -> None:
    """Print how the input that `data` describes is parsed, and store the parsed corpus in `cache`."""
    require(not data.kind.is_finetuning_data, f"semshift inspect shows text and vectors, and not data={data.name}.")
    if not data.is_text:
        return _print_vectors(data, cache)
    if data.kind.has_provided_uses:
        return _print_usages(load_corpus(data, cache))
    preview = preview_corpus(data)
    _print_preview(preview)
    try:
        corpus = load_corpus(data, cache)
    except KeyboardInterrupt:
        sys.exit(130)  # There is no run to resume, so the usual message does not apply.
    print_table(pl.DataFrame(corpus.summarize_periods()), "Periods")
    plan = plan_comparability(corpus)
    print_table(plan.diagnostics, "Diagnostics")
    printed_notes = [*preview.notes, *(_format_skipped_counts(preview) if preview.is_complete else [])]
    notes = [*corpus.notes, *plan.notes]
    if column := data.unit is None and find_unit_column(corpus):
        notes.append(f"The column {column} is nested in time, so it is the default of data.unit.")
    for note in notes:
        if note not in printed_notes:
            print_message(note)


def _print_vectors(data: DataSettings, cache: Cache) -> None:
    from semshift.embeddings.io.vector_files import import_vectors, read_import_notes
    from semshift.embeddings.trajectories import Trajectories

    files, _ = data.kind.locate_files(data, cache)
    directory = import_vectors(files, data, not (data.aligned or data.kind.has_paper_split), cache)
    trajectories = Trajectories.from_directory(directory)
    word_rows = map(trajectories.get_present_rows, range(len(trajectories.periods)))
    rows = [
        (label, len(indices), ", ".join(trajectories.words[index] for index in indices[:MAX_DISPLAYED_WORDS]))
        for label, indices in zip(trajectories.periods, word_rows, strict=True)
    ]
    print_table(pl.DataFrame(rows, ["period", "words", "first words"], orient="row"), "Periods")
    print_message(
        f"{len(trajectories.words):,} words with {trajectories.vectors.shape[2]:,} dimensions, "
        f"of which {trajectories.mask.all(1).sum():,} occur in every period."
    )
    for note in read_import_notes(directory):
        print_message(note)


def _print_usages(corpus: DatedCorpus) -> None:
    assert corpus.provided_uses is not None
    sampled_uses = corpus.provided_uses[
        np.unique(np.linspace(0, len(corpus.provided_uses) - 1, MAX_DISPLAYED_SENTENCES).astype(int))
    ]
    contexts = ((word, *corpus.around(position)) for word, position in sampled_uses["word", "position"].rows())
    rows = [
        (word, left[-MAX_CONTEXT_CHARACTERS:], match, right[:MAX_CONTEXT_CHARACTERS])
        for word, left, match, right in contexts
    ]
    print_table(pl.DataFrame(rows, ["word", "left", "match", "right"], orient="row"), "Some uses")
    print_table(pl.DataFrame(corpus.summarize_periods()).select("period", uses="documents"), "Periods")
    for note in (f"{len(corpus.provided_words):,} words.", *corpus.notes):
        print_message(note)


def _print_preview(preview: CorpusPreview) -> None:
    if not preview.is_complete:
        print_message(f"From the first {len(preview.sentences):,} sentences:")
    for note in preview.notes:
        print_message(note)
    if preview.column_names:
        print_message(f"Columns: {', '.join(preview.column_names)}.")
    for note in _format_skipped_counts(preview):
        print_message(note)
    row_indices = np.unique(np.linspace(0, len(preview.sentences) - 1, MAX_DISPLAYED_SENTENCES).astype(int))
    words = pl.col("words")
    ellipsis = pl.when(words.list.len() > MAX_DISPLAYED_TOKENS).then(pl.lit(" ...")).otherwise(pl.lit(""))
    tokens = words.list.head(MAX_DISPLAYED_TOKENS).list.join(" ") + ellipsis
    print_table(preview.sentences[row_indices].select("document", "date", tokens=tokens), "Some sentences")


def _format_skipped_counts(preview: CorpusPreview) -> list[str]:
    return [f"Left out {count:,} rows or files {reason}." for reason, count in preview.skipped_counts.items()]
