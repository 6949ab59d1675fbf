"""A finished run without a sense table keeps its ranking, unless the job asks for another encoder."""

from dataclasses import replace
from pathlib import Path

from semshift.analysis.results import RunResults
from semshift.config import Settings
from semshift.storage.earlier_verification import FaultyEmbeddingsError, has_earlier_verification, predates_sense_table
from semshift.storage.run_directory import DamagedRecordError, read_run_record
from semshift.uses.settings import AUTOMATIC_ENCODER, COMPASS_ENCODER, VERIFICATION_OPTIONS, EncoderSettings


def resolve_encoder(settings: Settings, directory: Path) -> Settings:
    """Resolve `encoder=auto`. In a `directory` whose run has no sense table, it means that run's encoder."""
    if settings.encoder.name == AUTOMATIC_ENCODER and (stored := _read_earlier_encoder(directory)):
        return replace(settings, encoder=replace(settings.encoder, name=stored.name))
    return settings.resolve_encoder()


def keeps_earlier_ranking(settings: Settings, directory: Path) -> bool:
    """Return whether `directory` holds a valid run without a sense table, whose encoder `settings` do not change."""
    if settings.senses.file or settings.senses.dictionary or not (stored := _read_earlier_encoder(directory)):
        return False
    requested = replace(settings.encoder, top=stored.top if settings.encoder.top is None else settings.encoder.top)
    is_unchanged = all(getattr(stored, name) == getattr(requested, name) for name in ("name", *VERIFICATION_OPTIONS))
    return is_unchanged and not has_faulty_embeddings(directory)


def has_faulty_embeddings(directory: Path) -> bool:
    """Return whether the run in `directory` stores embeddings that were computed with an incomplete tokenizer."""
    run = RunResults(directory)
    try:
        _ = has_earlier_verification(run.store) and run.sense_source.stored
    except FaultyEmbeddingsError:
        return True
    return False


def _read_earlier_encoder(directory: Path) -> EncoderSettings | None:
    if not predates_sense_table(directory):
        return None
    try:
        options = read_run_record(directory)["settings"].get("encoder", {})
    except DamagedRecordError:
        return None  # The runner restores the record or refuses the directory.
    return EncoderSettings(**{"name": COMPASS_ENCODER} | options)
