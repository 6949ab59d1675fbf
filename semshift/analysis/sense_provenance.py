"""The sentences of the methods paragraph that say whose senses a run reports."""

from contextlib import suppress
from pathlib import PureWindowsPath

from semshift.analysis.results import RunResults
from semshift.errors import SemshiftError
from semshift.senses.dictionaries import WORDNET
from semshift.senses.edit_log import EditLog


def describe_sense_provenance(run: RunResults) -> list[str]:
    """Return one sentence for each of the base run, `senses.file`, `senses.dictionary` and edits that the run has."""
    settings, sentences = run.settings.senses, []
    if run.settings.embedding.base_run:
        sentences.append("The compass, the unchanged periods and the senses were taken from a run on the earlier text.")
    if settings.file and (terms := run.sense_source.user_terms):
        sentences.append(
            f"The authors defined the senses of {_format_terms(terms)} in {PureWindowsPath(settings.file).name}, "
            "and each use was assigned to the sense with the most similar examples and definition."
        )
    if settings.dictionary:
        name = "WordNet 3.0" if settings.dictionary == WORDNET else PureWindowsPath(settings.dictionary).name
        sentences.append(f"Induced senses were labelled with the nearest definitions of the dictionary {name}.")
    log, edited_terms = EditLog(run.directory), []
    for term in log.entries:
        with suppress(SemshiftError):
            edited_terms += [term] if log.read_edits(run.get_unedited_senses(term)) else []
    if edited_terms:
        sentences.append(f"The authors corrected the senses of {_format_terms(edited_terms)} after the ranking.")
    return sentences


def _format_terms(terms: list[str]) -> str:
    return ", ".join(f"“{term}”" for term in terms)
