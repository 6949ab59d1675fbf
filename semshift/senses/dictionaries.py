"""Opens the dictionary that `senses.dictionary` names."""

from collections import defaultdict
from pathlib import Path

from semshift.corpus.readers.named_tables import read_named_table
from semshift.errors import require
from semshift.senses.wordnet import DictionaryEntry, WordNet, download_wordnet
from semshift.storage.cache import Cache

WORDNET = "wordnet"


class TableDictionary:
    """A table with the columns `word`, `definition` and optionally `example`. A sense may have several rows."""

    def __init__(self, path: Path) -> None:
        self.files = [path]
        self._examples: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for location, row in read_named_table(path, ("definition", "word"), ["example"]):
            require(row["word"] and row["definition"], f"{location}: expected a word and its definition.")
            examples = self._examples[row["word"].casefold()].setdefault(row["definition"], [])
            examples += [row["example"]] if row["example"] else []
        require(self._examples, f"{path} has no definitions.")

    def find_entries(self, term: str) -> list[DictionaryEntry]:
        """Return the senses of `term`, which is matched without regard to case."""
        senses = self._examples.get(term.casefold(), {})
        return [DictionaryEntry(term, definition, tuple(examples)) for definition, examples in senses.items()]


type Dictionary = WordNet | TableDictionary


def open_dictionary(name: str | Path, cache: Cache) -> Dictionary:
    """Open `wordnet`, a directory of WordNet's database files, or a table."""
    path = download_wordnet(cache) if name == WORDNET else Path(name).expanduser()
    return WordNet(path) if path.is_dir() else TableDictionary(path)
