"""The stage that scores every term, and writes the first ranking."""

import gc
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from safetensors.numpy import save

from semshift.config import Settings
from semshift.errors import DivergenceError
from semshift.pipeline.earlier_runs import has_faulty_embeddings
from semshift.pipeline.stage import Job, Stage
from semshift.registry import ENCODERS
from semshift.reporting.run import Run
from semshift.reporting.tracking import Tracker
from semshift.runtime.progress import log_info
from semshift.scoring.attestation import list_unranked_words
from semshift.scoring.design_summary import annotate_scores
from semshift.scoring.material import Material
from semshift.scoring.ranking import SIGNIFICANCE_LEVEL, build_factors_table, build_ranking_table
from semshift.scoring.scorer import Scores
from semshift.storage.artifacts import FORMAT
from semshift.storage.atomic import remove_managed_files, write_atomically, write_json
from semshift.storage.run_directory import (
    CHANGE_ARRAYS_FILE,
    CHECKPOINT_FILE,
    ENCODER_BASIS_FILE,
    EXPORTED_TABLES,
    METRICS_FILE,
    TABLE_FILES,
)
from semshift.storage.writers import write_array, write_parquet
from semshift.uses.compass import CompassEncoder, VerifiedCompassEncoder
from semshift.uses.settings import COMPASS_ENCODER, VERIFICATION_OPTIONS

type History = list[dict[str, float]]


class ScoreTerms(Stage):
    """Scores terms with all of the encoder's settings fixed, as a ranking of provided uses requires."""

    name = "screen_terms"
    config_keys = ("model", "score", "trainer", "callbacks", "encoder", "data.control", "data.unit")
    inputs = ("embeddings",)
    outputs = (*TABLE_FILES.values(), CHANGE_ARRAYS_FILE, METRICS_FILE)
    protected_outputs = (METRICS_FILE, CHECKPOINT_FILE)

    def is_complete(self, directory: Path) -> bool:
        return super().is_complete(directory) and not self.has_invalid_scores(directory)

    def has_invalid_scores(self, directory: Path) -> bool:
        """Return whether the stored scores come from an encoder with an incomplete tokenizer."""
        return has_faulty_embeddings(directory)

    def select_config(self, settings: dict[str, Any]) -> dict[str, Any]:
        config = super().select_config(settings)
        del config["encoder.top"], config["encoder.uses"], config["encoder.weight"]  # These concern candidates.
        return config

    def run(self, job: Job) -> None:
        run, directory = job.run, job.run.directory
        settings = replace(job.settings, callbacks=job.settings.callbacks | job.callbacks)
        scores, history = compute_scores(run.material, settings, directory / CHECKPOINT_FILE, job.tracker)
        for note in scores.notes:
            log_info(note)
        tables = _build_tables(run, scores)
        metrics = _compute_metrics(run, scores, tables, history)
        _write_arrays(run, scores)
        for name, table in tables.items():
            with write_atomically(directory / TABLE_FILES[name]) as temporary_path:
                write_parquet(temporary_path, table)
        for name in EXPORTED_TABLES:
            remove_managed_files(directory / f"{name}.csv")  # ExportTables writes it again, with any verification.
        write_json(directory / METRICS_FILE, metrics)  # Written last: its presence marks the run as finished.


class ScreenTerms(ScoreTerms):
    """Scores terms without the sense encoder, which can therefore be added to a finished run or changed."""

    def has_invalid_scores(self, directory: Path) -> bool:
        return False

    def select_config(self, settings: dict[str, Any]) -> dict[str, Any]:
        config = super().select_config(settings)
        for name in VERIFICATION_OPTIONS:
            config.pop(f"encoder.{name}", None)
        if ENCODERS.is_built_in(config["encoder.name"]):
            config["encoder.name"] = COMPASS_ENCODER  # All of them screen with it.
        return config


def compute_scores(
    material: Material, settings: Settings, checkpoint_path: Path, tracker: Tracker | None = None
) -> tuple[Scores, History]:
    """Score every term, after fitting the sequence model if the scorer needs one.

    Args:
        material: The trajectories and the corpus.
        settings: Selects the scorer, the model and the trainer.
        checkpoint_path: The model's checkpoint. Training resumes from it if it exists.
        tracker: Receives the training metrics.

    Returns:
        The scores, and the model's metrics for each epoch, which are empty without a model.
    """
    scorer = settings.scorer_class(material, settings.model, settings.seed)
    if not settings.needs_model:
        return annotate_scores(scorer, scorer.scores(None)), []
    from semshift.models.fit import fit_model, load_model, predict_folds

    task, loggers = scorer.task(), tracker.create_loggers() if tracker else []
    fit_model(
        task, settings.model, settings.trainer, settings.seed, checkpoint_path, loggers, callbacks=settings.callbacks
    )
    try:
        model = load_model(checkpoint_path)
    except DivergenceError:
        remove_managed_files(checkpoint_path)
        raise
    predictions = predict_folds(model, task)
    del task
    gc.collect()  # The trainer is in a reference cycle, and holds the task.
    return annotate_scores(scorer, scorer.scores(predictions)), model.history


def _build_tables(run: Run, scores: Scores) -> dict[str, pl.DataFrame]:
    ranking = build_ranking_table(scores, run.trajectories)
    untested_words = run.trajectories.words if run.settings.uses_paper_protocol else []
    unranked = list_unranked_words(run.material, ranking["word"], untested_words)
    if run.settings.scorer_class.scores_provided_uses:
        is_provided = pl.col("word").is_in(run.material.corpus.provided_words)
        unranked = unranked.filter(is_provided).with_columns(reason=pl.lit("too rare"))
    return {"factors": build_factors_table(scores, run.trajectories), "unranked": unranked, "ranking": ranking}


def _compute_metrics(run: Run, scores: Scores, tables: dict[str, pl.DataFrame], history: History) -> dict[str, Any]:
    ranking = tables["ranking"]
    metrics: dict[str, Any] = {"format": FORMAT, "ranked": len(ranking), "unranked": len(tables["unranked"])}
    metrics |= scores.metrics
    if scores.p_value is not None:
        metrics["significant"] = int((ranking["q_value"] <= SIGNIFICANCE_LEVEL).sum())
    if history:
        metrics |= {name: history[-1][name] for name in ("train_loss", "val_loss", "val_cosine")}
    if changed_words := run.input_metadata["changed_words"]:
        from semshift.stats.ranking_metrics import compute_rank_metrics

        metrics |= compute_rank_metrics(ranking["score"].to_numpy(), ranking["word"].is_in(changed_words).to_numpy())
    periods: list[Any] = run.corpus.summarize_periods() if run.corpus else [{"period": label} for label in run.periods]
    for period, word_count in zip(periods, run.trajectories.mask.sum(0).tolist(), strict=True):
        period["words"] = word_count
    return metrics | {"notes": run.input_metadata["notes"] + scores.notes, "periods": periods, "history": history}


def _write_arrays(run: Run, scores: Scores) -> None:
    curves = np.full(run.trajectories.mask.shape, np.nan, np.float32)
    segments = np.zeros((len(curves), 2), np.int32)
    curves[scores.rows], segments[scores.rows] = scores.curves, scores.segments
    with write_atomically(run.directory / CHANGE_ARRAYS_FILE) as temporary_path:
        temporary_path.write_bytes(save({"curves": curves, "segments": segments, **scores.arrays}))
    remove_managed_files(run.directory / ENCODER_BASIS_FILE)
    # Not a user's subclass, because a run with a stored basis is reopened with `CompassEncoder`.
    encoder: Any = vars(run.material).get("encoder")
    if type(encoder) in (CompassEncoder, VerifiedCompassEncoder):
        with write_atomically(run.directory / ENCODER_BASIS_FILE) as temporary_path:
            write_array(temporary_path, encoder.basis)
