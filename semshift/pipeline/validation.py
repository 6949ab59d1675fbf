"""Rejects a job that cannot finish, before it trains anything or changes the run directory."""

from pathlib import Path

from semshift.config import Settings
from semshift.corpus.groups import build_validated_groups
from semshift.corpus.unit_column import BLOCK_UNIT, DOCUMENT_UNIT, cluster_documents
from semshift.embeddings.trajectories import Trajectories
from semshift.errors import require
from semshift.pipeline.source import InputSource
from semshift.registry import ENCODERS
from semshift.runtime.resources import require_memory
from semshift.scoring.eras import find_eras
from semshift.storage.run_directory import ENCODINGS_FILE
from semshift.uses.finetuning.settings import TuningSettings
from semshift.uses.transformer.encoder import get_inference_engine

# The number of copies of the vectors at the peak of scoring.
_PEAK_COPY_COUNT_WITHOUT_MODEL, _PEAK_COPY_COUNT_WITH_MODEL = 5, 9
_SCALARS_PER_WORD_AND_PERIOD = 12
_LIBRARY_BYTES = 10**9
_FLOAT_BYTES = 4


def validate_embedding_job(settings: Settings) -> None:
    """Reject `settings` that apply only to a ranking."""
    settings.data.reject_options(["control", "unit"], "an embedding job compares nothing.")
    require(not settings.words, "words applies only to a ranking, and this job only trains embeddings.")


def validate_ranking_job(settings: Settings, source: InputSource) -> None:
    """Reject settings that conflict with each other, with the input or with the available memory.

    Args:
        settings: The job's settings.
        source: The job's input.
    """
    require(
        not settings.embedding.capabilities.is_static,
        f"embedding={settings.embedding.name} is the same in every period. Use it with `semshift embed`.",
    )
    ENCODERS.resolve(settings.encoder.name)
    if settings.encoder.has_sense_encoder:
        require(settings.data.is_text, f"The sense encoder reads text, and data={settings.data.name} has none.")
    require(
        settings.stores_sense_table or not (settings.senses.file or settings.senses.dictionary),
        "senses.file and senses.dictionary need text, and the default scorer or encoder=senses.",
    )
    require(settings.tuning == TuningSettings(), "The options of tuning are for data=tagged.")
    _require_scoring_memory(settings, source)
    if control_column := settings.data.control:
        require(
            settings.scorer_class.takes_control,
            f"score={settings.score.name} does not support data.control. Use score=change.",
        )
        corpus = source.training.corpus
        for column in control_column if isinstance(control_column, list) else []:
            build_validated_groups(corpus, corpus.document_metadata, column)
        build_validated_groups(corpus, corpus.document_metadata, control_column)
    if unit := settings.data.unit:
        require(
            settings.data.is_text and settings.scorer_class.uses_permutation_test,
            f"data.unit={unit} needs text and a scorer with a permutation test, such as score=change.",
        )
        if unit not in (DOCUMENT_UNIT, BLOCK_UNIT):
            cluster_documents(source.training.corpus, unit)
    if settings.needs_model:
        settings.model.get_input_period_count(len(source.period_labels))


def require_sense_encoder(settings: Settings, run_directory: Path) -> None:
    """Load the sense encoder if the job will need it, so that an unavailable model fails before hours of training.

    Args:
        settings: The job's settings.
        run_directory: The run directory. A run that is already verified may not need the model.
    """
    if settings.encoder.has_sense_encoder and not (run_directory / ENCODINGS_FILE).exists():
        get_inference_engine(settings.encoder, settings.trainer.accelerator == "cpu")


def _require_scoring_memory(settings: Settings, source: InputSource) -> None:
    """Scoring holds the vectors of the words on which drift is fitted, and a few scalars for every word."""
    period_count = len(source.period_labels)
    if settings.data.is_text:
        training = source.training
        is_rankable = (training.counts.sum(1) >= 2 * settings.score.min_uses) | (training.mask.sum(1) >= 2)
        word_count, dim = int(is_rankable.sum()), settings.embedding.dim + settings.encoder.dim
        era_count = find_eras(training.corpus.period_token_counts, settings.score)[-1] + 1
    else:
        word_count, _, dim = Trajectories.from_directory(source.vector_directory).vectors.shape
        era_count = period_count
    vector_count = word_count * period_count
    resident_vector_count = vector_count
    if settings.scorer_class.removes_shared_drift:
        resident_vector_count = min(word_count, settings.score.get_max_fitted_words(era_count)) * era_count
    copy_count = _PEAK_COPY_COUNT_WITH_MODEL if settings.needs_model else _PEAK_COPY_COUNT_WITHOUT_MODEL
    require_memory(
        _FLOAT_BYTES * (copy_count * resident_vector_count * dim + _SCALARS_PER_WORD_AND_PERIOD * vector_count),
        f"{word_count:,} words in {period_count:,} periods",
        "Raise data.period, lower embedding.dim, or add score.drift=linear.",
        _LIBRARY_BYTES,
        _FLOAT_BYTES * vector_count * dim,
    )
