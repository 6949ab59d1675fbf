"""Compares filled annotation sheets with each other and with the model, and corrects the shares."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from semshift.analysis.annotation_sheets import compute_item_ids, format_sense_options, list_sense_options
from semshift.analysis.results import RunResults
from semshift.corpus.readers.columns import normalize_cell
from semshift.corpus.readers.named_tables import read_named_table
from semshift.errors import SemshiftError, require
from semshift.senses.shares import resample_period_sums
from semshift.stats.agreement import compute_krippendorff_alpha, estimate_corrected_share, estimate_proportion

_SKIPPED_LABELS = "", "?", "-", "na", "n/a"

type SheetRow = tuple[int, str, dict[str, str]]  # the index of the sheet, the row's location and its cells


@dataclass
class Agreement:
    """The result of `Run.measure_agreement`. Intervals are 90%.

    Attributes:
        summary: One row for each term, with `term`, `items`, `annotators`, `alpha` (Krippendorff's, between the
            annotators), `accuracy` (the model's, against each annotator of an item in turn), `low` and `high`.
        shares: One row for each term, sense and period, with `term`, `sense`, `label`, `period`, `items`,
            `model_share`, `share` (corrected for the model's errors), `low` and `high`. A period without annotated
            items has no corrected share.
    """

    summary: pl.DataFrame
    shares: pl.DataFrame


def measure_agreement(run: RunResults, paths: Iterable[str | Path]) -> Agreement:
    """Read one filled sheet for each annotator, and evaluate every term that has labels."""
    sheet_paths, rows_by_term = [Path(path).expanduser() for path in paths], defaultdict(list)
    require(sheet_paths, "Name at least one filled sheet.")
    for sheet_index, path in enumerate(sheet_paths):
        require(path.resolve() not in map(Path.resolve, sheet_paths[:sheet_index]), f"{path} is named twice.")
        rows = read_named_table(path, ("sense", "id"), ("term", "options"))
        rows = [(location, row) for location, row in rows if normalize_cell(row["sense"]) not in _SKIPPED_LABELS]
        require(rows, f"{path} has no labels in its column 'sense'.")
        for location, row in rows:
            require(row["term"], f"{location}: the cell 'term' is empty or missing.")
            rows_by_term[row["term"].removeprefix("'")].append((sheet_index, location, row))
    summary_rows, share_rows = [], []
    for term, term_rows in rows_by_term.items():
        try:
            term = run.find_matches(term).term
        except SemshiftError as error:
            raise SemshiftError(f"{term_rows[0][1]}: {error}") from None
        summary_row, term_share_rows = _evaluate_term(run, term, term_rows)
        summary_rows.append(summary_row)
        share_rows += term_share_rows
    summary = pl.DataFrame(summary_rows, schema_overrides={"alpha": pl.Float64})
    share_types = dict.fromkeys(("model_share", "share", "low", "high"), pl.Float64)
    return Agreement(summary, pl.DataFrame(share_rows, schema_overrides=share_types).fill_nan(None))


def _count_labels(run: RunResults, term: str, rows: list[SheetRow], names: list[str]) -> np.ndarray:
    """Return the number of annotators who gave each occurrence each of `names`, shape (population size, name_count)."""
    population = run.get_population(term)
    item_indices = {item_id: index for index, item_id in enumerate(compute_item_ids(run, term, population))}
    name_indices = {normalize_cell(name): index for index, name in enumerate(names)}
    options, counts, labelled_items = format_sense_options(names), np.zeros((len(population), len(names))), set()
    for sheet_index, location, row in rows:
        item_id, label = row["id"].lower(), normalize_cell(row["sense"])
        require(item_id in item_indices, f"{location}: {row['id']!r} is not the id of a use of {term!r} in this run.")
        require((sheet_index, item_id) not in labelled_items, f"{location}: the id {item_id} occurs twice.")
        labelled_items.add((sheet_index, item_id))
        if label.isdecimal() and 1 <= int(label) <= len(names):
            require(
                row["options"] in ("", options),
                f"{location}: the sense numbers refer to {row['options']!r}, but the run now has {options!r}. "
                "Restore those senses, or replace the numbers with the current names.",
            )
            label = normalize_cell(names[int(label) - 1])
        require(label in name_indices, f"{location}: the sense {row['sense']!r} is not one of {options}.")
        counts[item_indices[item_id], name_indices[label]] += 1
    return counts


def _evaluate_term(run: RunResults, term: str, rows: list[SheetRow]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    term_senses, names = run.get_term_senses(term), list_sense_options(run, term)
    counts, table = _count_labels(run, term, rows, names), term_senses.table
    uses, counts = term_senses.population[counts.any(1)], counts[counts.any(1)]
    labels, predictions = counts / counts.sum(1, keepdims=True), np.eye(len(names))[term_senses.classify(uses)]
    accuracy, low, high = estimate_proportion(float((labels * predictions).sum()), len(uses))
    summary = {"term": term, "items": len(uses), "annotators": len({row[0] for row in rows})}
    summary |= {"alpha": compute_krippendorff_alpha(counts), "accuracy": accuracy, "low": low, "high": high}

    sums = resample_period_sums(table, table.weights, len(run.periods), term_senses.settings)
    sums = np.pad(sums, ((0, 0), (0, len(names) - table.sense_count), (0, 0)))
    with np.errstate(invalid="ignore"):
        draws = sums / sums.sum(1, keepdims=True)
    share_rows = []
    for sense, name in enumerate(names):
        if sense >= table.sense_count and not counts[:, sense].any():
            continue
        for index, period in enumerate(run.periods):
            residuals, shares = (labels - predictions)[uses.periods == index, sense], draws[:, sense, index]
            estimate = estimate_corrected_share(shares[0], shares.var(), residuals)
            row = {"term": term, "sense": sense + 1, "label": name, "period": period, "items": len(residuals)}
            share_rows.append(
                row | dict(zip(("model_share", "share", "low", "high"), (shares[0], *estimate), strict=True))
            )
    return summary, share_rows
