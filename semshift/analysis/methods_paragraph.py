"""A paragraph for a paper's methods section, which describes only the steps that the run performed."""

from dataclasses import asdict, replace
from pathlib import PureWindowsPath
from typing import Any

from semshift.analysis.explanation_text import describe_verification
from semshift.analysis.results import RunResults
from semshift.analysis.sense_provenance import describe_sense_provenance
from semshift.config import Settings
from semshift.corpus.diagnostics import get_shift_notes, ignores_sentence_boundaries
from semshift.corpus.periods import YEAR_RANGE_PATTERN
from semshift.corpus.unit_column import BLOCK_UNIT, DOCUMENT_UNIT
from semshift.scoring.ranking import SIGNIFICANCE_LEVEL
from semshift.storage.atomic import write_text
from semshift.storage.run_directory import METRICS_FILE
from semshift.uses.settings import EncoderSettings

_PREPROCESSING_DESCRIPTIONS = {
    "copies": "copied text counted once",
    "spellings": "respellings were merged",
    "names": "names were set apart",
    "phrases": "fixed phrases were joined",
}
_DATA_OPTIONS = "where", "start", "end", "lemmas", "tokenizer"


def write_methods_paragraph(run: RunResults) -> None:
    """Write the methods paragraph to `methods.txt` in the run directory."""
    write_text(run.directory / "methods.txt", build_methods_paragraph(run) + "\n")


def build_methods_paragraph(run: RunResults) -> str:
    """Describe the run's input, methods, version and non-default settings in one paragraph."""
    is_ranked = (run.directory / METRICS_FILE).exists()
    sentences = [f"The analysis used {run.store.describe_release()}, with seed {run.settings.seed}."]
    sentences += _describe_text_input(run) if run.corpus else _describe_vector_input(run)
    if is_ranked:
        sentences += [_describe_scorer(run), *_describe_senses(run), *describe_sense_provenance(run)]
        sentences += _describe_significance_test(run)
    changed_options = ", ".join(f"{name}={value}" for name, value in _find_changed_options(run, is_ranked).items())
    sentences.append(f"Settings that differ from the defaults: {changed_options}." if changed_options else "")
    return " ".join(filter(None, sentences))


def _describe_periods(run: RunResults) -> str:
    data_settings, period_count = run.settings.data, len(run.periods)
    if not run.is_dated:
        return f"{period_count} groups ({', '.join(run.periods)})"
    if not run.corpus:
        return f"{period_count} periods, from {run.periods[0]} to {run.periods[-1]}"
    if data_settings.boundaries or YEAR_RANGE_PATTERN.fullmatch(run.periods[0]):
        return f"{period_count} periods ({', '.join(run.period_spans)})"
    period_length = (
        f"one {data_settings.period}"
        if isinstance(data_settings.period, str)
        else f"{data_settings.period} year{'s' * (data_settings.period != 1)}"
    )
    full_range = run.format_period_range(run.periods[0], run.periods[-1])
    period_size = "about equal size" if data_settings.equal_periods else period_length
    return f"{period_count} periods of {period_size} ({full_range})"


def _describe_text_input(run: RunResults) -> list[str]:
    term_settings, embedding_settings, corpus = run.settings.terms, run.settings.embedding, run.material.corpus
    document_count, token_count = (
        sum(int(row[name]) for row in corpus.summarize_periods()) for name in ("documents", "tokens")
    )
    sentences = [
        f"The corpus has {document_count:,} documents and {token_count:,} tokens, in {_describe_periods(run)}."
    ]
    if term_settings.enabled:
        preprocessing_steps = [f"words were lemmatised with simplemma ({term_settings.lemmas})"] * bool(
            term_settings.lemmas
        )
        is_skipped = {"names": not corpus.is_case_folded or ignores_sentence_boundaries(corpus)}
        preprocessing_steps += [
            description
            for name, description in _PREPROCESSING_DESCRIPTIONS.items()
            if getattr(term_settings, name) and not is_skipped.get(name)
        ]
        sentences += (
            [f"Where the corpus showed them, {_join_with_and(preprocessing_steps)}."] if preprocessing_steps else []
        )
    sentences += get_shift_notes(corpus)
    method = embedding_settings.capabilities.description or embedding_settings.name
    sentences.append(
        f"Word vectors of {run.trajectories.vectors.shape[2]} dimensions were trained with {method}, "
        "with a window "
        f"of {embedding_settings.window} and a minimum count of {embedding_settings.min_count}."
    )
    return sentences


def _describe_vector_input(run: RunResults) -> list[str]:
    word_count, _, dim = run.trajectories.vectors.shape
    sentence = (
        f"The input was vectors of {dim} dimensions for {word_count:,} words in {_describe_periods(run)}, without text."
    )
    if run.settings.data.aligned or run.settings.uses_paper_protocol:
        return [sentence, "They were used as given, without alignment."]
    return [sentence, "They were aligned by orthogonal Procrustes."]


def _describe_scorer(run: RunResults) -> str:
    score_settings, prefix = (
        run.settings.score,
        f"It ranked {len(run.ranking):,} {'terms' if run.corpus else 'words'} by",
    )
    model_description = f"a sequence model ({run.settings.model.name})"
    scorer = run.settings.scorer_capabilities
    # A subclass can score differently from its parent, so the parent's description does not apply.
    if not (description := vars(scorer).get("description")):
        return f"{prefix} the scorer {score_settings.name}."
    measured_quantity = "their vectors"
    if run.corpus:
        measured_quantity = f"their mean context, with at least {score_settings.min_uses} uses on each side of it"
    predictors = {"linear": "a ridge regression", "model": f"a ridge regression and {model_description}"}
    sentence = f"{prefix} {description.format(model=model_description, quantity=measured_quantity)}."
    if not scorer.removes_shared_drift:
        return sentence
    if score_settings.drift in predictors:
        sentence += f" Drift that words share was predicted by {predictors[score_settings.drift]}, and taken out."
    if run.settings.data.control:
        sentence += f" Periods were compared like with like, within {_describe_strata(run)}."
    return sentence


def _describe_strata(run: RunResults) -> str:
    control = run.settings.data.control
    if isinstance(control, list):
        return f"each combination of the columns {_join_with_and(list(map(repr, control)))}"
    return f"each value of the column {control!r}"


def _describe_unit(run: RunResults) -> str:
    unit, count = run.metrics.get("permutation_unit", DOCUMENT_UNIT), run.metrics.get("unit_count")
    prefix = f"{count:,} " if count else ""
    if unit == BLOCK_UNIT:
        return f"{prefix}blocks of about {run.settings.score.block_tokens:,} tokens"
    return f"{prefix}documents" if unit == DOCUMENT_UNIT else f"{prefix}clusters of documents (unit: {unit})"


def _describe_senses(run: RunResults) -> list[str]:
    if not (sentences := describe_verification(run)):
        return []
    sentences.append("Senses are clusters of sampled uses, and their shares and dates come from those samples.")
    test_sentence = "Terms with several senses were tested for a change of shares, and others for one of contexts."
    return sentences + [test_sentence] * run.sense_source.tests_senses


def _describe_significance_test(run: RunResults) -> list[str]:
    q_values, score_settings = run.ranking["q_value"], run.settings.score
    if not q_values.count():
        has_few_units = run.corpus and run.settings.scorer_capabilities.uses_permutation_test
        return [
            f"No significance test was made{', because there were too few independent units' * bool(has_few_units)}."
        ]
    significant_count = (q_values <= SIGNIFICANCE_LEVEL).sum()
    result_sentence = (
        f"After the Benjamini–Hochberg correction, {significant_count:,} of the terms had q ≤ {SIGNIFICANCE_LEVEL}."
    )
    if not run.settings.scorer_capabilities.uses_permutation_test:
        return [result_sentence]
    is_block_permutation = run.metrics.get("permutation_unit") == BLOCK_UNIT
    permutation_clause = (
        f", up to {score_settings.most_permutations} times, with a fitted tail beyond that"
        if run.store.has_fitted_p_value_tail
        else ""
    )
    control_clause = f" within {_describe_strata(run)}" if run.settings.data.control else ""
    caveats = ["Blocks of one text are not independent, so the p-values are optimistic."] * is_block_permutation
    return [
        f"P-values come from permuting period labels across {_describe_unit(run)}{control_clause}{permutation_clause}.",
        *caveats,
        result_sentence,
    ]


def _find_changed_options(run: RunResults, is_ranked: bool) -> dict[str, Any]:
    """Return the options that differ from their defaults, within the config groups that the run used."""
    run_settings, defaults = asdict(run.settings), asdict(Settings())
    defaults["encoder"]["name"] = replace(run.settings, encoder=EncoderSettings()).resolve_encoder().encoder.name
    config_groups = ["terms", "embedding"] if run.corpus else []
    if is_ranked:
        config_groups += ["encoder", "senses"] * bool(run.corpus) + ["score"] + ["model"] * bool(run.metrics["history"])
    options = [("data", name) for name in _DATA_OPTIONS] + [
        (group, name) for group in config_groups for name in run_settings[group]
    ]
    for group, name in ("encoder", "model"), ("senses", "file"), ("senses", "dictionary"), ("embedding", "base_run"):
        run_settings[group][name] = run_settings[group][name] and PureWindowsPath(run_settings[group][name]).name
    return {
        f"{group}.{name}": run_settings[group][name]
        for group, name in options
        if run_settings[group][name] != defaults[group][name]
    }


def _join_with_and(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
