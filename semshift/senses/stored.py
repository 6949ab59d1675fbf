"""Converts samples and sense tables to and from the tables that a run stores."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from semshift.scoring.material import Material
from semshift.senses.classifier import SenseClassifier, SenseLabel
from semshift.senses.table import SenseTable
from semshift.storage.atomic import write_table
from semshift.storage.run_directory import CENTROIDS_FILE, SENSE_TABLE_FILE
from semshift.uses.sampling import Uses, build_uses
from semshift.uses.stored import StoredEncodings

SAMPLE_SCHEMA: dict[str, Any] = {"term": pl.String, "position": pl.Int64, "length": pl.Int64, "weight": pl.Float64}
_SENSE_SCHEMA: dict[str, Any] = {
    **SAMPLE_SCHEMA,
    "document": pl.Int64,
    "period": pl.Int64,
    "sense": pl.Int64,
    "probability": pl.Float64,
}
_CENTROID_SCHEMA: dict[str, Any] = {
    "term": pl.String,
    "centroid": pl.List(pl.Float32),
    "variance": pl.Float64,
    "sense": pl.Int64,
    "example_count": pl.Float64,
    "name": pl.String,
    "definition": pl.String,
    "pinned_positions": pl.List(pl.Int64),
}


def serialize_sample(term: str, uses: Uses, weights: np.ndarray) -> pl.DataFrame:
    """Return one row for each of `uses`, in their order."""
    return pl.DataFrame([[term] * len(uses), uses.positions, uses.token_counts, weights], SAMPLE_SCHEMA, orient="col")


def deserialize_sample(material: Material, rows: pl.DataFrame) -> Uses:
    """Return the uses of one term's `rows`, sorted by unit."""
    positions = rows["position"].to_numpy()
    sentences = material.corpus.get_sentence_indices(positions)
    return build_uses(material.design, positions, sentences, rows["length"].to_numpy())


def serialize_sense_table(material: Material, term: str, table: SenseTable) -> pl.DataFrame:
    """Return the rows of `table`. Documents and periods are indices, and senses are numbered from 1."""
    return (
        serialize_sample(term, table.uses, table.weights)
        .with_columns(
            document=material.corpus.sentence_documents[table.uses.sentences],
            period=table.uses.periods,
            sense=table.senses + 1,
            probability=table.probabilities,
        )
        .cast(pl.Schema(_SENSE_SCHEMA))
    )


def write_sense_tables(
    material: Material, tables: dict[str, SenseTable], classifiers: dict[str, SenseClassifier], directory: Path
) -> None:
    """Write the rows of `tables` and the centroids of `classifiers`, both by term, to the run `directory`."""
    centroids = [row for term, classifier in classifiers.items() for row in _serialize_classifier(term, classifier)]
    rows = [serialize_sense_table(material, term, table) for term, table in tables.items()]
    write_table(directory / CENTROIDS_FILE, pl.DataFrame(centroids, _CENTROID_SCHEMA, orient="row"))
    write_table(directory / SENSE_TABLE_FILE, pl.concat([pl.DataFrame(schema=_SENSE_SCHEMA), *rows]))


def _serialize_classifier(term: str, classifier: SenseClassifier) -> Iterator[tuple[Any, ...]]:
    arrays = classifier.centroids, classifier.centroid_senses, classifier.example_counts
    for centroid, sense, example_count in zip(*(array.tolist() for array in arrays), strict=True):
        positions = [position for position, pinned in classifier.pinned_senses.items() if pinned == sense]
        yield term, centroid, classifier.variance, sense + 1, example_count, *classifier.labels[sense], positions


def deserialize_classifier(centroids: pl.DataFrame) -> SenseClassifier:
    """Return the classifier of one term's rows of `centroids.parquet`. The columns from `sense` on are optional."""
    vectors, variance = np.array(centroids["centroid"].to_list(), np.float32), centroids["variance"][0]
    if "sense" not in centroids:
        return SenseClassifier.from_centroids(vectors, variance)
    senses = centroids.unique("sense").sort("sense")
    return SenseClassifier(
        vectors,
        variance,
        centroids["sense"].to_numpy() - 1,
        centroids["example_count"].to_numpy(),
        [SenseLabel(*row) for row in senses["name", "definition"].rows()],
        {position: sense for sense, positions in enumerate(senses["pinned_positions"]) for position in positions},
    )


def deserialize_sense_table(
    material: Material, rows: pl.DataFrame, centroids: pl.DataFrame, stored: StoredEncodings
) -> SenseTable:
    """Return the table of one term, from its `rows` and `centroids`."""
    uses = deserialize_sample(material, rows)
    # The order of the uses depends on the permutation design, which a later release may change.
    rows = pl.DataFrame({"position": uses.positions}).join(rows, "position", maintain_order="left")
    clusters = deserialize_classifier(centroids)
    weights, senses, probabilities = (rows[name].to_numpy() for name in ("weight", "sense", "probability"))
    return SenseTable(
        uses, stored.get_encodings(uses), weights, senses - 1, probabilities, clusters, stored.calibration
    )
