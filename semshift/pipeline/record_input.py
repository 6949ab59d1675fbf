"""The stage that stores what reading the input revealed: notes for the user, and any known changed words."""

from semshift.pipeline.stage import DATA, Job, Stage
from semshift.runtime.progress import log_info
from semshift.storage.artifacts import FORMAT
from semshift.storage.atomic import write_json
from semshift.storage.run_directory import INPUT_METADATA_FILE


class RecordInput(Stage):
    name = "record_input"
    inputs = (DATA,)
    outputs = (INPUT_METADATA_FILE,)
    always_runs = True

    def run(self, job: Job) -> None:
        for note in job.source.notes:
            log_info(note)
        metadata = {"format": FORMAT, "notes": job.source.notes, "changed_words": job.source.changed_words}
        write_json(job.directory / INPUT_METADATA_FILE, metadata)
