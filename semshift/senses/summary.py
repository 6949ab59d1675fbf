"""The ranking's columns that derive from a term's sense table."""

from typing import Any

import polars as pl

from semshift.scoring.ranking import SIGNIFICANCE_LEVEL
from semshift.senses.change import SenseChange
from semshift.senses.settings import SenseSettings

SHARE_COLUMNS = "new_share", "new_share_low", "new_share_high"
_DIFFERENCE_COLUMNS = "share_change_low", "share_change_high"
CHANGE_SCHEMA = pl.Schema(
    dict.fromkeys((*SHARE_COLUMNS, "earlier_share", *_DIFFERENCE_COLUMNS), pl.Float64)
    | dict.fromkeys(("change_period", "first_seen", "change_earliest", "change_latest"), pl.String)
)


def summarize_change(change: SenseChange | None, periods: list[str]) -> dict[str, Any]:
    """Return the columns of `CHANGE_SCHEMA` that `change` determines. The screening supplies the other dates."""
    if change is None:
        return {}
    row: dict[str, Any] = dict(zip(SHARE_COLUMNS, change.new_share.round(3).tolist(), strict=True))
    row |= {"earlier_share": round(change.earlier_share, 3), "change_period": periods[change.change_point]}
    row |= dict(zip(_DIFFERENCE_COLUMNS, change.difference_interval.round(3).tolist(), strict=True))
    if change.first_seen is not None:
        row["first_seen"] = periods[min(change.first_seen, change.change_point)]
    if change.interval is not None:
        row |= {"change_earliest": periods[change.interval[0]], "change_latest": periods[change.interval[1]]}
    return row


def classify_change(change: SenseChange | None, settings: SenseSettings) -> str:
    """Return `sense` if the shares moved by `senses.shift` beyond chance, and otherwise `topic`."""
    has_moved = change is not None and change.peak_gain >= settings.shift and change.p_value <= SIGNIFICANCE_LEVEL
    return "sense" if has_moved else "topic"
