"""The effect of document covariates on a term's occurrence embeddings, each with the others held fixed."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from semshift.analysis.results import RunResults
from semshift.analysis.sense_table import MAX_GROUPS
from semshift.corpus.groups import get_metadata_column
from semshift.errors import require
from semshift.runtime.progress import log_info
from semshift.stats.bootstrap import MIN_DOCUMENTS
from semshift.stats.embedding_regression import EffectEstimate, estimate_effects

PERIOD_COVARIATE = "period"
_POOLED_LEVEL = "(the rest)"


def build_regression_table(
    run: RunResults, term: str, covariates: str | Iterable[str], unit: str | None = None
) -> pl.DataFrame:
    """Build a table with one row for each coefficient. `Run.regress_embeddings` describes it."""
    names = [covariates] if isinstance(covariates, str) else list(dict.fromkeys(covariates))
    require(names, "Name at least one covariate.")
    uses, embeddings = run.encode_contexts(term)
    documents = run.material.corpus.sentence_documents[uses.sentences]

    def read_column(name: str) -> pl.Series:
        if name == PERIOD_COVARIATE:
            return pl.Series(name, uses.periods) if run.is_dated else pl.Series(name, run.periods)[uses.periods]
        return get_metadata_column(run.material.columns, name)[documents]

    units = pl.Series(run.material.design.get_clusters(uses.units)) if unit is None else read_column(unit)
    columns = [*map(read_column, names), units]
    is_complete = np.all([column.is_not_null().to_numpy() for column in columns], 0)
    if not is_complete.all():
        log_info(f"{(~is_complete).sum():,} of {len(uses):,} uses have an empty covariate or unit, and are excluded.")
    *columns, units = (column.filter(is_complete) for column in columns)
    clusters = units.rank("dense").to_numpy().astype(int) - 1
    require(
        units.n_unique() >= MIN_DOCUMENTS,
        f"{term!r} occurs in {units.n_unique()} complete units, and a regression needs {MIN_DOCUMENTS}.",
    )
    regressors = [regressor for column in columns for regressor in _encode_covariate(column, term)]
    design = np.stack([values for _, _, values in regressors], 1)
    require(
        np.linalg.matrix_rank(design - design.mean(0)) == len(regressors),
        f"The covariates {', '.join(names)} are collinear for {term!r}. Remove one that the others determine.",
    )
    rows = []
    estimates = estimate_effects(design, embeddings[is_complete], clusters)
    for (name, reference, values), estimate in zip(regressors, estimates, strict=True):
        # A level that lies in one cluster has no residual variation from which to estimate its noise.
        sides = [clusters[values == 1], clusters[values == 0]] if reference else []
        is_estimable = all(len(np.unique(side)) > 1 for side in sides)
        rows.append((name, reference, *(estimate if is_estimable else [None] * len(estimate))))
    schema = dict.fromkeys(("covariate", "reference"), pl.String) | dict.fromkeys(EffectEstimate._fields, pl.Float64)
    return pl.DataFrame(rows, schema, orient="row").with_columns(pl.col(pl.Float64).round_sig_figs(4))


def _encode_covariate(column: pl.Series, term: str) -> list[tuple[str, str | None, np.ndarray]]:
    """Return the name, the reference level and the values of each regressor of `column`."""
    require(column.n_unique() > 1, f"The covariate {column.name} has one value in the uses of {term!r}.")
    numbers = column.cast(pl.Float64, strict=False).to_numpy()
    if np.isfinite(numbers).all() and len(np.unique(numbers)) > 2:
        return [(column.name, None, (numbers - numbers.mean()) / numbers.std())]
    cells = column.cast(pl.String).alias("level")
    reference, *levels = cells.value_counts().sort("count", "level", descending=[True, False])["level"]
    indicators = {level: cells == level for level in levels[: MAX_GROUPS - 1]}
    if len(levels) > len(indicators):
        indicators[_POOLED_LEVEL] = cells.is_in(levels[len(indicators) :])
    return [(f"{column.name}={level}", reference, mask.to_numpy().astype(float)) for level, mask in indicators.items()]
