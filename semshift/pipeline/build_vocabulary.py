"""The stage that stores the corpus as terms: with duplicates masked, and phrases and names joined."""

from semshift.pipeline.stage import Job, Stage
from semshift.storage.cache import copy_cache_entry


class BuildVocabulary(Stage):
    name = "build_vocabulary"
    config_keys = ("terms",)
    inputs = ("corpus",)
    outputs = ("terms",)

    def run(self, job: Job) -> None:
        if job.settings.terms.enabled:
            copy_cache_entry(job.source.cache_directories["terms"], job.directory / "terms")
