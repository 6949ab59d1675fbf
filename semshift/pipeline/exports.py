"""The stages that export stored results to files for other programs. No query reads these files."""

from semshift.analysis.methods_paragraph import write_methods_paragraph
from semshift.pipeline.stage import Job, Stage
from semshift.storage.csv_export import write_csv
from semshift.storage.run_directory import EXPORTED_TABLES, METRICS_FILE, USER_TERMS_FILE


class ExportTables(Stage):
    """Writes the exports that are missing, so that one that the user edited remains, and `words.csv`."""

    name = "export_tables"
    inputs = (METRICS_FILE,)
    outputs = (*(f"{name}.csv" for name in EXPORTED_TABLES), "methods.txt")
    defers_discard = always_runs = True

    def run(self, job: Job) -> None:
        run = job.run
        for name in EXPORTED_TABLES:
            if not (job.directory / f"{name}.csv").exists():
                write_csv(job.directory / f"{name}.csv", getattr(run, name))
        if not (job.directory / "methods.txt").exists():
            write_methods_paragraph(run)
        if job.settings.words:
            user_terms = run.own_terms()
            write_csv(job.directory / USER_TERMS_FILE, user_terms)
            has_evidence = user_terms["uses"].is_not_null() | user_terms["note"].is_null()
            run.settings.report.words += user_terms["word"].filter(has_evidence).to_list()


class ExportVectors(Stage):
    """Writes one word2vec file for each period."""

    name = "export_vectors"
    inputs = ("embeddings",)
    outputs = ("vectors",)
    protected_outputs = ("vectors/*",)
    always_runs = True

    def run(self, job: Job) -> None:
        from semshift.embeddings.io.vector_files import export_vectors

        export_vectors(job.run.trajectories, job.directory / "vectors")
