"""The terms that entered or left the top of the ranking between two runs."""

import polars as pl

from semshift.analysis.results import RunResults
from semshift.errors import require


def build_differences_table(old_run: RunResults, new_run: RunResults, top: int) -> pl.DataFrame:
    """Build a table of the terms in the `top` of either run. `Run.compare_rankings` describes it."""
    require(top > 0, f"top={top} must be at least 1.")
    old, new = (
        run.ranking.select("word", pl.col("rank", "score", "kind").name.prefix(prefix))
        for run, prefix in ((old_run, "old_"), (new_run, "new_"))
    )
    was_top, is_top = ((pl.col(name) <= top).fill_null(False) for name in ("old_rank", "new_rank"))
    status = pl.when(~was_top).then(pl.lit("entered")).when(~is_top).then(pl.lit("left")).otherwise(pl.lit("stayed"))
    table = old.join(new, "word", "full", coalesce=True).filter(was_top | is_top)
    table = table.select("word", status.alias("status"), pl.exclude("word"))
    return table.sort("status", pl.when(is_top).then("new_rank").otherwise("old_rank"))
