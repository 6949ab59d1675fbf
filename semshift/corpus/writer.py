"""Encodes a stream of documents as integer arrays on disk, together with the original sentences."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial, reduce
from pathlib import Path

import numpy as np
import polars as pl

from semshift.corpus.abbreviations import AbbreviationDetector
from semshift.corpus.index import write_inverted_index
from semshift.corpus.readers.document_reader import Document
from semshift.corpus.segmentation import needs_segmentation, reject_tibetan, segment_tokens
from semshift.corpus.settings import MAX_WORD_TYPES
from semshift.corpus.spans import compute_approximate_spans, compute_exact_spans
from semshift.corpus.tokenization import Tokenizer, classify_letter_case, normalize_token, split_sentences, split_words
from semshift.corpus.unicode_normalization import normalize_vocabulary
from semshift.errors import require
from semshift.runtime.resources import map_in_threads
from semshift.storage.array_writer import open_array_writer
from semshift.storage.artifacts import FORMAT
from semshift.storage.atomic import write_json
from semshift.storage.cache import compute_digest, compute_file_digest
from semshift.storage.writers import write_array, write_parquet

BATCH_CHARACTER_COUNT = 2_000_000
_METADATA_BATCH_SIZE = 10_000
_PLACEHOLDER_COLUMN = "\0"  # preserves the rows that have no metadata
SentenceBatch = tuple[pl.Series, list[int], bool]  # sentences, the document of each, and whether to segment words


def compute_content_digest(directory: Path) -> str:
    """Return a digest of all quotable text and metadata. The token digest covers only the training input."""
    tables = (pl.read_parquet(directory / f"{stem}.parquet", glob=False) for stem in ("documents", "columns"))
    return compute_digest(
        compute_file_digest(directory / "text.bin"), [table.write_csv() for table in tables if table.width]
    )


def _build_metadata_table(rows: list[Mapping[str, str]]) -> pl.DataFrame:
    return pl.DataFrame(
        rows, {column_name: pl.String for row in [{_PLACEHOLDER_COLUMN: ""}, *rows] for column_name in row}
    )


class CorpusWriter:
    """A writer that tokenizes documents and stores them in the format that `Corpus` reads.

    Args:
        directory: The output directory.
        tokenizer: "words", "whitespace", or a function from a sentence to its tokens.
        source: The name of the input, for error messages.
    """

    def __init__(self, directory: Path, tokenizer: str | Tokenizer, source: object) -> None:
        self.directory, self.tokenizer, self.source = directory, tokenizer, source
        # Polars assigns ids to the spellings, and keeps the mapping for the lifetime of this series.
        self.spellings = pl.Series([], dtype=pl.Categorical(pl.Categories.random()))
        self.document_records: list[tuple[str, str, str]] = []
        self.metadata_batches: list[pl.DataFrame] = []
        self.abbreviation_detector = AbbreviationDetector()
        self.segments_words = False  # stays true after the first batch that needs it

    def write_documents(
        self, documents: Iterable[Document], skipped_counts: dict[str, int], advance_progress: Callable[[float], None]
    ) -> None:
        """Encode `documents`, and write all files of the corpus.

        Args:
            documents: The documents, which are consumed once.
            skipped_counts: The number of skipped rows or files, by reason. Read only after `documents` is exhausted.
            advance_progress: Called with the number of tokens in each batch.
        """
        temporary_path = self.directory / "spellings.bin"
        sentence_records: list[np.ndarray] = []
        with (
            temporary_path.open("wb") as spellings_file,
            (self.directory / "text.bin").open("wb") as text_file,
            open_array_writer(self.directory / "spans.npy", "<u2", 2) as spans_file,
        ):
            thread_count = 1 if callable(self.tokenizer) else None
            for spelling_ids, spans, text_bytes, batch_records in map_in_threads(
                self._tokenize_batch, self._iterate_batches(documents), thread_count
            ):
                if not sentence_records and len(spelling_ids) > 100_000:
                    self._decode_spellings(np.bincount(spelling_ids))  # Fails early on Tibetan text.
                require(
                    spelling_ids.max(initial=0) < MAX_WORD_TYPES,
                    f"{self.source} has over {MAX_WORD_TYPES:,} different words. Remove codes and noise from the text.",
                )
                spellings_file.write(spelling_ids.data)
                spans_file.write(spans.data)
                text_file.write(text_bytes)
                sentence_records.append(batch_records)
                advance_progress(len(spelling_ids))
        skipped_summary = "".join(f" {count:,} {reason}." for reason, count in skipped_counts.items())
        require(
            temporary_path.stat().st_size,
            f"{self.source} holds no dated text with words in it.{skipped_summary and ' Rows:'}{skipped_summary}",
        )
        words = self._write_tokens(temporary_path)
        temporary_path.unlink()
        self._write_tables(np.concatenate(sentence_records, axis=1), words, skipped_counts)
        sentence_records.clear()
        write_inverted_index(self.directory)
        (self.directory / "words.txt").write_bytes("\n".join(words).encode())

    def _write_tables(self, sentence_records: np.ndarray, words: list[str], skipped_counts: dict[str, int]) -> None:
        token_counts, text_lengths, document_indices = sentence_records
        first_sentences = np.flatnonzero(np.append(True, document_indices[1:] != document_indices[:-1]))
        nonempty_documents = document_indices[first_sentences]
        sentence_starts = np.concatenate([[0], np.cumsum(token_counts, dtype=np.int64)])
        write_array(self.directory / "sentence_starts.npy", sentence_starts)
        write_array(self.directory / "text_starts.npy", np.concatenate([[0], np.cumsum(text_lengths, dtype=np.int64)]))
        write_array(self.directory / "document_starts.npy", np.append(first_sentences, len(document_indices)))
        table = pl.DataFrame(self.document_records, schema=["id", "date", "split"], orient="row")
        write_parquet(self.directory / "documents.parquet", table[nonempty_documents])
        write_parquet(
            self.directory / "columns.parquet",
            pl.concat(self.metadata_batches, how="diagonal")[nonempty_documents].drop(_PLACEHOLDER_COLUMN),
        )
        if empty_count := len(table) - len(nonempty_documents):
            skipped_counts = {**skipped_counts, "without words": empty_count}
        token_digest = compute_digest(
            compute_file_digest(self.directory / "tokens.npy"), sentence_starts, first_sentences, words
        )
        write_json(
            self.directory / "corpus.json",
            {
                "format": FORMAT,
                "digest": token_digest,
                "folds_case": self.tokenizer == "words",
                "content": compute_content_digest(self.directory),
                "skipped": dict(skipped_counts),
            },
        )

    def _iterate_batches(self, documents: Iterable[Document]) -> Iterator[SentenceBatch]:
        splitting_mode = "whitespace" if self.tokenizer == "whitespace" else "words"
        sentences: list[str] = []
        document_indices: list[int] = []
        metadata_rows: list[Mapping[str, str]] = []
        character_count = 0
        for document in documents:
            for chunk in document.text_chunks:
                # JSON can contain a lone surrogate, which UTF-8 cannot encode.
                chunk_sentences = split_sentences(
                    chunk if chunk.isascii() else chunk.encode(errors="replace").decode(),
                    splitting_mode,
                    document.has_sentence_boundaries,
                )
                sentences += chunk_sentences
                document_indices += [len(self.document_records)] * len(chunk_sentences)
                character_count += len(chunk)
                if character_count >= BATCH_CHARACTER_COUNT:
                    yield self._build_batch(sentences, document_indices)
                    sentences, document_indices, character_count = [], [], 0
            self.document_records.append(document[:3])
            metadata_rows.append({_PLACEHOLDER_COLUMN: "", **document.metadata})
            if len(metadata_rows) == _METADATA_BATCH_SIZE:
                self.metadata_batches.append(_build_metadata_table(metadata_rows))
                metadata_rows = []
        self.metadata_batches.append(_build_metadata_table(metadata_rows))
        yield self._build_batch(sentences, document_indices)

    def _build_batch(self, sentences: list[str], document_indices: list[int]) -> SentenceBatch:
        segments = pl.Series(sentences, dtype=pl.String)
        if self.tokenizer != "whitespace":
            segments = self.abbreviation_detector.merge_false_splits(segments)
        self.segments_words = self.tokenizer == "words" and (self.segments_words or needs_segmentation(segments))
        return segments, document_indices, self.segments_words

    def _split_tokens(self, sentences: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series]:
        """Return the text to store, its tokens as they occur there, and the spellings under which they are counted."""
        sentences = sentences.str.strip_chars()
        tokens = split_words(sentences, self.tokenizer)
        return sentences, tokens, tokens

    def _tokenize_batch(self, batch: SentenceBatch) -> tuple[np.ndarray, np.ndarray, bytes, np.ndarray]:
        sentences, tokens, spellings = self._split_tokens(batch[0])
        if batch[2]:
            tokens = spellings = segment_tokens(tokens, self.source)
        has_words = tokens.list.len() > 0
        if self.tokenizer == "words":
            has_words &= sentences.str.contains(r"\p{L}")
        sentences, tokens = sentences.filter(has_words), tokens.filter(has_words)
        spelling_ids = (
            spellings.filter(has_words).explode().drop_nulls().cast(self.spellings.dtype).to_physical().to_numpy()
        )
        columns = tokens.list.len(), sentences.str.len_bytes(), pl.Series(batch[1], dtype=pl.UInt32).filter(has_words)
        spans = (compute_approximate_spans if callable(self.tokenizer) else compute_exact_spans)(sentences, tokens)
        return (
            spelling_ids,
            spans,
            sentences.str.join("").cast(pl.Binary).item(),
            np.stack([column.to_numpy() for column in columns]),
        )

    def _decode_spellings(self, spelling_counts: np.ndarray) -> tuple[np.ndarray, pl.Series, pl.Series]:
        """Return the used spelling ids, their spellings and their counts, after checking the script."""
        spelling_ids = np.flatnonzero(spelling_counts)
        spellings = pl.Series(spelling_ids, dtype=pl.UInt32).cat.to(self.spellings.dtype).cast(pl.String)
        counts = pl.Series(spelling_counts[spelling_ids])
        if self.tokenizer == "words":
            reject_tibetan(spellings, counts, self.source)
        return spelling_ids, spellings, counts

    def _build_vocabulary(self, spelling_counts: np.ndarray) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
        """Return the words in descending order of frequency, their counts, and each spelling's word id and case."""
        spelling_ids, spellings, counts = self._decode_spellings(spelling_counts)
        if self.tokenizer == "words":
            forms = normalize_vocabulary(spellings, counts)
        else:
            forms = [normalize_token(spelling, self.tokenizer) for spelling in spellings]
        table = pl.DataFrame({"word": forms, "count": counts})
        words = table.group_by("word").sum().sort(["count", "word"], descending=[True, False]).with_row_index()
        word_ids = np.zeros(len(spelling_counts), np.int32)
        word_ids[spelling_ids] = table.join(words, on="word", maintain_order="left")["index"].to_numpy()
        cases = np.zeros(len(spelling_counts), np.uint8)
        cases[spelling_ids] = list(map(classify_letter_case, spellings))
        return words["word"].to_list(), words["count"].to_numpy(), word_ids, cases

    def _write_tokens(self, temporary_path: Path) -> list[str]:
        def read_chunks() -> Iterator[np.ndarray]:
            with temporary_path.open("rb") as file:
                while content := file.read(1 << 24):
                    yield np.frombuffer(content, np.uint32)

        spelling_count = max(map_in_threads(np.max, read_chunks())) + 1
        spelling_counts = reduce(np.add, map_in_threads(partial(np.bincount, minlength=spelling_count), read_chunks()))
        words, counts, word_ids, cases = self._build_vocabulary(spelling_counts)
        write_array(self.directory / "counts.npy", counts)
        with (
            open_array_writer(self.directory / "tokens.npy", "<i4") as file,
            open_array_writer(self.directory / "cases.npy", "|u1") as cases_file,
        ):
            for chunk_word_ids, chunk_cases in map_in_threads(
                lambda chunk: (word_ids.take(chunk), cases.take(chunk)), read_chunks()
            ):
                file.write(chunk_word_ids.data)
                cases_file.write(chunk_cases.data)
        return words
