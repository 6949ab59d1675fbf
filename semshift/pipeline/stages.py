"""Selects the stages of each job by the kind of its input. A new stage is listed here."""

from pathlib import Path

from semshift.config import Settings
from semshift.pipeline.build_vocabulary import BuildVocabulary
from semshift.pipeline.encode_occurrences import DiscardVerification, EncodeOccurrences
from semshift.pipeline.exports import ExportTables, ExportVectors
from semshift.pipeline.induce_senses import InduceSenses
from semshift.pipeline.load_corpus import LoadCorpus
from semshift.pipeline.rank_terms import RankTerms
from semshift.pipeline.record_input import RecordInput
from semshift.pipeline.runner import Runner
from semshift.pipeline.screen_terms import ScoreTerms, ScreenTerms
from semshift.pipeline.stage import DATA, Stage
from semshift.pipeline.train_embeddings import ImportVectors, TrainEmbeddings
from semshift.pipeline.write_report import WriteReport
from semshift.storage.run_directory import CHECKPOINT_FILE, METRICS_FILE


def select_embedding_stages(settings: Settings) -> list[Stage]:
    """Return the stages that lead from the input in `settings` to stored trajectories."""
    if settings.data.is_text:
        return [RecordInput(), LoadCorpus(), BuildVocabulary(), TrainEmbeddings()]
    return [RecordInput(), ImportVectors()]


def select_screening_stage(settings: Settings) -> Stage:
    """Return the stage that scores every term of the input in `settings`."""
    return ScoreTerms() if settings.data.kind.has_provided_uses else ScreenTerms()


def select_verification_stages(settings: Settings) -> list[Stage]:
    """Return the stages that lead from the screening's ranking to the final one."""
    if settings.stores_sense_table:
        return [EncodeOccurrences(), InduceSenses(), RankTerms()]
    return [DiscardVerification()]


def select_export_stages() -> list[Stage]:
    """Return the stages that export a stored ranking."""
    return [ExportTables(), WriteReport()]


class _FinetuneEncoder(Stage):
    """Only declares the settings and results of `finetune_encoder.run_finetuning`, which does the training."""

    name = "finetune_encoder"
    config_keys = ("terms", "embedding", "seed", "model", "score", "trainer", "callbacks", "tuning", "encoder")
    inputs = (DATA,)
    protected_outputs = (METRICS_FILE, CHECKPOINT_FILE)


def initialize_finetuning_run(directory: Path, settings: Settings, input_digest: str) -> None:
    """Record a fine-tuning job, or refuse it if the directory holds results of other settings or data.

    Args:
        directory: The run directory, which the caller has locked.
        settings: The job's settings.
        input_digest: The digest of the training data and the initial model.
    """
    Runner(directory).initialize(settings, input_digest, [_FinetuneEncoder()], [ExportVectors()])
