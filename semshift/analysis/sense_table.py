"""A term's sense table, and its senses' shares, as tidy tables."""

from typing import Any

import polars as pl

from semshift.analysis.concordance import append_metadata
from semshift.analysis.results import RunResults
from semshift.corpus.groups import get_metadata_column, group_documents
from semshift.senses.stored import serialize_sense_table

MAX_GROUPS = 12
_SCHEMA_OVERRIDES = dict.fromkeys(("share", "low", "high"), pl.Float64)


def build_senses_table(run: RunResults, term: str, by: str | None = None) -> pl.DataFrame:
    """Build a table with one row for each sense and period of `term`.

    With `by`, senses are still induced from the whole corpus, and shares are computed within each of the
    `MAX_GROUPS` largest groups. `Run.senses` describes the arguments and the columns.
    """
    term_senses, material = run.get_term_senses(term), run.material
    senses = term_senses.describe(include_quotes=False)
    group_rows: list[tuple[dict[str, str], list[list[dict[str, Any]]]]] = [({}, [sense.by_period for sense in senses])]
    if by is not None:
        groups = group_documents(material.corpus, get_metadata_column(material.columns, by))
        unit_group_indices = groups.document_group_indices[material.design.first_documents]
        group_rows = [
            ({"group": group_name}, term_senses.build_period_rows(unit_group_indices == group_index))
            for group_index, group_name in enumerate(groups.names[:MAX_GROUPS])
        ]
    rows = [
        group_fields | {"sense": sense.number, "label": sense.label} | row | {"gained": sense.gained}
        for group_fields, sense_rows in group_rows
        for sense, period_rows in zip(senses, sense_rows, strict=True)
        for row in period_rows
    ]
    table = pl.DataFrame(rows, schema_overrides=_SCHEMA_OVERRIDES)
    return table.select(pl.exclude("count", "gained"), "count", "gained")


def build_occurrences_table(run: RunResults, term: str) -> pl.DataFrame:
    """Build the rows of the sense table of `term`, in corpus order. `Run.get_occurrences` describes the columns."""
    term_senses, material = run.get_term_senses(term), run.material
    rows = serialize_sense_table(material, term_senses.term, term_senses.table)
    documents = rows["document"].to_numpy()
    table = rows.select(
        "term",
        "position",
        document=material.corpus.documents["id"][documents],
        date=material.corpus.documents["date"][documents],
        period=pl.Series(run.periods)[rows["period"]],
        **{name: name for name in ("sense", "probability", "weight")},
        embedding=pl.Series(term_senses.table.encodings.embeddings),
    )
    return append_metadata(run, table, documents).sort("position")
