"""The stage that clusters each verified term's occurrences, applies the user's senses, and stores the sense table."""

from dataclasses import asdict
from pathlib import Path

import polars as pl

from semshift.analysis.base_run import BaseRun
from semshift.analysis.results import RunResults
from semshift.analysis.user_senses import fit_user_senses
from semshift.config import Settings
from semshift.errors import SemshiftError, require
from semshift.pipeline.stage import Job, Stage
from semshift.runtime.progress import create_progress_bar, log_info
from semshift.runtime.resources import limit_blas_threads
from semshift.senses.classifier import SenseClassifier
from semshift.senses.definitions import label_senses
from semshift.senses.dictionaries import open_dictionary
from semshift.senses.inventory import read_inventory
from semshift.senses.stored import deserialize_sample, write_sense_tables
from semshift.senses.table import SenseTable, induce_sense_table
from semshift.storage.artifacts import read_parquet
from semshift.storage.cache import Cache, compute_digest
from semshift.storage.journal import compute_file_digest
from semshift.storage.run_directory import CENTROIDS_FILE, ENCODINGS_FILE, OCCURRENCES_FILE, SENSE_TABLE_FILE


class InduceSenses(Stage):
    name = "induce_senses"
    config_keys = ("senses",)
    inputs = (OCCURRENCES_FILE, ENCODINGS_FILE)
    outputs = (CENTROIDS_FILE, SENSE_TABLE_FILE)
    defers_discard = True

    def compute_external_inputs(self, settings: Settings) -> dict[str, str]:
        """Reading the files validates them before any stage runs."""
        digests, options = {}, settings.senses
        if options.file:
            inventory = read_inventory(options.file)
            digests["senses"] = compute_digest({term: list(map(asdict, senses)) for term, senses in inventory.items()})
        if options.dictionary:
            require(settings.encoder.has_sense_encoder, "senses.dictionary needs encoder=senses.")
            files = open_dictionary(options.dictionary, Cache(settings.cache_dir)).files
            digests["dictionary"] = compute_digest(list(map(compute_file_digest, files)))
        return digests

    def discard_outputs(self, directory: Path) -> None:
        """Do nothing, so that the run keeps its senses if `senses.file` cannot be applied."""

    def run(self, job: Job) -> None:
        run, tables = job.run, {}
        source, settings = run.sense_source, run.settings.senses
        occurrences = read_parquet(run.store.get_verified_path(OCCURRENCES_FILE)).filter(pl.col("is_clustered"))
        samples, stored = occurrences.partition_by("term", as_dict=True), source.stored
        assert stored is not None
        base_run = BaseRun.open(run)
        if settings.dictionary:
            source.require_original_model()
        with create_progress_bar("Inducing senses", len(samples)) as advance, limit_blas_threads():
            for (term,), rows in samples.items():
                uses, weights = deserialize_sample(run.material, rows), rows["weight"].to_numpy()
                tables[term] = induce_sense_table(
                    uses, stored.get_encodings(uses), weights, stored.calibration, settings
                )
                if base_run:
                    tables[term] = base_run.transfer_senses(term, tables[term])
                if settings.dictionary:
                    tables[term] = label_senses(tables[term], term, source.dictionary, source.encoder, settings)
                advance(1)
        user_classifiers = _fit_user_classifiers(run, settings.file, tables) if settings.file else {}
        tables |= {term: tables[term].reclassify(user_classifiers[term]) for term in tables.keys() & user_classifiers}
        classifiers = {term: table.clusters for term, table in tables.items()} | user_classifiers
        write_sense_tables(run.material, tables, classifiers, job.directory)
        del job.run


def _fit_user_classifiers(run: RunResults, path: str, tables: dict[str, SenseTable]) -> dict[str, SenseClassifier]:
    """Return a classifier for each term of the senses file `path` that the corpus has."""
    classifiers = {}
    for query, senses in read_inventory(path).items():
        try:
            term, population = run.find_matches(query).term, run.get_population(query)
        except SemshiftError as error:
            log_info(f"{senses[0].location}: {error} Its senses are skipped.")
            continue
        require(term not in classifiers, f"{senses[0].location}: {query!r} is a second spelling of {term!r}.")
        table = tables.get(term) or run.sense_source.induce_table(population, run.get_screening_segment(term))
        classifiers[term] = fit_user_senses(run, term, senses, table)
    return classifiers
