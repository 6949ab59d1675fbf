import numpy as np


def compute_endpoint_distance(protocol):
    vectors = protocol.vectors[protocol.fold.test]
    return np.linalg.norm(vectors[:, -1] - vectors[:, 0], axis=1)
