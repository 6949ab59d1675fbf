"""Groups documents by a metadata column."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from semshift.corpus.index import DatedCorpus
from semshift.errors import SemshiftError, require
from semshift.runtime.progress import log_info

_MAX_GROUP_COUNT = 1000


@dataclass
class DocumentGroups:
    """A partition of the documents by the values of one metadata column.

    Attributes:
        column: The name of the column.
        names: The group names, in descending order of token count.
        document_group_indices: The group of each document, or -1 where the cell is empty.
        token_shares: Each group's proportion of each period's tokens, shape (group_count, period_count).
    """

    column: str
    names: list[str]
    document_group_indices: np.ndarray
    token_shares: np.ndarray


def get_metadata_column(metadata: pl.DataFrame, column_name: str) -> pl.Series:
    """Return a column, matched case-insensitively, with whitespace stripped and empty cells as null."""
    for candidate in sorted(metadata.columns, key=lambda candidate: candidate != column_name):
        if candidate.strip().casefold() == column_name.strip().casefold():
            return metadata[candidate].str.strip_chars().replace("", None)
    hint = f"They have {', '.join(metadata.columns[:30])}." if metadata.width else "Only tables give them columns."
    raise SemshiftError(f"The documents have no column {column_name!r}. {hint}")


def get_combined_column(metadata: pl.DataFrame, column_names: list[str] | str) -> pl.Series:
    """Return one column, or a column with a value for each combination of the values of several."""
    if isinstance(column_names, str):
        return get_metadata_column(metadata, column_names)
    columns = [get_metadata_column(metadata, name) for name in column_names]
    combinations = pl.concat_str([column.fill_null("") for column in columns], separator=" × ")
    return pl.select(combinations.alias(" × ".join(column.name for column in columns))).to_series()


def group_documents(corpus: DatedCorpus, column: pl.Series) -> DocumentGroups:
    """Group the documents by `column`, which has one value for each document."""
    token_counts = corpus.document_token_counts * (corpus.periods.document_periods >= 0)
    table = pl.DataFrame({"name": column, "size": token_counts})
    group_totals = (
        table.drop_nulls()
        .group_by("name")
        .sum()
        .filter(pl.col("size") > 0)
        .sort("size", "name", descending=[True, False])
    )
    joined_indices = table.join(group_totals.with_row_index(), on="name", how="left", maintain_order="left")["index"]
    group_indices = joined_indices.cast(pl.Int64).fill_null(-1).to_numpy()
    group_token_counts = np.zeros((len(group_totals) + 1, len(corpus.periods.labels)))
    np.add.at(group_token_counts, (group_indices, corpus.periods.document_periods), token_counts)
    return DocumentGroups(
        column.name,
        group_totals["name"].to_list(),
        group_indices,
        group_token_counts[:-1] / np.maximum(group_token_counts.sum(0), 1),
    )


def is_confounded_with_time(corpus: DatedCorpus, groups: DocumentGroups) -> bool:
    """Return whether the groups only repeat the dates: no group has two periods, or no period has two groups."""
    is_assigned = (groups.document_group_indices >= 0) & (corpus.periods.document_periods >= 0)
    group_period_keys = (
        groups.document_group_indices[is_assigned] * len(corpus.periods.labels)
        + corpus.periods.document_periods[is_assigned]
    )
    return len(np.unique(group_period_keys)) <= max(
        len(groups.names), len(np.unique(corpus.periods.document_periods[is_assigned]))
    )


def find_valid_groupings(corpus: DatedCorpus, metadata: pl.DataFrame) -> dict[str, DocumentGroups]:
    """Return the groups of each categorical column, by column name. Columns of ids or dates are excluded."""
    max_group_count = min(_MAX_GROUP_COUNT, len(metadata) // 2)
    candidates = (
        group_documents(corpus, get_metadata_column(metadata, column.name))
        for column in metadata
        if column.n_unique() <= max_group_count
    )
    return {
        groups.column: groups
        for groups in candidates
        if len(groups.names) > 1 and not is_confounded_with_time(corpus, groups)
    }


def build_validated_groups(corpus: DatedCorpus, metadata: pl.DataFrame, column_name: list[str] | str) -> DocumentGroups:
    """Group the documents by `column_name`, and raise `SemshiftError` unless the groups can be compared over time."""
    groups = group_documents(corpus, get_combined_column(metadata, column_name))
    require(groups.names, f"The column {groups.column} is empty.")
    require(
        len(groups.names) > 1,
        f"The column {groups.column} has one value, {groups.names[0]!r}, so there is nothing to compare.",
    )
    require(
        not is_confounded_with_time(corpus, groups),
        f"The column {groups.column} coincides with time, so its groups cannot be told from the periods.",
    )
    if empty_count := int(((groups.document_group_indices < 0) & (corpus.periods.document_periods >= 0)).sum()):
        log_info(f"{empty_count:,} documents have an empty {groups.column}, and are compared with no group.")
    return groups
