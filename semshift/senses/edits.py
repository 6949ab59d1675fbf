"""The edit operations on a sense table. Each returns a new table, and senses are numbered from 1."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from semshift.errors import SemshiftError, require
from semshift.senses.classifier import INDUCED_EXAMPLE_COUNT, SenseLabel, estimate_variance
from semshift.senses.supervised import add_example
from semshift.senses.table import SenseTable

MAX_SENSE_COUNT, MAX_NAME_LENGTH = 20, 100

type Edit = dict[str, Any]  # `action`, which selects a function of this module, and that function's arguments


def apply_edit(table: SenseTable, edit: Edit, embed_position: Callable[[int], np.ndarray]) -> SenseTable:
    """Return `table` after `edit`. `embed_position` returns the embedding of the occurrence at a corpus position."""
    match edit:
        case {"action": "rename", "sense": sense, "name": str(name)}:
            return _rename_sense(table, _get_sense_index(table, sense), " ".join(name.split()))
        case {"action": "merge", "senses": list(senses)}:
            return _merge_senses(table, sorted({_get_sense_index(table, sense) for sense in senses}))
        case {"action": "split", "sense": sense, "count": int(count)}:
            return _split_sense(table, _get_sense_index(table, sense), count)
        case {"action": "reassign", "position": int(position), "sense": sense}:
            index = _get_sense_index(table, sense)
            return table.reclassify(add_example(table.clusters, position, embed_position(position), index))
    raise SemshiftError(f"{edit!r} is not a valid edit.")


def _get_sense_index(table: SenseTable, sense: object) -> int:
    if not (isinstance(sense, int) and 1 <= sense <= table.sense_count):
        raise SemshiftError(f"sense={sense!r} must be a number from 1 to {table.sense_count}.")
    return sense - 1


def _rename_sense(table: SenseTable, index: int, name: str) -> SenseTable:
    labels = list(table.clusters.labels)
    require(0 < len(name) <= MAX_NAME_LENGTH, f"name must have 1 to {MAX_NAME_LENGTH} characters.")
    other_names = [(label.name or "").casefold() for label in labels[:index] + labels[index + 1 :]]
    require(name.casefold() not in other_names, f"Another sense has the name {name!r}. Merge the two instead.")
    labels[index] = labels[index]._replace(name=name)
    return replace(table, clusters=replace(table.clusters, labels=labels))


def _merge_senses(table: SenseTable, indices: list[int]) -> SenseTable:
    require(len(indices) > 1, "senses must have at least two different numbers.")
    classifier, targets = table.clusters, np.arange(table.sense_count)
    targets[indices] = indices[0]
    retained_indices, new_indices = np.unique(targets, return_inverse=True)
    labels = list(classifier.labels)
    labels[indices[0]] = SenseLabel(next((labels[index].name for index in indices if labels[index].name), None))
    classifier = replace(
        classifier,
        centroid_senses=new_indices[classifier.centroid_senses],
        labels=[labels[index] for index in retained_indices],
        pinned_senses={position: int(new_indices[sense]) for position, sense in classifier.pinned_senses.items()},
    )
    return replace(table.reclassify(classifier), senses=new_indices[table.senses])


def _split_sense(table: SenseTable, index: int, count: int) -> SenseTable:
    """The largest part keeps the number and the name. The other parts are appended, and no other row changes."""
    from sklearn.cluster import KMeans

    classifier, is_member = table.clusters, table.senses == index
    embeddings, max_count = table.encodings.embeddings[is_member], MAX_SENSE_COUNT + 1 - table.sense_count
    max_count = min(max_count, len(np.unique(embeddings, axis=0)))
    require(2 <= count <= max_count, f"count={count} must be at least 2, and at most {max_count} for this sense.")
    kmeans = KMeans(count, n_init=3, random_state=0).fit(embeddings)
    part_senses, size_order = np.empty(count, int), np.argsort(-np.bincount(kmeans.labels_), kind="stable")
    part_senses[size_order] = [index, *range(len(classifier), len(classifier) + count - 1)]
    # The centroids of the user's senses have unit length, so the parts are scaled like the centroids that they replace.
    is_retained = classifier.centroid_senses != index
    centroids = kmeans.cluster_centers_.astype(np.float32)
    if np.allclose(np.linalg.norm(classifier.centroids, axis=1), 1, atol=1e-3):
        centroids /= np.linalg.norm(centroids, axis=1).mean()
    senses = table.senses.copy()
    senses[is_member] = part_senses[kmeans.labels_]
    row_senses = dict(zip(table.uses.positions.tolist(), senses.tolist(), strict=True))
    labels = [*classifier.labels, *[SenseLabel()] * (count - 1)]
    labels[index] = SenseLabel(labels[index].name)
    classifier = replace(
        classifier,
        centroids=np.concatenate([classifier.centroids[is_retained], centroids]),
        variance=classifier.variance if table.sense_count > 1 else estimate_variance(embeddings, centroids),
        centroid_senses=np.append(classifier.centroid_senses[is_retained], part_senses),
        example_counts=np.append(classifier.example_counts[is_retained], [INDUCED_EXAMPLE_COUNT] * count),
        labels=labels,
        pinned_senses={key: row_senses.get(key, sense) for key, sense in classifier.pinned_senses.items()},
    )
    return replace(table.reclassify(classifier), senses=senses)
