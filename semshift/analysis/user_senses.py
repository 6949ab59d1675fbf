"""Applies a sense inventory to a run, and exports a run's senses as an inventory."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from semshift.analysis.results import RunResults
from semshift.errors import SemshiftError, require
from semshift.runtime.progress import log_info
from semshift.senses.classifier import SenseClassifier, SenseLabel
from semshift.senses.definitions import require_definition_encoder
from semshift.senses.inventory import UserSense, format_inventory
from semshift.senses.reading import TermSenses
from semshift.senses.supervised import fit_classifier, select_representative_rows
from semshift.senses.table import SenseTable
from semshift.storage.atomic import write_text
from semshift.uses.passages import embed_passages, format_definition_passage, format_marked_text, parse_marked_text
from semshift.uses.transformer.encoder import TransformerEncoder

DEFAULT_EXAMPLE_COUNT = 8


def fit_user_senses(run: RunResults, term: str, senses: list[UserSense], table: SenseTable) -> SenseClassifier:
    """Fit the classifier of the user's `senses` of `term`. `table` supplies a sample of its occurrences."""
    run.sense_source.require_original_model()
    encoder, population, examples = run.sense_source.encoder, run.get_population(term), []
    pinned_senses: dict[int, int] = {}
    for index, sense in enumerate(senses):
        positions = [example for example in sense.examples if isinstance(example, int)]
        uses = population[np.isin(population.positions, positions)]
        for position in positions:
            if position not in uses.positions:
                log_info(f"{sense.location}: {position} is not a position of {term!r} in this corpus, and is skipped.")
            elif pinned_senses.setdefault(position, index) != index:
                raise SemshiftError(f"{sense.location}: the position {position} is an example of two senses.")
        passages = [passage for text in sense.examples if (passage := parse_marked_text(str(text)))]
        if sense.definition and not (passages or len(uses)):
            require_definition_encoder(encoder, f"{sense.location}: {sense.name!r} has no example, and a definition")
        if sense.definition and isinstance(encoder, TransformerEncoder):
            passages.append(format_definition_passage(term, sense.definition))
        require(passages or len(uses), f"{sense.location}: {sense.name!r} has no valid example, and no definition.")
        parts = [encoder.encode(uses)] if len(uses) else []
        examples.append(np.concatenate(parts + ([embed_passages(encoder, passages)] if passages else [])))
    labels = [SenseLabel(sense.name, sense.definition) for sense in senses]
    classifier = fit_classifier(examples, labels, table.encodings.embeddings, table.calibration, run.settings.senses)
    return replace(classifier, pinned_senses=pinned_senses)


def list_sense_names(term_senses: TermSenses) -> list[str]:
    """Return a unique name for each sense: the user's, or else its label, with its number if that is repeated."""
    labels = [sense.label for sense in term_senses.describe(include_quotes=False)]
    return [label if labels.count(label) == 1 else f"{label} {index + 1}" for index, label in enumerate(labels)]


def require_new_file(path: Path) -> None:
    """Raise `SemshiftError` if `path` exists, because the user may have edited it."""
    require(not path.exists(), f"{path} already exists, and is never overwritten. Choose another path.")


def format_senses_file(run: RunResults, terms: Iterable[str], example_count: int = DEFAULT_EXAMPLE_COUNT) -> str:
    """Return the current senses of `terms`, with any edits, as the content of a file for `senses.file`.

    Each sense has `example_count` representative sentences, and those that the user assigned to it.
    """
    require(example_count > 0, f"example_count={example_count} must be at least 1.")
    all_senses = map(run.get_term_senses, terms)
    return format_inventory({senses.term: _export_senses(senses, example_count) for senses in all_senses})


def write_senses_file(run: RunResults, terms: Iterable[str], path: Path, example_count: int) -> None:
    """Write the result of `format_senses_file` to the new file `path`."""
    require_new_file(path)
    write_text(path, format_senses_file(run, terms, example_count))


def _export_senses(term_senses: TermSenses, example_count: int) -> list[UserSense]:
    table, population, senses = term_senses.table, term_senses.population, []
    for index, (name, label) in enumerate(zip(list_sense_names(term_senses), table.clusters.labels, strict=True)):
        members = table.select_rows(table.senses == index)
        positions = [position for position, sense in table.clusters.pinned_senses.items() if sense == index]
        rows = select_representative_rows(members.encodings.embeddings, example_count)
        positions += members.uses.positions[rows].tolist()
        uses = population[np.isin(population.positions, positions)]
        passages = map(term_senses.material.corpus.around, uses.positions, uses.token_counts)
        examples: list[str | int] = list(dict.fromkeys(map(format_marked_text, passages)))
        if examples or label.definition:
            senses.append(UserSense(name, label.definition, examples))
    return senses
