"""Decides which shifts in the diagnostics preprocessing removes, and reports the others."""

from typing import NamedTuple

import numpy as np
import polars as pl

from semshift.corpus.diagnostics import compute_diagnostics, describe_shifts, find_foreign_documents
from semshift.corpus.index import DatedCorpus

_MAX_FOREIGN_SHARE = 0.5  # of a period. A larger share is that period's own language, and is not excluded.
_REMEDIES = {
    "case": "Case and sentence boundaries are therefore ignored in all periods, and names are not separated.",
    "punctuation": "Marks and sentence boundaries are therefore ignored in all periods, and names are not separated.",
    "other_language": "Those documents are therefore excluded, like duplicates.",
}
_WARNING = "Warning: {} This is not corrected, so it can cause significant changes that are not changes of meaning."


class ComparabilityPlan(NamedTuple):
    """The diagnostics of a corpus, and the response to them.

    Attributes:
        diagnostics: The result of `compute_diagnostics`.
        neutralized: The shifting properties that preprocessing makes comparable.
        is_excluded: For each document, whether it is excluded for its language.
        notes: One message for each shifting property.
    """

    diagnostics: pl.DataFrame
    neutralized: list[str]
    is_excluded: np.ndarray
    notes: list[str]


def plan_comparability(corpus: DatedCorpus, is_enabled: bool = True) -> ComparabilityPlan:
    """Diagnose the surface `corpus`. Unless `is_enabled`, every shift gets a warning and none is neutralized."""
    is_foreign = find_foreign_documents(corpus)
    diagnostics = compute_diagnostics(corpus, is_foreign)
    shifts = describe_shifts(corpus, diagnostics)
    has_remedy = dict.fromkeys(("case", "punctuation"), corpus.is_case_folded)  # Only for the built-in tokenizer.
    has_remedy["other_language"] = (diagnostics["other_language"] < _MAX_FOREIGN_SHARE).all()
    neutralized = [name for name in shifts if is_enabled and has_remedy.get(name)]
    notes = [
        f"{text} {_REMEDIES[name]}" if name in neutralized else _WARNING.format(text) for name, text in shifts.items()
    ]
    return ComparabilityPlan(diagnostics, neutralized, is_foreign & ("other_language" in neutralized), notes)
