"""The error of a random forest that predicts a word's last vector from its first."""

import numpy as np

from semshift.embeddings.trajectories import cosine
from semshift.evaluation.protocol import EvaluationProtocol
from semshift.runtime.progress import create_progress_bar
from semshift.runtime.resources import get_cpu_count

TREE_COUNTS = (50, 100, 150, 200)


def compute_forest_error(protocol: EvaluationProtocol) -> np.ndarray:
    """Compute the test words' cosine errors, with the number of trees that performs best in validation."""
    from sklearn.ensemble import RandomForestRegressor

    first_vectors, last_vectors, fold = protocol.vectors[:, 0], protocol.vectors[:, -1], protocol.fold
    forest = RandomForestRegressor(warm_start=True, n_jobs=get_cpu_count(), random_state=protocol.seed)
    trials = []
    with create_progress_bar("Growing the forest", len(TREE_COUNTS)) as advance_progress:
        for tree_count in TREE_COUNTS:
            forest.set_params(n_estimators=tree_count).fit(first_vectors[fold.train], last_vectors[fold.train])
            validation_cosines, test_cosines = (
                cosine(forest.predict(first_vectors[rows]), last_vectors[rows]) for rows in (fold.validation, fold.test)
            )
            trials.append((validation_cosines.mean(), 1 - test_cosines))
            advance_progress(1)
    return max(trials, key=lambda trial: trial[0])[1]


METHODS = {"RF": compute_forest_error}
