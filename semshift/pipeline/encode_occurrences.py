"""The stage that samples and encodes the occurrences of the candidates and of the user's terms."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from semshift.analysis.base_run import add_base_encodings
from semshift.analysis.results import RunResults
from semshift.config import Settings
from semshift.errors import SemshiftError
from semshift.pipeline.encoding_workers import distribute_encoding
from semshift.pipeline.stage import Job, Stage
from semshift.runtime.progress import log_info
from semshift.runtime.resources import limit_blas_threads
from semshift.senses.candidates import Candidate, count_candidates, sample_candidates
from semshift.senses.shift import Shift, measure_shift
from semshift.senses.stored import SAMPLE_SCHEMA, serialize_sample
from semshift.senses.table import compute_sample_weights
from semshift.storage.atomic import discard_file, remove_managed_files, write_table
from semshift.storage.cache import compute_digest
from semshift.storage.earlier_verification import EARLIER_FILES
from semshift.storage.integrity import find_damaged_files
from semshift.storage.run_directory import (
    ENCODINGS_FILE,
    METRICS_FILE,
    OCCURRENCES_FILE,
    RANKING_EXPORTS,
    VERIFICATION_FILES,
)
from semshift.uses.encoder import Encoder
from semshift.uses.fitness import compute_encoder_weight, describe_fitness, measure_fitness
from semshift.uses.sampling import Uses, concatenate_uses
from semshift.uses.settings import VERIFICATION_OPTIONS
from semshift.uses.stored import StoredEncodings
from semshift.uses.transformer.checkpoint import compute_model_key
from semshift.uses.transformer.encoder import TransformerEncoder

# The rows of `occurrences.parquet` form the sample that scores a term, that from which its senses are induced, or both.
_ROLE_SCHEMA = {"is_scored": pl.Boolean, "is_clustered": pl.Boolean}


class EncodeOccurrences(Stage):
    """Reuses the run's stored encodings where it can, so adding a term encodes only that term."""

    name = "encode_occurrences"
    config_keys = ("encoder.name", *(f"encoder.{name}" for name in VERIFICATION_OPTIONS), "words", "senses.shift")
    inputs = (METRICS_FILE,)
    outputs = (OCCURRENCES_FILE, ENCODINGS_FILE)
    defers_discard = True

    def compute_external_inputs(self, settings: Settings) -> dict[str, str]:
        # A finished run keeps its encodings when a release replaces the packaged weights.
        return {"model": compute_digest(compute_model_key(settings.encoder)[0])} if settings.encoder.model else {}

    def discard_outputs(self, directory: Path) -> None:
        """Do nothing: `run` replaces the outputs only after it has computed new ones."""

    def discard_damaged_outputs(self, directory: Path) -> None:
        for path in find_damaged_files(directory / name for name in VERIFICATION_FILES):
            discard_file(path)

    def run(self, job: Job) -> None:
        with distribute_encoding(job.run, job.settings.trainer) as request_encoding:
            sampler = _OccurrenceSampler(job.run, request_encoding)
            occurrences = sampler.sample_terms()
        discard_verification(job.directory)
        sampler.stored.save(job.directory)
        write_table(job.directory / OCCURRENCES_FILE, occurrences)
        del job.run


class DiscardVerification(Stage):
    """Takes the place of verification in a job that has none, and removes that of an earlier job."""

    name = EncodeOccurrences.name
    inputs = (METRICS_FILE,)
    outputs = VERIFICATION_FILES

    def is_complete(self, directory: Path) -> bool:
        return not any((directory / name).exists() for name in (*VERIFICATION_FILES, *EARLIER_FILES))

    def run(self, job: Job) -> None:
        discard_verification(job.directory)
        vars(job).pop("run", None)


def discard_verification(directory: Path) -> None:
    """Delete the results of verification from the run `directory`, with the exports that show them."""
    for name in (*RANKING_EXPORTS, *reversed(VERIFICATION_FILES), *EARLIER_FILES):
        remove_managed_files(directory / name)


class _OccurrenceSampler:
    """Collects the samples of one run, and their encodings in `stored`."""

    def __init__(self, run: RunResults, request_encoding: Callable[[Encoder, Uses], None]) -> None:
        self.run, self.settings, self.request_encoding = run, run.settings, request_encoding
        self.encoder, self.stored = _select_encoder(run)

    def sample_terms(self) -> pl.DataFrame:
        """Return the content of `occurrences.parquet`."""
        run, settings = self.run, self.settings
        has_provided_uses = settings.scorer_capabilities.scores_provided_uses
        count = 0 if has_provided_uses else count_candidates(settings.encoder, run.material.corpus.token_count)
        candidates = [
            Candidate(term, score, segment, partial(run.get_uses, term))
            for term, score in run.first_ranking["word", "score"].head(count).rows()
            if run.has_uses(term) and (segment := run.get_screening_segment(term)) is not None
        ]
        samples, model = sample_candidates(
            candidates, self._measure_shifts, settings.encoder.uses, self.stored.weight, settings.seed
        )
        scored = {candidate.term: sample.uses for candidate, sample in zip(candidates, samples, strict=True)}
        clustered = {term: sample.uses for term, sample in zip(scored, samples, strict=True) if sample.has_senses}
        own_samples = self._sample_own_terms(run.first_ranking["word"].to_list() if has_provided_uses else [])
        self._encode_samples(list(own_samples.values()))
        scored |= own_samples if has_provided_uses else {}
        clustered |= own_samples

        parts = [pl.DataFrame(schema={**SAMPLE_SCHEMA, **_ROLE_SCHEMA})]
        for term in scored | clustered:
            population = run.get_uses(term)
            is_scored, is_clustered = (
                np.isin(population.positions, sample[term].positions if term in sample else [])
                for sample in (scored, clustered)
            )
            weights, is_sampled = np.zeros(len(population)), is_scored | is_clustered
            weights[is_clustered] = compute_sample_weights(population[is_clustered], population)
            rows = serialize_sample(term, population[is_sampled], weights[is_sampled])
            parts.append(rows.with_columns(is_scored=is_scored[is_sampled], is_clustered=is_clustered[is_sampled]))
        self.stored = replace(self.stored.select([*scored.values(), *clustered.values()]), slope=model.slope)
        return pl.concat(parts)

    def _sample_own_terms(self, provided_terms: list[str]) -> dict[str, Uses]:
        run, samples = self.run, {}
        for term in (*provided_terms, *(self.settings.words or [])):
            with suppress(SemshiftError):  # words.csv says why a term has no uses
                population, segment = run.get_population(term), run.get_screening_segment(term)
                samples[run.find_matches(term).term] = run.sense_source.sample_population(population, segment)
        return samples

    def _encode_samples(self, samples: list[Uses]) -> None:
        if missing := [uses for sample in samples if len(uses := sample[~self.stored.contains(sample)])]:
            uses = concatenate_uses(missing)
            self.request_encoding(self.encoder, uses)
            self.stored = self.stored.add(uses, self.encoder.analyze(uses))

    def _measure_shifts(self, samples: list[Uses], segments: list[np.ndarray]) -> list[Shift]:
        self._encode_samples(samples)
        with limit_blas_threads():
            return [
                measure_shift(self.run.material, uses, self.stored.get_encodings(uses), segment, self.settings.senses)
                for uses, segment in zip(samples, segments, strict=True)
            ]


def _select_encoder(run: RunResults) -> tuple[Encoder, StoredEncodings]:
    """Return the encoder of senses, and a store with its weight and with any of its encodings that the run has."""
    encoder, fitness = run.material.sense_encoder, None
    if isinstance(encoder, TransformerEncoder):
        stored = run.sense_source.stored if (run.directory / ENCODINGS_FILE).exists() else None
        if stored is None or stored.model_key != encoder.model_key:
            stored = add_base_encodings(run, StoredEncodings.create_empty(encoder.calibration, encoder.model_key))
        weight = run.settings.encoder.weight if run.settings.is_reranked else 0.0
        if weight is None:
            fitness = stored.fitness or measure_fitness(encoder, run.material.encoder)
            weight = compute_encoder_weight(fitness)
            log_info(describe_fitness(fitness, weight))
        if weight or fitness is None:
            return encoder, replace(stored, weight=weight, fitness=fitness)
    return run.material.encoder, StoredEncodings.create_empty(run.material.encoder.calibration, None, fitness=fitness)
