import numpy as np

from semshift.embeddings.trajectories import unit
from semshift.uses.encoder import Encoder


class NextWord(Encoder):
    def encode(self, uses):
        last_positions = self.corpus.sentence_starts[uses.sentences + 1] - 1
        next_tokens = self.corpus.tokens[np.minimum(uses.positions + 1, last_positions)]
        has_vector = (uses.positions < last_positions) & (next_tokens < len(self.compass))
        return unit(self.compass[next_tokens * has_vector]) * has_vector[:, None]
