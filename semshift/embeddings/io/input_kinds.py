"""The kinds of input that are vector files."""

from pathlib import Path

from semshift.corpus.input_kinds import InputKind
from semshift.corpus.settings import DataSettings
from semshift.storage.cache import Cache


class VectorInput(InputKind):
    """One file of word vectors for each period."""

    @classmethod
    def locate_files(cls, settings: DataSettings, cache: Cache) -> tuple[dict[str, Path], list[str]]:
        """Return the vector files, and the words that are known to have changed."""
        from semshift.embeddings.io.vector_files import find_vector_files

        return find_vector_files(settings), []


class UkwaInput(VectorInput):
    """The paper's vectors and labels from the UK Web Archive."""

    title = "UK Web Archive"
    needs_path = False
    has_paper_split = True
    score_preset = "paper"

    @classmethod
    def locate_files(cls, settings: DataSettings, cache: Cache) -> tuple[dict[str, Path], list[str]]:
        """Download the files unless `data.path` has them, and read the labels."""
        from semshift.corpus.readers.gold_files import read_gold_labels
        from semshift.embeddings.io.ukwa import fetch_ukwa_files

        files, labels_path = fetch_ukwa_files(settings, cache)
        return files, [word for word, label in read_gold_labels(labels_path).items() if label]
