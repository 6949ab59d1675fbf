"""The stage that copies the tokenized corpus into the run, so that the run opens without the cache or the input."""

from pathlib import Path

from semshift.pipeline.stage import DATA, Job, Stage
from semshift.storage.atomic import write_text
from semshift.storage.cache import copy_cache_entry, verify_checksums

_GIT_ATTRIBUTES_FILE = "corpus/.gitattributes"


class LoadCorpus(Stage):
    name = "load_corpus"
    inputs = (DATA,)
    outputs = ("corpus",)

    def is_complete(self, directory: Path) -> bool:
        return (directory / _GIT_ATTRIBUTES_FILE).exists() and super().is_complete(directory)

    def run(self, job: Job) -> None:
        if not verify_checksums(job.directory / "corpus"):
            copy_cache_entry(job.source.cache_directories["corpus"], job.directory / "corpus")
        if not (job.directory / _GIT_ATTRIBUTES_FILE).exists():
            # Quoted text can mix LF and CRLF, and git's conversion of such a file cannot be undone.
            write_text(job.directory / _GIT_ATTRIBUTES_FILE, "/text.bin -text\n/words.txt -text\n")
