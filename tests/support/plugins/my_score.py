import numpy as np

from semshift.embeddings.trajectories import cosine
from semshift.scoring.scorer import Scorer, Scores
from semshift.scoring.shapes import vector_dates


class LargestStep(Scorer):
    curve_title = "Distance from the period before"

    def scores(self, outputs):
        trajectories = self.material.aligned
        rows = np.flatnonzero(trajectories.mask.all(1))
        steps = 1 - cosine(trajectories.vectors[rows, 1:], trajectories.vectors[rows, :-1])
        curves = np.pad(steps, ((0, 0), (1, 0)))
        return Scores(rows, steps.max(1), vector_dates(self.material, rows), curves)
