"""Rendering of the explorer's page: one HTML file that contains its data, scripts and styles.

`report.html` embeds the evidence for the top words. The served page requests any word's evidence from the server.
"""

import base64
import hashlib
import json
import re
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
from threadpoolctl import threadpool_limits

from semshift.analysis.evidence import Evidence, Explainer
from semshift.analysis.explanation_text import describe_verification
from semshift.analysis.group_series import MAX_CHART_GROUPS
from semshift.corpus.disclosure import UNRESTRICTED, Disclosure, build_disclosure
from semshift.errors import SemshiftError
from semshift.reporting.run import Run
from semshift.reporting.web.page_data import build_page_data, build_term_data
from semshift.reporting.web.settings_summary import format_effective_settings, get_run_title, strip_input_directories
from semshift.runtime.progress import create_progress_bar, log_info
from semshift.scoring.ranking import SIGNIFICANCE_LEVEL
from semshift.senses.edit_log import EditLog
from semshift.storage.atomic import write_text
from semshift.storage.cache import compute_digest

_TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"
_STYLESHEET_NAMES = "page", "word", "narrow"
_SCRIPT_NAMES = (
    "dom",
    "state",
    "figure",
    "cursor",
    "charts",
    "path",
    "terms",
    "table",
    "list",
    "senses",
    "groups",
    "uses",
    "document",
    "editor",
    "measures",
    "word",
    "tabs",
    "main",
)
_MAX_LIFESPAN_DETAILS, _MIN_RELIABLE_WORD_COUNT = 10, 200
# Matches the example words in a stored note about respellings, or about changes that a column accounts for.
_NOTE_EXAMPLES_PATTERN = re.compile(r", such as .*?(?=\. To compare like with like|\.\Z)", re.DOTALL)


def write_report(run: Run) -> None:
    """Write `report.html` to the run directory, unless the existing file has the current fingerprint."""
    report_path = run.directory / "report.html"
    if report_path.exists():
        with report_path.open("rb") as file:
            if _compute_report_fingerprint(run).encode() in file.read(1000):
                return
    # A word's matrices are small, so extra threads only add synchronisation overhead.
    with create_progress_bar("Writing the report"), threadpool_limits(1):
        disclosure = build_report_disclosure(run)
        page_data = build_page_data(run, disclosure)
        details = [
            build_term_data(run, evidence) for evidence in _collect_embedded_evidence(run, page_data, disclosure)
        ]
        write_text(report_path, _render_page(run, page_data | {"details": details, "is_served": False}, disclosure))


def build_report_disclosure(run: Run) -> Disclosure:
    """Build the filter on the words that the report may show, from `report.min_documents`.

    Vector input has no documents to count, so all its words are allowed.
    """
    if not run.corpus:
        return UNRESTRICTED
    settings = run.settings
    has_lemmas = settings.terms.enabled and bool(settings.terms.lemmas)
    requested_words = [run.normalize_term(word) for word in settings.report.words]
    return build_disclosure(run.corpus, settings.report.min_documents, has_lemmas, requested_words)


def render_served_page(run: Run, disclosure: Disclosure) -> str:
    """Render the page for `semshift serve`, which has no embedded evidence."""
    server_fields = {
        "details": [],
        "is_served": True,
        "group_columns": run.group_columns,
        "most_groups": MAX_CHART_GROUPS,
    }
    return _render_page(run, build_page_data(run, disclosure) | server_fields, disclosure)


def _compute_report_fingerprint(run: Run) -> str:
    return compute_digest(
        asdict(run.settings.report),
        asdict(run.settings.senses),
        EditLog(run.directory).entries,
        version("semshift"),
        _concatenate_templates(_SCRIPT_NAMES, "js"),
    )


def _collect_embedded_evidence(run: Run, page_data: dict[str, Any], disclosure: Disclosure) -> list[Evidence]:
    report_settings, explainer = run.settings.report, Explainer(run, disclosure)
    words = page_data["ranking"]["word"][: report_settings.top]
    words += [
        row[0]
        for rows in page_data["lifespans"].values()
        for row in rows[: min(_MAX_LIFESPAN_DETAILS, report_settings.top)]
    ]
    collected_evidence = explainer.explain_terms(list(dict.fromkeys(words)), report_settings.quotes)
    for word in report_settings.words:
        try:
            collected_evidence += explainer.explain_terms([word], report_settings.quotes)
        except SemshiftError as error:
            log_info(f"report.words: {error}")
    return list({evidence.word: evidence for evidence in collected_evidence}.values())


def _concatenate_templates(names: tuple[str, ...], suffix: str) -> str:
    return "\n".join((_TEMPLATE_DIRECTORY / f"{name}.{suffix}").read_text(encoding="utf-8") for name in names)


def _build_content_security_policy(script: str, is_served: bool) -> str:
    """Build a policy that allows only `script` to run, and requests only to the page's own server."""
    checksum = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    directives = f"default-src 'none'; script-src 'sha256-{checksum}'; style-src 'unsafe-inline'; img-src data:"
    return directives + "; connect-src 'self'" * is_served


def _render_page(run: Run, page_data: dict[str, Any], disclosure: Disclosure) -> str:
    script, title = _concatenate_templates(_SCRIPT_NAMES, "js"), get_run_title(run.settings)
    page_json = json.dumps(page_data | {"title": title}, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(_TEMPLATE_DIRECTORY), autoescape=True)
    return environment.get_template("page.html").render(
        stamp=_compute_report_fingerprint(run),
        policy=_build_content_security_policy(script, page_data["is_served"]),
        title=title,
        version=version("semshift"),
        metrics=run.metrics,
        is_dated=run.is_dated,
        whole_span=run.format_period_range(run.periods[0], run.periods[-1]),
        columns=list(page_data["ranking"]),
        quotes=run.settings.report.quotes,
        warnings=_collect_warnings(run),
        notes=[
            strip_input_directories(note, run.settings)
            for note in _collect_notes(run, len(page_data["ranking"]["word"]), disclosure)
        ],
        settings=format_effective_settings(run.settings),
        # Escaping "<" prevents any text from closing the script element.
        data=page_json.replace("<", "\\u003c"),
        style=_concatenate_templates(_STYLESHEET_NAMES, "css"),
        script=script,
    )


def _collect_notes(run: Run, listed_count: int, disclosure: Disclosure) -> list[str]:
    notes = describe_verification(run) + run.metrics["notes"]
    if not disclosure.is_restricted:
        return notes
    omission_note = (
        f"Words that occur in fewer than {disclosure.min_documents} documents are left out, except inside quotations "
        f"(report.min_documents). That leaves out {len(run.ranking) - listed_count:,} of the ranked words."
    )
    return [*(_NOTE_EXAMPLES_PATTERN.sub("", note) for note in notes), omission_note]


def _collect_warnings(run: Run) -> list[str]:
    warnings = []
    if len(run.ranking) < _MIN_RELIABLE_WORD_COUNT and not run.settings.scorer_capabilities.scores_provided_uses:
        warnings.append(f"Only {len(run.ranking)} words could be ranked, too few to learn what is usual. Add text.")
    if run.ranking["q_value"].count() and not (run.ranking["q_value"] <= SIGNIFICANCE_LEVEL).any():
        warnings.append(
            "No change stands out from sampling noise, so the order may be chance. Add documents, or raise data.period."
        )
    return warnings
