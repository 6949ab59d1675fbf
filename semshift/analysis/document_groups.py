"""Grouping of documents by a metadata column, for tables and plots that compare groups."""

import numpy as np

from semshift.analysis.results import RunResults
from semshift.analysis.sense_table import MAX_GROUPS
from semshift.corpus.groups import DocumentGroups, build_validated_groups


def get_document_groups(run: RunResults, column: str) -> DocumentGroups:
    """Group the run's documents by the values of `column`, and validate the groups."""
    return build_validated_groups(run.material.corpus, run.material.columns, column)


def build_group_warnings(run: RunResults, groups: DocumentGroups) -> list[str]:
    """Build warnings about the groups that a table omits, and those that have only one document."""
    included_mask = (groups.document_group_indices >= 0) & (run.material.corpus.periods.document_periods >= 0)
    document_counts, warnings = np.bincount(groups.document_group_indices[included_mask]).tolist(), []
    if len(document_counts) > MAX_GROUPS:
        warnings.append(
            f"{groups.column} has {len(document_counts):,} values. These are the {MAX_GROUPS} with the most text."
        )
    for group_name, document_count in zip(groups.names[:MAX_GROUPS], document_counts, strict=False):
        if document_count == 1:
            warnings.append(f"The group {group_name!r} is of one document, which cannot show a change.")
    return warnings
