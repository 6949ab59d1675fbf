"""The columns that a term's sense table determines, in the ranking and in the table of the user's terms."""

from typing import Any

from semshift.analysis.results import RunResults
from semshift.senses.change import SenseChange
from semshift.senses.shift import Shift
from semshift.senses.summary import classify_change, summarize_change


def build_verification_row(run: RunResults, term: str, shift: Shift, change: SenseChange | None) -> dict[str, Any]:
    """Return `kind`, the shares and dates, and `p_value` if the test of the senses replaces the screening's."""
    row = summarize_change(change, run.periods)
    row["kind"] = run.get_lexical_kind(term) or shift.kind or classify_change(change, run.settings.senses)
    if change and run.sense_source.tests_senses and not run.material.design.untestable_reason:
        row["p_value"] = change.p_value
    return row
