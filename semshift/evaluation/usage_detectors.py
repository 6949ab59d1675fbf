"""Runs a user's detector, a function from a table of one word's uses to its change score."""

import math
from numbers import Real

import numpy as np
import polars as pl

from semshift.analysis.concordance import build_lines_table
from semshift.analysis.results import RunResults
from semshift.errors import require
from semshift.registry import DETECTORS
from semshift.runtime.progress import create_progress_bar


def build_uses_table(run: RunResults, word: str) -> pl.DataFrame:
    """Return the `word`, `period`, `text`, `start`, `end` and `embedding` of each sampled use of `word`."""
    table = run.get_unedited_senses(word).table
    lines = build_lines_table(run, table.uses, table.senses, table.probabilities)
    start = pl.col("left").str.len_chars().cast(pl.Int64)
    return lines.select(
        word=pl.lit(word),
        period="period",
        text=pl.concat_str("left", "match", "right"),
        start=start,
        end=start + pl.col("match").str.len_chars(),
        embedding=pl.Series(table.encodings.embeddings),
    )[np.lexsort((table.uses.positions, table.uses.periods))]


def run_detector(run: RunResults, name: str, words: list[str]) -> np.ndarray:
    """Return the score that the detector with the dotted path `name` gives each of `words`."""
    require("." in name, f"task.methods={name}: task=gold takes the dotted path of a function.")
    detector, scores = DETECTORS.resolve(name), []
    with create_progress_bar("Running the detector", len(words)) as advance:
        for word in words:
            score = detector(build_uses_table(run, word))
            is_valid = isinstance(score, Real | np.bool_) and math.isfinite(score)
            require(is_valid, f"{name} returned {score!r} for {word!r}, and must return a finite number.")
            scores.append(float(score))
            advance(1)
    return np.array(scores)
