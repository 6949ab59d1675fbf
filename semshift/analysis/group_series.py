"""A term's change within chosen groups of documents, with thin periods pooled."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from semshift.analysis.curves import get_change_period_masks, project_onto_change_direction
from semshift.analysis.pooled_shares import PooledShares, estimate_binned_shares, get_bin_indices, pool_periods
from semshift.analysis.results import RunResults
from semshift.analysis.unit_sums import compute_unit_sums
from semshift.corpus.groups import get_metadata_column, group_documents
from semshift.errors import require
from semshift.senses.reading import TermSenses
from semshift.senses.table import compute_sample_weights
from semshift.stats.bootstrap import estimate_mean
from semshift.uses.sampling import sample_across_segment

MAX_CHART_GROUPS = 12
_DEFAULT_GROUP_COUNT, _MAX_OFFERED_GROUPS = 4, 1000
_GROUP_SAMPLE_SIZE = 150


def build_group_series(
    run: RunResults, term: str, column: str, names: list[str], change_point: int | None
) -> dict[str, Any]:
    """Estimate each group's sense shares or, if the term has one sense, its position along the direction of change.

    Args:
        run: The run that contains the term.
        term: A word or phrase of the corpus.
        column: The metadata column that defines the groups.
        names: The groups to estimate. If it is empty, they are those that use the term most.
        change_point: The index of a period at which a bin must start, if any.

    Returns:
        `offered`, the name and use count of each group that uses the term, most uses first, and `groups`, the `name`
        and the fields of `PooledShares` for each chosen group.
    """
    material, term_senses = run.material, run.get_term_senses(term)
    groups = group_documents(material.corpus, get_metadata_column(material.columns, column))
    unit_groups = groups.document_group_indices[material.design.first_documents]
    counts = np.bincount(unit_groups[term_senses.population.units] + 1, minlength=len(groups.names) + 1)[1:]
    offered = {groups.names[index]: int(counts[index]) for index in np.argsort(-counts, kind="stable") if counts[index]}
    names = names or list(offered)[:_DEFAULT_GROUP_COUNT]
    require(len(names) <= MAX_CHART_GROUPS, f"{len(names)} groups are too many. Choose at most {MAX_CHART_GROUPS}.")
    names = [name for name in names if name in offered]
    unit_masks = [unit_groups == groups.names.index(name) for name in names]
    if term_senses.table.sense_count > 1:
        estimates = [_estimate_group_shares(run, term_senses, mask, change_point) for mask in unit_masks]
    else:
        estimates = _estimate_group_positions(run, term, unit_masks, change_point)
    return {
        "offered": list(offered.items())[:_MAX_OFFERED_GROUPS],
        "groups": [{"name": name} | vars(estimate) for name, estimate in zip(names, estimates, strict=True)],
    }


def _estimate_group_shares(
    run: RunResults, term_senses: TermSenses, is_member_unit: np.ndarray, change_point: int | None
) -> PooledShares:
    """The sense table has few rows in a small group, so more of the group's uses are classified."""
    table, population = term_senses.table, term_senses.population[is_member_unit[term_senses.population.units]]
    table_rows = table.select_rows(is_member_unit[table.uses.units])
    if len(table_rows.uses) < min(len(population), _GROUP_SAMPLE_SIZE):
        segment = np.array([change_point or 0, len(run.periods)])
        uses = sample_across_segment(population, segment, _GROUP_SAMPLE_SIZE, run.settings.seed)
        probabilities = np.full(len(uses), table.probabilities.mean())
        table_rows = replace(table, uses=uses, senses=term_senses.classify(uses), probabilities=probabilities)
    table_rows = replace(table_rows, weights=compute_sample_weights(table_rows.uses, population))
    return estimate_binned_shares(
        run, table_rows, population, pool_periods(run, table_rows.uses, population, change_point)
    )


def _estimate_group_positions(
    run: RunResults, term: str, unit_masks: list[np.ndarray], change_point: int | None
) -> list[PooledShares]:
    """Estimate the positions that `Run.curves` describes, as the only series of each group."""
    (uses, embeddings), population = run.encode_contexts(term), run.get_population(term)
    side_masks = [side_mask[uses.periods] for side_mask in get_change_period_masks(run, term)]
    require(
        min(len(np.unique(uses.units[side_mask])) for side_mask in side_masks) >= 2,
        f"{term!r} needs two documents on each side of a change point to have a direction of change.",
    )
    unit_sums, estimates = compute_unit_sums(uses, project_onto_change_direction(uses, embeddings, *side_masks)), []
    for is_member_unit in unit_masks:
        group_uses, group_population = (x[is_member_unit[x.units]] for x in (uses, population))
        edges = pool_periods(run, group_uses, group_population, change_point)
        bin_indices, bin_count = get_bin_indices(edges), len(edges) - 1
        bin_sums = (unit_sums.select_rows(bin_indices[unit_sums.periods] == index) for index in range(bin_count))
        means = [estimate_mean(sums.select_rows(is_member_unit[sums.units]), sums) for sums in bin_sums]
        series = dict(zip(("values", "low", "high"), map(list, zip(*means, strict=True)), strict=True))
        use_counts, sample_counts = (
            np.bincount(bin_indices[x.periods], minlength=bin_count).tolist() for x in (group_population, group_uses)
        )
        estimates.append(PooledShares(list(pairwise(edges.tolist())), use_counts, sample_counts, [series]))
    return estimates
