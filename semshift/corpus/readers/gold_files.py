"""Readers for gold labels and analogy questions."""

import csv
import math
import re
from collections import Counter
from itertools import dropwhile, permutations
from pathlib import Path
from typing import NamedTuple

from semshift.corpus.readers.columns import find_column_index, normalize_column_name
from semshift.corpus.readers.dates import MISSING_VALUES
from semshift.corpus.readers.decoding import read_text_lines
from semshift.corpus.settings import MAX_LINE_LENGTH
from semshift.errors import SemshiftError, require

_LABEL_VALUES = dict.fromkeys(("change", "changed", "true", "yes"), 1.0)
_LABEL_VALUES |= dict.fromkeys(("static", "stable", "unchanged", "false", "no"), 0.0)
_WORD_COLUMN_NAMES = ("word", "lemma", "target", "term")
_LABEL_COLUMN_PATTERN = re.compile("label|change|score|grade|binary|gold|shift")


class AnalogyQuestion(NamedTuple):
    """A temporal analogy: `word` in `period` corresponds to `answer` in `answer_period`."""

    word: str
    period: str
    answer: str
    answer_period: str
    category: str = ""


def _read_rows(path: Path) -> tuple[list[tuple[str, list[str]]], str]:
    """Return the (location, cells) of each row after any title lines, and the separator."""
    lines = list(read_text_lines(path, "utf-8", MAX_LINE_LENGTH))
    nonempty_lines = [line.strip() for line in lines if line.strip(",;\t \n")]
    require(nonempty_lines, f"{path} is empty.")
    line_counts = {candidate: sum(candidate in line for line in nonempty_lines) for candidate in "\t;,| "}
    delimiter = next((candidate for candidate, count in line_counts.items() if count > len(nonempty_lines) / 2), "\t")
    rows = []
    for line_number, line in enumerate(lines, 1):
        if line.strip(",;\t \n"):
            line = line.strip(" \n").rstrip(delimiter)
            reader = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
            cells = line.split(delimiter) if line.count('"') % 2 else next(reader)
            rows.append((f"{path}, line {line_number}", [cell.strip() for cell in cells]))
    has_multiple_columns = Counter(len(cells) > 1 for _, cells in rows).most_common(1)[0][0]
    return list(dropwhile(lambda row: has_multiple_columns and len(row[1]) == 1 and " " in row[1][0], rows)), delimiter


def _parse_label(cell: str) -> float | None:
    try:
        value = _LABEL_VALUES[cell.lower()] if cell.lower() in _LABEL_VALUES else float(cell.replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _rejoin_word_cells(cells: list[str], separator: str) -> list[str]:
    """Rejoin a word that contains the separator, such as 1,000."""
    is_word_split = len(cells) > 2 and _parse_label(cells[-1]) is not None
    return [separator.join(cells[:-1]), cells[-1]] if is_word_split else cells


def _find_gold_columns(rows: list[list[str]], column_count: int) -> tuple[int, int]:
    """Return the indices of the word and label columns.

    Header names take priority. The fallback is the first text column and the first label column after it.
    """
    if column_count == 2:
        return 0, 1
    names, last_row = [normalize_column_name(cell) for cell in rows[0]], rows[-1]
    text_indices = (
        index
        for index in range(column_count - 1)
        if any(_parse_label(cells[index]) is None for cells in rows[1:] if index < len(cells))
    )
    word_index = next((names.index(name) for name in _WORD_COLUMN_NAMES if name in names), next(text_indices, 0))
    label_indices = [
        index
        for index in range(min(column_count, len(last_row)))
        if index != word_index and _parse_label(last_row[index]) is not None
    ]
    has_header = all(_parse_label(cell) is None for cell in rows[0] if normalize_column_name(cell) != "change")
    label_names = {index: names[index] for index in label_indices if has_header and index < len(names)}
    # The DWUG datasets provide many measures, of which change_graded is the standard one.
    candidates = [index for index, name in label_names.items() if name == "changegraded"]
    candidates += [index for index, name in label_names.items() if _LABEL_COLUMN_PATTERN.search(name)]
    candidates += [index for index in label_indices if index > word_index]
    return word_index, next(iter(candidates), word_index + 1)


def read_gold_labels(path: Path) -> dict[str, float]:
    """Read a word list, or a table of words with binary or graded labels.

    Returns:
        The label of each word. Every word of a plain list has the label 1.
    """
    rows, separator = _read_rows(path)
    if all(len(cells) == 1 for _, cells in rows):
        return {cells[0]: 1.0 for _, cells in rows[rows[0][1][0].lower() == "word" :]}
    column_count = min((len(cells) for _, cells in rows if len(cells) > 1), default=2)
    if column_count == 2 and separator in ", ":
        rows = [(location, _rejoin_word_cells(cells, separator)) for location, cells in rows]
    word_index, label_index = _find_gold_columns([cells for _, cells in rows], column_count)
    # "word,change" is a header if numeric labels follow, and a labeled word if text labels follow.
    first_label_cell, last_label_cell = (
        "".join(cells[label_index : label_index + 1]) for _, cells in (rows[0], rows[-1])
    )
    is_number_name = first_label_cell.lower() in (*MISSING_VALUES, "inf", "infinity")
    is_column_name = re.fullmatch(r"[^\W\d][^\d/]+", first_label_cell) and not is_number_name
    if is_column_name and (_parse_label(first_label_cell) is None or not last_label_cell.isalpha()):
        rows = rows[1:]
    labels: dict[str, float] = {}
    for location, cells in rows:
        label = _parse_label(cells[label_index]) if label_index < len(cells) else None
        if label is None or not (word := cells[word_index]):
            raise SemshiftError(f"{location}: expected a word, and then a number, `change` or `static`.")
        require(labels.setdefault(word, label) == label, f"{location}: {word!r} has two different labels.")
    require(labels, f"{path} contains no labels.")
    return labels


def read_analogies(path: Path) -> list[AnalogyQuestion]:
    """Read temporal analogy questions in the T1 or T2 format.

    T1 has lines of the form `word-year,word-year`. T2 is a table with a row per year and a column per role, and
    produces a question for every ordered pair of years in each role.
    """
    rows, _ = _read_rows(path)
    word_period_pattern = re.compile(r"(.+?)-(\d+(?:-Q?\d\d?)?)")
    if all(word_period_pattern.fullmatch(cell) for cell in rows[-1][1][:2]):
        questions = []
        for index, (location, cells) in enumerate(rows):
            cell_matches = [word_period_pattern.fullmatch(cell) for cell in cells[:2]]
            if len(cell_matches) == 2 and cell_matches[0] and cell_matches[1]:
                fields = (*cell_matches[0].groups(), *cell_matches[1].groups(), "".join(cells[2:3]))
                questions.append(AnalogyQuestion(*fields))
            else:
                require(index == 0, f"{location}: expected word-year,word-year.")
        return questions
    (_, header), *year_rows = rows
    date_index = find_column_index(header, "date", None) or 0
    table = [(location, cells + [""] * (len(header) - len(cells))) for location, cells in year_rows]
    for location, cells in table:
        require(
            re.search(r"\d", cells[date_index]) and len(cells) == len(header),
            f"{location}: expected a year, and a word for each role.",
        )
        cells[date_index] = cells[date_index].removesuffix(".0")
    questions = [
        AnalogyQuestion(query_row[index], query_row[date_index], answer_row[index], answer_row[date_index], role)
        for index, role in enumerate(header)
        for query_row, answer_row in permutations(
            [cells for _, cells in table if cells[index] and index != date_index], 2
        )
    ]
    require(questions, f"{path} contains no analogies.")
    return questions
