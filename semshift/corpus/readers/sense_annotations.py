"""Reads the sense encoder's training data: sense-tagged words, definitions, pairs of uses and unlabelled text."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from semshift.corpus.readers.columns import normalize_cell
from semshift.corpus.readers.dates import MISSING_VALUES
from semshift.corpus.readers.decoding import read_text_lines
from semshift.corpus.readers.discovery import find_files, open_archive_members
from semshift.corpus.readers.document import FilePath
from semshift.corpus.readers.records import read_json_lines, to_cell_text
from semshift.corpus.readers.tables import Table
from semshift.corpus.readers.target_spans import (
    OffsetValidator,
    TargetSpan,
    find_first_column,
    read_table_rows,
    resolve_required_columns,
    skip_empty_rows,
)
from semshift.corpus.settings import MAX_LINE_LENGTH, DataSettings
from semshift.errors import SemshiftError, require

PARTS_OF_SPEECH = "noun", "verb", "adjective", "adverb"
# Names, WordNet's letters, the digits of its sense keys, and Universal Dependencies tags.
_POS_ALIASES = "noun n 1", "verb v 2", "adjective adj a s 3 5", "adverb adv r 4"
_POS_INDICES = {alias: index for index, aliases in enumerate(_POS_ALIASES) for alias in aliases.split()}
_LABELS = dict.fromkeys(("1", "true", "t", "yes"), True) | dict.fromkeys(("0", "false", "f", "no"), False)
_PAIR_COLUMNS = "text1", "start1", "end1", "text2", "start2", "end2"
_OPTIONAL_COLUMNS = "class", "pos", "language", "gloss", "synset"
_WORDNET_KEY = re.compile(r"(?P<lemma>.+)%(?P<pos>\d):(?P<category>\d\d):.*")
_WORDNET_SYNSET = re.compile(r"\d{8}-[nvars]")


@dataclass
class Sense:
    """One sense of one word, with all of its examples."""

    word: str
    inventory: str  # "wordnet", or else the language; a word's senses are comparable within one inventory
    pos: int  # an index into PARTS_OF_SPEECH, or -1
    category: str  # a class that senses of many words share; may be empty
    synset: str = ""  # shared by synonyms and translations
    definition: str = ""
    uses: list[TargetSpan] = field(default_factory=list)


class UsePair(NamedTuple):
    """Two uses, labelled as having the same sense or not."""

    first: TargetSpan
    second: TargetSpan
    is_same: bool
    word: str
    split: str


@dataclass
class TrainingExamples:
    """The content of all labelled files."""

    senses: dict[tuple[str, str, str], Sense] = field(default_factory=dict)  # by inventory, word and sense id
    pairs: list[UsePair] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_training_examples(data: DataSettings) -> TrainingExamples:
    """Read `data.path` and `data.pairs`. A file's columns determine whether it has uses, definitions or pairs."""
    examples = TrainingExamples()
    for pattern in filter(None, (data.path, data.pairs)):
        with open_archive_members(find_files(pattern)) as files:
            for name, path in files.items():
                offsets, table = OffsetValidator(), read_table_rows(name, path, data)
                if table[0].resolve_column("", "text1"):
                    examples.pairs += _read_pairs(table, path, offsets)
                    row_count = offsets.span_count
                else:
                    has_targets = any(name.partition(".")[0] == "targets" for name in table[0].names)
                    read_rows = _read_nested_rows if has_targets else _read_flat_rows
                    row_count = sum(_add_row(examples, offsets, *row) for row in read_rows(table, path))
                require(row_count, f"{path} contains no examples.")
                examples.notes += offsets.validate_alignment(path)
    return examples


def read_lines(pattern: str, encoding: str) -> list[str]:
    """Return the non-empty lines of the files in `pattern`. Of a line with tabs, only the last field is used."""
    with open_archive_members(find_files(pattern)) as files:
        lines = (line for path in files.values() for line in read_text_lines(path, encoding, MAX_LINE_LENGTH))
        return [text for line in lines if (text := line.strip().rpartition("\t")[2])]


def _read_pairs(table: Table, path: FilePath, offsets: OffsetValidator) -> Iterator[UsePair]:
    columns, rows = table
    names = resolve_required_columns(columns, path, **{name: name for name in _PAIR_COLUMNS}, same="same label")
    word_column = find_first_column(columns, "word lemma")
    for location, row in skip_empty_rows(rows):
        *cells, label = (row.get(name, "") for name in names.values())
        require(normalize_cell(label) in _LABELS, f"{location}: {names['same']} is {label!r}, and must be 1 or 0.")
        first, second = offsets.parse_span(location, *cells[:3]), offsets.parse_span(location, *cells[3:])
        word, split = (
            row.get(str(word_column)) or second.split_context()[1],
            normalize_cell(row.get(str(columns.split_column), "")),
        )
        yield UsePair(first, second, _LABELS[normalize_cell(label)], word, split)


def _add_row(examples: TrainingExamples, offsets: OffsetValidator, location: str, row: Mapping[str, str]) -> bool:
    """Add a use or a definition to its sense. Return False if the row has no sense."""
    word, sense_id = row.get("word", "").strip(), row.get("sense", "").strip()
    if sense_id.casefold() in MISSING_VALUES:
        return False
    require(word, f"{location}: the word is missing.")
    inventory, pos, category, synset = (row.get(name, "").strip() for name in ("language", "pos", "class", "synset"))
    if key := _WORDNET_KEY.fullmatch(sense_id):
        inventory, word = "wordnet", key["lemma"].replace("_", " ")
        pos, category = key["pos"], category or key["category"]
    sense = examples.senses.get((inventory, word, sense_id))
    if sense is None:
        sense = Sense(word, inventory, _POS_INDICES.get(pos.casefold(), -1), category)
        examples.senses[inventory, word, sense_id] = sense
    synset = sense_id if _WORDNET_SYNSET.fullmatch(sense_id) else synset
    sense.synset, sense.definition = sense.synset or synset, sense.definition or row.get("gloss", "").strip()
    if row.get("text") or row.get("start") or not row.get("gloss"):
        sense.uses.append(offsets.parse_span(location, row.get("text", ""), row.get("start"), row.get("end")))
    return True


def _read_flat_rows(table: Table, path: FilePath) -> Iterator[tuple[str, dict[str, str]]]:
    columns, rows = table
    required = {"word": "word lemma", "sense": "sense"}
    if columns.content_column or not columns.resolve_column("", "gloss"):
        required = {"text": columns.content_column or "text", **required, "start": "start", "end": "end"}
    names = resolve_required_columns(columns, path, **required)
    names |= {role: name for role in _OPTIONAL_COLUMNS if (name := columns.resolve_column("", role))}
    for location, row in skip_empty_rows(rows):
        yield location, {role: row.get(name, "") for role, name in names.items()}


def _read_nested_rows(table: Table, path: FilePath) -> Iterator[tuple[str, dict[str, Any]]]:
    """Read JSON Lines in which each record has a text and the list of its targets."""
    for location, record in read_json_lines(path, table[0].data_settings.encoding):
        text, targets = record.get(str(table[0].content_column)), record.get("targets")
        if not (isinstance(text, str) and isinstance(targets, list) and all(isinstance(t, dict) for t in targets)):
            raise SemshiftError(f"{location}: expected a text, and targets with a word, sense, start and end each.")
        text = to_cell_text(text)
        for target in targets:
            yield location, {name: to_cell_text(value) for name, value in target.items()} | {"text": text}
