"""The position of a term on an axis between two poles, by period."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from semshift.analysis.period_cells import PeriodCells, compute_control_sums
from semshift.analysis.results import RunResults
from semshift.embeddings.trajectories import unit
from semshift.errors import require
from semshift.stats.bootstrap import estimate_mean
from semshift.uses.passages import embed_passages, parse_marked_text
from semshift.uses.sampling import sample_occurrences

_MAX_POLE_USES = 5000
_MIN_SENTENCE_WORDS = 4

type Pole = str | Iterable[str]


def list_pole_items(pole: Pole) -> list[str]:
    """Return the words and sentences of `pole`."""
    return [pole] if isinstance(pole, str) else list(pole)


def build_axis_table(run: RunResults, term: str, negative: Pole, positive: Pole, by: str | None = None) -> pl.DataFrame:
    """Build a table with one row for each period and group. `Run.project_axis` describes it."""
    cells, poles = PeriodCells(run, by), [list_pole_items(negative), list_pole_items(positive)]
    uses, embeddings = run.encode_contexts(term)
    require(all(poles), "The poles negative and positive each need at least one word or sentence.")
    negative_vector, positive_vector = (_embed_pole(run, term, items) for items in poles)
    require(not np.allclose(negative_vector, positive_vector), "The poles negative and positive are the same.")
    direction = unit(positive_vector - negative_vector)
    sums = cells.sum_by_unit(uses, embeddings @ direction)
    estimates = (
        estimate_mean(cell_sums, sums.select_rows(sums.periods == cell % len(run.periods)))
        for cell, cell_sums in enumerate(cells.split_sums(sums))
    )
    with np.errstate(invalid="ignore"):
        control_values = [
            cells.sum_by_cell(control.units, control.weighted_sums @ direction)
            / cells.sum_by_cell(control.units, control.weights)
            for control in compute_control_sums(cells, term, poles[0] + poles[1])
        ]
    return cells.build_estimates_table(term, "position", estimates, control_values)


def _embed_pole(run: RunResults, term: str, items: list[str]) -> np.ndarray:
    """Return the mean direction of `items`. A word is represented by its occurrences in all periods."""
    encoder, vectors = run.material.encoder, []
    for item in items:
        passage = parse_marked_text(item)
        if passage is None and len(item.split()) >= _MIN_SENTENCE_WORDS and not run.has_uses(run.normalize_term(item)):
            passage = parse_marked_text(re.sub(rf"(?i)\b{re.escape(term)}\b", r"**\g<0>**", item))
            require(passage, f"Enclose one word of the example {item!r} in **, or use {term!r} in it.")
        if passage:
            vectors.append(embed_passages(encoder, [passage])[0])
            require(vectors[-1].any(), f"The corpus has none of the words next to the target in {item!r}.")
        else:
            uses = sample_occurrences(run.get_population(item), _MAX_POLE_USES)
            vectors.append(unit(uses.weights @ encoder.encode(uses)))
    return unit(np.mean(vectors, 0))
