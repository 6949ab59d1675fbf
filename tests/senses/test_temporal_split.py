"""The split of a cluster by its dates, on Gaussian embeddings."""

import numpy as np
import pytest

from semshift.senses.clustering import SenseClusters
from semshift.senses.settings import SenseSettings
from semshift.senses.temporal_split import split_moved_cluster
from semshift.uses.calibration import Calibration
from semshift.uses.sampling import Uses


@pytest.mark.parametrize(
    ("moved_share", "distance", "noise", "expected_count"),
    [
        (1.0, 0.25, 0.04, 2),  # close senses, one of which replaces the other
        (0.35, 0.3, 0.04, 2),  # a close sense that was absent
        (0.35, 0.6, 0.04, 2),  # a distant sense with a minority of the later uses
        (1.0, 0.15, 0.18, 1),  # a drift within the noise: the shares go from 34% to 66%, an odds ratio of 3.8
        (1.0, 0.03, 0.01, 1),  # a clear drift that is small beside a change of sense
    ],
)
def test_only_a_change_of_sense_splits_a_cluster(moved_share, distance, noise, expected_count):
    rng, indices = np.random.default_rng(0), np.arange(600)
    uses, embeddings = Uses(0 * indices, indices, indices, indices, indices // 300), rng.normal(0, noise, (600, 4))
    embeddings[:, 0] += distance * uses.periods * (rng.random(600) < moved_share)
    clusters = SenseClusters(embeddings.mean(0, keepdims=True), 1.0)
    clusters = split_moved_cluster(uses, embeddings, clusters, Calibration(0.14, 0.15, 0.14), SenseSettings())
    assert len(clusters) == expected_count
