"""The stages that give a run its trajectories: by training them on text, or by importing vector files."""

from pathlib import Path

from semshift.pipeline.stage import DATA, Job, Stage
from semshift.storage.atomic import remove_managed_files
from semshift.storage.cache import copy_cache_entry
from semshift.storage.run_directory import CACHED_DIRECTORIES


class TrainEmbeddings(Stage):
    name = "train_embeddings"
    config_keys: tuple[str, ...] = ("embedding", "seed")
    inputs: tuple[str, ...] = ("corpus", "terms")
    outputs = ("embeddings",)

    def discard_outputs(self, directory: Path) -> None:
        """New embeddings index the cache's corpus and terms, which can differ from copies of an earlier release."""
        for name in CACHED_DIRECTORIES:
            remove_managed_files(directory / name)

    def run(self, job: Job) -> None:
        copy_cache_entry(job.source.build_embeddings(), job.directory / "embeddings")


class ImportVectors(TrainEmbeddings):
    name = "import_vectors"
    config_keys = ("terms", "embedding", "seed")
    inputs = (DATA,)
