"""The stage that writes `report.html`."""

from semshift.pipeline.stage import Job, Stage
from semshift.storage.run_directory import METRICS_FILE


class WriteReport(Stage):
    name = "write_report"
    inputs = (METRICS_FILE,)
    outputs = ("report.html",)
    # The report also depends on joined columns and on the release's templates, which the manifest does not record.
    defers_discard = always_runs = True

    def run(self, job: Job) -> None:
        if job.settings.report.enabled:
            from semshift.reporting.web.page import write_report

            write_report(job.run)
