import numpy as np


def compute_average_pairwise_distance(uses):
    first, *_, last = (rows["embedding"].to_numpy() for rows in uses.partition_by("period"))
    return float(np.mean(1 - first @ last.T))
