"""Blind samples of occurrences for annotators: a sheet of single uses, or usage pairs for DURel."""

import re
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl

from semshift.analysis.results import RunResults
from semshift.analysis.user_senses import list_sense_names, require_new_file
from semshift.errors import require
from semshift.senses.classifier import OTHER_SENSE_NAME
from semshift.storage.atomic import write_text
from semshift.storage.cache import compute_digest
from semshift.uses.passages import format_marked_text, shorten_passage
from semshift.uses.sampling import Uses

DEFAULT_SAMPLE_SIZE = 100
PAIRS_PER_USE = 5
_DUREL_USE_COLUMNS = (
    "lemma pos date grouping identifier description context indexes_target_token indexes_target_sentence"
)
_DUREL_MISSING_VALUE = " "


def sample_stratified(population: Uses, size: int, seed: int) -> Uses:
    """Draw `size` uses, equally many from each period as far as their counts allow, in random order."""
    require(size > 0 and seed >= 0, f"sample={size} must be at least 1, and seed={seed} at least 0.")
    rng = np.random.default_rng(seed)
    order, ranks = rng.permutation(len(population)), np.zeros(len(population), int)
    for period in np.unique(population.periods):
        is_in_period = population.periods[order] == period
        ranks[is_in_period] = np.arange(is_in_period.sum())
    return population[rng.permutation(order[np.argsort(ranks, kind="stable")[:size]])]


def compute_item_ids(run: RunResults, term: str, uses: Uses) -> list[str]:
    """Return identifiers that do not reveal the order of `uses`. The letter prefix keeps them text in a spreadsheet."""
    salt = f"{run.material.corpus.content_digest} {term}"
    return ["u" + compute_digest(f"{salt} {position}")[:12] for position in uses.positions.tolist()]


def list_sense_options(run: RunResults, term: str) -> list[str]:
    """Return the names from which an annotator chooses: those of the senses, and `other`."""
    names = list_sense_names(run.get_term_senses(term))
    return names if OTHER_SENSE_NAME in map(str.casefold, names) else [*names, OTHER_SENSE_NAME]


def format_sense_options(names: list[str]) -> str:
    """Return the cell of the sheet's column `options`."""
    return " | ".join(f"{number} = {name}" for number, name in enumerate(names, 1))


def build_annotation_sheet(run: RunResults, terms: Iterable[str], size: int, seed: int) -> pl.DataFrame:
    """Build a sheet with `size` rows for each of `terms`. `Run.create_annotation_sheet` describes the columns."""
    rows = []
    for term in dict.fromkeys(run.find_matches(query).term for query in terms):
        uses = sample_stratified(run.get_population(term), size, seed)
        options = format_sense_options(list_sense_options(run, term))
        passages = map(run.material.corpus.around, uses.positions, uses.token_counts)
        rows += [
            (item_id, term, format_marked_text(passage), options, None)
            for item_id, passage in zip(compute_item_ids(run, term, uses), passages, strict=True)
        ]
    return pl.DataFrame(rows, dict.fromkeys(("id", "term", "text", "options", "sense"), pl.String), orient="row")


def write_durel_files(run: RunResults, terms: Iterable[str], size: int, seed: int, directory: Path) -> None:
    """Write `TERM/uses.csv` and `TERM/instances.csv` for each of `terms`, in the new `directory`.

    Each of the `size` uses is paired with its successors in a random cycle, so all uses have equally many pairs.
    """
    require_new_file(directory)
    corpus, files = run.material.corpus, {}
    for term in dict.fromkeys(run.find_matches(query).term for query in terms):
        uses = sample_stratified(run.get_population(term), size, seed)
        item_ids, use_rows = compute_item_ids(run, term, uses), [_DUREL_USE_COLUMNS.split()]
        for index, item_id in enumerate(item_ids):
            left, target, right = shorten_passage(corpus.around(uses.positions[index], uses.token_counts[index]))
            date = corpus.documents["date"][int(corpus.sentence_documents[uses.sentences[index]])]
            context = left + target + right
            spans = f"{len(left)}:{len(left + target)}", f"0:{len(context)}"
            period = run.periods[uses.periods[index]]
            use_rows.append([term, _DUREL_MISSING_VALUE, date, period, item_id, _DUREL_MISSING_VALUE, context, *spans])
        pair_rows = [
            [item_ids[first], item_ids[second], term]
            for first, second in combinations(range(len(uses)), 2)
            if min(second - first, len(uses) - second + first) <= PAIRS_PER_USE
        ]
        order = np.random.default_rng(seed).permutation(len(pair_rows))
        term_directory = directory / re.sub(r"[^\w-]", "_", term)
        require(term_directory / "uses.csv" not in files, f"Two terms have the directory name {term_directory.name}.")
        files[term_directory / "uses.csv"] = use_rows
        files[term_directory / "instances.csv"] = [
            ["identifier1", "identifier2", "lemma"],
            *(pair_rows[i] for i in order),
        ]
    for path, rows in files.items():
        write_text(path, "".join("\t".join(row) + "\n" for row in rows))
