"""Reads the database files of Princeton WordNet 3, and downloads them from their publisher."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from semshift.errors import SemshiftError, require
from semshift.runtime.progress import log_info
from semshift.storage.cache import Cache

WORDNET_URL = "https://wordnetcode.princeton.edu/3.0/WordNet-3.0.tar.gz"
WORDNET_SHA256 = "640db279c949a88f61f851dd54ebbb22d003f8b90b85267042ef85a3781d3a52"
# For each part of speech, the inflectional endings and their replacements.
_SUFFIX_RULES = {
    "noun": "s: ses:s xes:x zes:z ches:ch shes:sh men:man ies:y",
    "verb": "s: ies:y es:e es: ed:e ed: ing:e ing:",
    "adj": "er: est: er:e est:e",
    "adv": "",
}
_FILE_NAMES = [name for pos in _SUFFIX_RULES for name in (f"index.{pos}", f"data.{pos}", f"{pos}.exc")]


class DictionaryEntry(NamedTuple):
    """One sense of a dictionary."""

    word: str
    definition: str
    examples: tuple[str, ...] = ()


class WordNet:
    """The database in `directory`, or in its subdirectory `dict`."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory / "dict" if (directory / "dict").is_dir() else directory
        self.files = [self.directory / name for name in _FILE_NAMES]
        for path in self.files:
            require(path.is_file(), f"{directory} is not a WordNet database: it has no {path.name}.")

    @cached_property
    def _lines(self) -> dict[str, dict[str, str]]:
        """For each file, the remainder of each line by its first field."""
        return {
            path.name: dict(line.partition(" ")[::2] for line in path.read_text("latin-1").splitlines())
            for path in self.files
        }

    def find_entries(self, term: str) -> list[DictionaryEntry]:
        """Return the senses of every lemma of which `term` is a form."""
        entries = []
        for pos, lemma in self._find_lemmas(term.lower().replace(" ", "_")):
            fields = self._lines[f"index.{pos}"][lemma].split()
            try:
                glosses = [self._lines[f"data.{pos}"][offset] for offset in fields[-int(fields[1]) :]]
            except (LookupError, ValueError):
                raise SemshiftError(f"{self.directory}: index.{pos} and data.{pos} disagree on {lemma!r}.") from None
            for gloss in (line.partition("|")[2] for line in glosses):
                definition, examples = gloss.partition('"')[0].strip("; "), re.findall(r'"([^"]+)"', gloss)
                entries.append(DictionaryEntry(lemma.replace("_", " "), definition, tuple(examples)))
        return entries

    def _find_lemmas(self, form: str) -> Iterator[tuple[str, str]]:
        for pos, rules in _SUFFIX_RULES.items():
            candidates = [form, *self._lines[f"{pos}.exc"].get(form, "").split()]
            for suffix, replacement in (rule.split(":") for rule in rules.split()):
                candidates += [form.removesuffix(suffix) + replacement] if form.endswith(suffix) else []
            yield from (
                (pos, lemma) for lemma in dict.fromkeys(candidates) if lemma and lemma in self._lines[f"index.{pos}"]
            )


def download_wordnet(cache: Cache) -> Path:
    """Return the cache entry with WordNet 3.0, after downloading it if it is missing."""

    def build_entry(directory: Path) -> None:
        import tarfile

        import pooch

        log_info(f"Downloading WordNet 3.0 (12 MB) from {WORDNET_URL}.")
        try:
            archive_path = Path(pooch.retrieve(WORDNET_URL, f"sha256:{WORDNET_SHA256}", "archive.tar.gz", directory))
        except (OSError, ValueError) as error:
            raise SemshiftError(
                f"Cannot download {WORDNET_URL} ({type(error).__name__}). Give the directory of WordNet's database "
                "files as the dictionary instead, such as /usr/share/wordnet from Debian's wordnet-base."
            ) from None
        with tarfile.open(archive_path) as archive:
            for member in archive:
                if (name := Path(member.name).name) in (*_FILE_NAMES, "LICENSE") and member.isfile():
                    archive.extract(member.replace(name=name), directory, filter="data")
        archive_path.unlink()

    return cache.get_or_build_entry("wordnet", [WORDNET_SHA256], build_entry)
