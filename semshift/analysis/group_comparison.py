"""Ranking of the terms that change differently between groups of documents."""

from copy import copy

import numpy as np
import polars as pl

from semshift.analysis.results import RunResults
from semshift.corpus.groups import DocumentGroups, build_validated_groups, get_metadata_column, group_documents
from semshift.corpus.permutation_design import split_units_by_group
from semshift.errors import SemshiftError, require
from semshift.runtime.progress import log_info
from semshift.scoring.contexts import concatenate_fields, map_use_batches
from semshift.scoring.group_comparison import compute_group_differences
from semshift.stats.group_comparison import GroupDifference, permute_group_labels
from semshift.stats.significance import compute_q_values
from semshift.uses.sampling import Uses

MAX_GROUPS = 12
_MIN_GROUP_UNITS = 2  # permutation units that a group needs to be compared
_MIN_NESTED_UNITS = 5  # values in each group that a nested column needs to become the default unit
_EQUAL_WEIGHT_FRACTION = 0.02  # terms in this top fraction of the ranking have about equal weights
_HALF_SCORE_LOG_Q = 4.0  # the value of -log(q_value) at which the score is half of the effect size


def compare_groups(run: RunResults, column: str, unit: str | None = None) -> pl.DataFrame:
    """Rank the terms by how differently they change between the `MAX_GROUPS` largest groups of `column`.

    `Run.compare` describes the arguments and the columns.
    """
    material = copy(run.material)  # a copy, because its design is replaced below
    groups = build_validated_groups(material.corpus, material.columns, column)
    if len(groups.names) > MAX_GROUPS:
        log_info(f"{groups.column} has {len(groups.names):,} groups, and the {MAX_GROUPS} largest are compared.")
    group_names = groups.names[:MAX_GROUPS]
    document_group_indices = np.where(
        groups.document_group_indices < len(group_names), groups.document_group_indices, -1
    )
    has_requested_unit = unit is not None
    if unit is None and (unit := _find_nested_column(material.groupings, groups)):
        log_info(
            f"Each {unit} is in one {groups.column}, so it is permuted whole. "
            "Use the unit `document` to permute documents independently."
        )
    unit = None if unit == "document" else unit
    if unit:
        clusters = group_documents(material.corpus, get_metadata_column(material.columns, unit))
        require(
            clusters.document_group_indices[document_group_indices >= 0].min() >= 0,
            f"Some documents have an empty {clusters.column}. Fill it in.",
        )
        material.design = split_units_by_group(material.design, material.corpus, clusters.document_group_indices)
    design = material.design = split_units_by_group(material.design, material.corpus, document_group_indices)
    design.unit_periods = np.where(document_group_indices[design.first_documents] >= 0, design.unit_periods, -1)
    retained_units = np.flatnonzero(design.unit_periods >= 0)
    group_labels = document_group_indices[design.first_documents[retained_units]]
    if unit:
        member_indices, group_labels = _assign_clusters_to_groups(
            clusters, clusters.document_group_indices[design.first_documents[retained_units]], group_labels, groups
        )
        strata = np.zeros(len(group_labels), int)
    else:
        # The units of one of the run's clusters are permuted together, within a period and a group.
        keys = np.stack([design.get_clusters(retained_units), group_labels, design.unit_periods[retained_units]])
        (_, group_labels, strata), member_indices = np.unique(keys, axis=1, return_inverse=True)
    for group_name, unit_count in zip(group_names, np.bincount(group_labels, minlength=len(group_names)), strict=True):
        require(
            unit_count >= _MIN_GROUP_UNITS,
            f"The group {group_name!r} of {groups.column} has only one {unit or 'document'}, so its effect cannot "
            "be separated from the group's. Merge it with another, or leave its cell empty.",
        )
    permutations, unit_member_indices = (
        permute_group_labels(group_labels, strata, run.settings.seed),
        np.zeros(len(design.unit_periods), int),
    )
    unit_member_indices[retained_units] = member_indices

    ranking = run.ranking
    row_indices = np.sort([run.trajectories.index[word] for word in ranking["word"]])
    metric, segments = run.change_arrays.get("metric"), run.change_arrays["segments"][row_indices]

    def compute_batch_differences(batch: slice, uses: Uses, vectors: np.ndarray) -> GroupDifference:
        embeddings = vectors if metric is None else vectors @ metric
        return compute_group_differences(
            uses, embeddings, segments[batch], permutations, unit_member_indices, len(group_names)
        )

    differences = concatenate_fields(
        map_use_batches(material, row_indices, "Comparing the groups", compute_batch_differences)
    )
    table = _build_comparison_table(run, row_indices, differences, group_names, groups.column)
    if design.untestable_reason and not has_requested_unit and not unit:
        log_info(design.untestable_reason)
        return table.with_columns(pl.when(False).then(pl.col("^.*[pq]_value$")))
    return table


def _find_nested_column(groupings: dict[str, DocumentGroups], groups: DocumentGroups) -> str | None:
    """Find the coarsest column whose values each belong to one group, as countries belong to blocs.

    Documents that share such a value are correlated, so they must be permuted together.
    """
    has_group = groups.document_group_indices >= 0
    for grouping in sorted(groupings.values(), key=lambda grouping: len(grouping.names)):
        nested_indices = grouping.document_group_indices[has_group]
        parent_groups = np.unique(np.stack([groups.document_group_indices[has_group], nested_indices]), axis=1)[0]
        is_nested = nested_indices.min() >= 0 and len(parent_groups) == len(np.unique(nested_indices))
        if is_nested and np.bincount(parent_groups).min() >= _MIN_NESTED_UNITS:
            return grouping.column
    return None


def _assign_clusters_to_groups(
    clusters: DocumentGroups, unit_cluster_indices: np.ndarray, group_labels: np.ndarray, groups: DocumentGroups
) -> tuple[np.ndarray, np.ndarray]:
    """Return the cluster of each unit and the group of each cluster. A cluster must lie within one group."""
    _, first_unit_indices, member_indices = np.unique(unit_cluster_indices, return_index=True, return_inverse=True)
    if (is_conflicting := group_labels != group_labels[first_unit_indices][member_indices]).any():
        raise SemshiftError(
            f"The {clusters.column} {clusters.names[unit_cluster_indices[is_conflicting.argmax()]]!r} "
            f"is in more than one {groups.column}, "
            "so it cannot be permuted whole. Choose another unit, or none."
        )
    return member_indices, group_labels[first_unit_indices]


def _build_comparison_table(
    run: RunResults, row_indices: np.ndarray, differences: GroupDifference, group_names: list[str], column: str
) -> pl.DataFrame:
    table = pl.DataFrame(
        {"word": [run.trajectories.words[row_index] for row_index in row_indices], **differences._asdict()}
    ).drop_nans()
    require(
        len(table),
        f"No term has uses in two groups of {column} both before and after its change point. "
        "Do the groups overlap in time?",
    )
    # Weight the p-values by rank: a term that changes overall is more likely to change differently between groups, and
    # its rank is independent of the groups.
    ranks = table.join(run.ranking, on="word", maintain_order="left")["rank"].to_numpy()
    weights = 1 / (ranks + _EQUAL_WEIGHT_FRACTION * len(ranks))
    weighted_p_values = np.minimum(table["p_value"].to_numpy() * weights.mean() / weights, 1)
    table = table.with_columns(
        q_value=compute_q_values(weighted_p_values), always_q_value=compute_q_values(table["always_p_value"].to_numpy())
    )
    negative_log_q = -pl.col("q_value").clip(1e-300, 0.99).log()
    return (
        table.join(
            run.ranking.select("word", "count", "change_period", pl.selectors.by_name("kind", require_all=False)),
            on="word",
        )
        .with_columns(
            score=(pl.col("size") + 1e-6) * negative_log_q**3 / (negative_log_q**3 + _HALF_SCORE_LOG_Q**3),
            changes_most=pl.col("max_shift_group_index").cast(int).replace_strict(dict(enumerate(group_names))),
        )
        .sort("score", "word", descending=[True, False])
        .with_row_index("rank", 1)
        .select(
            pl.selectors.by_name(
                "rank",
                "word",
                "score",
                "p_value",
                "q_value",
                "changes_most",
                "change_period",
                "kind",
                "count",
                "always_p_value",
                "always_q_value",
                require_all=False,
            )
        )
        .with_columns(pl.col(pl.Float64).round_sig_figs(6))
    )
