"""Projection of a term's occurrences onto its direction of change, by period and by group."""

import numpy as np
import polars as pl

from semshift.analysis.evidence import get_change_segment
from semshift.analysis.results import RunResults
from semshift.analysis.sense_table import MAX_GROUPS
from semshift.analysis.unit_sums import compute_unit_sums
from semshift.corpus.groups import DocumentGroups
from semshift.embeddings.trajectories import unit
from semshift.errors import require
from semshift.stats.bootstrap import estimate_mean
from semshift.uses.sampling import Uses

_SCHEMA = {
    **dict.fromkeys(("group", "period"), pl.String),
    **dict.fromkeys(("position", "low", "high"), pl.Float64),
    **dict.fromkeys(("uses", "documents"), pl.Int64),
}


def build_curves_table(run: RunResults, term: str, groups: DocumentGroups | None = None) -> pl.DataFrame:
    """Build a table of the mean projection of `term` in each period, and in each of `groups` if any.

    All groups share one direction and one scale, estimated from the whole corpus. `Run.curves` describes the
    columns.
    """
    unit_group_indices, group_names = np.zeros(len(run.material.design.unit_periods), int), [""]
    if groups:
        unit_group_indices, group_names = (
            groups.document_group_indices[run.material.design.first_documents],
            groups.names[:MAX_GROUPS],
        )
    (uses, embeddings), population = run.encode_contexts(term), run.get_population(term)
    is_early, is_late = (side_mask[uses.periods] for side_mask in get_change_period_masks(run, term))
    require(
        min(len(np.unique(uses.units[side_mask])) for side_mask in (is_early, is_late)) >= 2,
        f"{term!r} needs two documents on each side of a change point to have a direction of change.",
    )
    unit_sums, rows = (compute_unit_sums(uses, project_onto_change_direction(uses, embeddings, is_early, is_late)), [])
    for group_index, group_name in enumerate(group_names):
        period_counts = np.bincount(
            population.periods[unit_group_indices[population.units] == group_index], minlength=len(run.periods)
        )
        for period_index, period in enumerate(run.periods):
            period_sums = unit_sums.select_rows(unit_sums.periods == period_index)
            group_sums = period_sums.select_rows(unit_group_indices[period_sums.units] == group_index)
            rows.append(
                (
                    group_name,
                    period,
                    *estimate_mean(group_sums, period_sums),
                    int(period_counts[period_index]),
                    len(group_sums.units),
                )
            )
    table = pl.DataFrame(rows, _SCHEMA, orient="row")
    return table if groups else table.drop("group")


def get_change_period_masks(run: RunResults, term: str) -> tuple[np.ndarray, np.ndarray]:
    """Return boolean masks of the earlier and the later periods.

    A ranked term is split as in the ranking. Any other is split where its uses are most nearly halved.
    """
    if (segment := get_change_segment(run, run.find_matches(term).term)) is not None:
        period_indices = np.arange(len(run.periods))
        return period_indices < segment[0], (segment[0] <= period_indices) & (period_indices < segment[1])
    cumulative_counts = np.cumsum(np.bincount(run.get_population(term).periods, minlength=len(run.periods)))
    is_early = np.arange(len(cumulative_counts)) <= np.abs(cumulative_counts - cumulative_counts[-1] / 2).argmin()
    return is_early, ~is_early


def project_onto_change_direction(
    uses: Uses, embeddings: np.ndarray, is_early: np.ndarray, is_late: np.ndarray
) -> np.ndarray:
    """Project each occurrence onto the direction from the early mean embedding to the late one.

    The direction for an occurrence is estimated from the other units. Including its own unit would make noise look
    like a step change.

    Args:
        uses: The occurrences, with their weights and units.
        embeddings: The occurrence embeddings, shape (occurrence_count, dim).
        is_early: True for occurrences before the change point.
        is_late: True for occurrences in the periods of the new use.

    Returns:
        Each occurrence's offset from the early mean, in standard deviations of the early occurrences.
    """
    centered_embeddings = embeddings - np.average(embeddings, 0, uses.weights)
    leave_one_out_means = []
    for side_mask in is_early, is_late:
        sums, weights = (
            uses.document_pooling_matrix @ (centered_embeddings * side_mask[:, None]),
            uses.document_pooling_matrix @ side_mask,
        )
        leave_one_out_means.append((sums.sum(0) - sums) / (weights.sum() - weights)[:, None])
    projections = np.einsum(
        "ud,ud->u",
        centered_embeddings,
        unit(leave_one_out_means[1] - leave_one_out_means[0])[uses.document_group_indices],
    )
    projections -= np.average(projections, weights=uses.weights * is_early)
    standard_deviation = np.sqrt(np.average(projections**2, weights=uses.weights * is_early))
    # If all early uses are one formulaic phrase, their standard deviation is zero, so the scale has a floor.
    return projections / (max(standard_deviation, 0.1 * projections.std()) or 1)
