"""The units of text that count as independent in a permutation test, with their periods and strata."""

from dataclasses import dataclass, replace

import numpy as np

from semshift.corpus.index import DatedCorpus, TermCorpus
from semshift.corpus.unit_column import BLOCK_UNIT, DOCUMENT_UNIT, cluster_documents, find_unit_column
from semshift.storage.artifacts import memory_map_array

PIECES_FILENAME = "pieces.npy"
_PIECES_UNIT = "run of adjacent rows"


@dataclass
class PermutationDesign:
    """The units by which uses are weighted, and the clusters of units that are permuted and resampled together.

    A unit is a document, or a block of tokens where documents are too few. It lies in one period, and a cluster need
    not. Effect sizes depend only on the units.

    Attributes:
        unit: "document" or "block".
        sentence_units: The unit of each sentence.
        unit_periods: The period of each unit, or -1 where it is in no period.
        first_documents: The first document of each unit, whose metadata represents the unit.
        strata: The stratum of each unit. A unit is compared and permuted only within its stratum.
        document_clusters: The cluster of each document, or None if the units are independent.
        cluster_name: What a cluster is: the column of `data.unit`, or a run of adjacent rows.
        untestable_reason: Why no valid test is possible, or None. The p-values must then not be reported.
    """

    unit: str
    sentence_units: np.ndarray
    unit_periods: np.ndarray
    first_documents: np.ndarray
    strata: np.ndarray | None = None
    document_clusters: np.ndarray | None = None
    cluster_name: str | None = None
    untestable_reason: str | None = None

    def get_clusters(self, units: np.ndarray) -> np.ndarray:
        """Return the cluster id of each of `units`. The ids are not consecutive."""
        return units if self.document_clusters is None else self.document_clusters[self.first_documents[units]]

    def count_clusters(self) -> int:
        """Return the number of clusters that have a period."""
        return len(np.unique(self.get_clusters(np.flatnonzero(self.unit_periods >= 0))))


def build_permutation_design(corpus: DatedCorpus, min_documents: int, block_tokens: int) -> PermutationDesign:
    """Select documents or blocks as the units, without clusters.

    Blocks are used if there are too few documents, or if periods with a single document hold at least half of the
    tokens.

    Args:
        corpus: The corpus to divide.
        min_documents: The minimum number of documents for them to be the units.
        block_tokens: The approximate number of tokens in a block.
    """
    _, first_documents, document_units = np.unique(corpus.document_units, return_index=True, return_inverse=True)
    document_units = document_units.astype(np.int32)
    unit_periods, sentence_documents = corpus.periods.document_periods[first_documents], corpus.sentence_documents
    unit_counts, token_counts = (
        np.bincount(unit_periods[unit_periods >= 0], minlength=len(corpus.period_token_counts)),
        corpus.period_token_counts,
    )
    if (
        token_counts[unit_counts == 1].sum() < token_counts[unit_counts > 1].sum()
        and unit_counts.sum() >= min_documents
    ):
        return PermutationDesign(DOCUMENT_UNIT, document_units[sentence_documents], unit_periods, first_documents)
    token_offsets = (
        corpus.sentence_starts[:-1]
        - corpus.sentence_starts[corpus.document_starts[first_documents[document_units[sentence_documents]]]]
    )
    is_block_start = (np.diff(document_units[sentence_documents], prepend=-1) != 0) | (
        np.diff(token_offsets // block_tokens, prepend=-1) != 0
    )
    return PermutationDesign(
        BLOCK_UNIT,
        np.cumsum(is_block_start) - 1,
        corpus.sentence_periods[is_block_start],
        sentence_documents[is_block_start],
    )


def cluster_design(
    design: PermutationDesign, corpus: DatedCorpus, unit: str | None, min_count: int
) -> PermutationDesign:
    """Add the clusters of `data.unit` to `design`, or the reason why its p-values would be invalid.

    Args:
        design: The result of `build_permutation_design`.
        corpus: Its corpus.
        unit: The option `data.unit`. None selects a column that is nested in time, or else the pieces of a text.
        min_count: The minimum number of clusters for a test.
    """
    if design.unit == BLOCK_UNIT:
        reason = (
            "There are too few documents for a valid test, and blocks of one text are not independent, so p_value and "
            "q_value are empty. Supply one row or file for each text. For shuffled sentences, add data.unit=block."
        )
        return design if unit == BLOCK_UNIT else replace(design, untestable_reason=reason)
    if unit in (DOCUMENT_UNIT, BLOCK_UNIT):
        return design
    if name := unit or find_unit_column(corpus):
        clusters = cluster_documents(corpus, name)
    elif isinstance(corpus, TermCorpus) and (path := corpus.terms_directory / PIECES_FILENAME).exists():
        name, clusters = _PIECES_UNIT, memory_map_array(path)
    else:
        return design
    clustered = replace(design, document_clusters=clusters, cluster_name=name)
    if (count := clustered.count_clusters()) >= min_count:
        return clustered
    reason = (
        f"A valid test needs {min_count} independent units, and the unit {name!r} gives {count}, so p_value and "
        "q_value are empty. The intervals treat documents as independent. To test under that assumption, add "
        "data.unit=document."
    )
    return replace(design, untestable_reason=reason)


def split_units_by_group(
    design: PermutationDesign, corpus: DatedCorpus, document_groups: np.ndarray
) -> PermutationDesign:
    """Split the units so that none spans two groups. `document_groups` has each document's group index, or -1."""
    sentence_documents = corpus.sentence_documents
    unit_group_keys = (design.sentence_units.astype(np.int64) << 32) + document_groups[sentence_documents] + 1
    _, first_sentences, sentence_units = np.unique(unit_group_keys, return_index=True, return_inverse=True)
    parent_units = design.sentence_units[first_sentences]
    strata = None if design.strata is None else design.strata[parent_units]
    return replace(
        design,
        sentence_units=sentence_units,
        unit_periods=design.unit_periods[parent_units],
        first_documents=sentence_documents[first_sentences],
        strata=strata,
    )


def stratify_design(design: PermutationDesign, corpus: DatedCorpus, document_groups: np.ndarray) -> PermutationDesign:
    """Use each document's group as its stratum. Documents in no group (-1) form a separate stratum."""
    design = split_units_by_group(design, corpus, document_groups)
    return replace(design, strata=document_groups[design.first_documents] + 1)
