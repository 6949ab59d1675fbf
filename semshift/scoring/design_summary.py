"""Adds the unit of the permutation test to a scorer's results, and removes p-values that would be invalid."""

from dataclasses import replace

from semshift.corpus.unit_column import BLOCK_UNIT
from semshift.scoring.scorer import Scorer, Scores


def annotate_scores(scorer: Scorer, scores: Scores) -> Scores:
    """Return `scores` with the metrics and notes of the scorer's design, and without p-values if it is untestable."""
    if not scorer.material.has_text:
        return scores
    design, notes = scorer.material.design, []
    unit, unit_count = design.cluster_name or design.unit, design.count_clusters()
    scores = replace(scores, metrics=scores.metrics | {"permutation_unit": unit, "unit_count": unit_count})
    if not scorer.uses_permutation_test:
        return scores
    if design.untestable_reason:
        scores, notes = replace(scores, p_value=None), [design.untestable_reason]
    elif design.cluster_name:
        notes = [
            f"The unit of p-values and of the senses' intervals is the {unit}: {unit_count:,} units. "
            "To treat documents as independent, add data.unit=document."
        ]
    elif unit == BLOCK_UNIT:
        notes = [
            f"P-values permute {unit_count:,} blocks of about {scorer.settings.block_tokens:,} tokens. They are "
            "optimistic unless the sentences are shuffled."
        ]
    return replace(scores, notes=notes + scores.notes)
