"""Measures how well the sense encoder reads a corpus, without labels."""

import numpy as np
from scipy.stats import rankdata

from semshift.uses.encoder import Encoder
from semshift.uses.sampling import sample_reference_words
from semshift.uses.transformer.encoder import TransformerEncoder, compute_use_keys, get_passages

# The fitness at which the weight begins to rise from 0, and that at which it reaches 1.
_MIN_FITNESS, _FULL_FITNESS = 0.4, 0.65
_MIN_REFERENCE_GAIN = 0.1  # of the AUC over chance; a small corpus gives a weaker reference


def measure_fitness(encoder: TransformerEncoder, reference: Encoder) -> float:
    """Return how well `encoder` separates artificial senses, relative to `reference`, which is trained on the corpus.

    Each artificial word has the uses of two real words, all written as the first, so only their contexts differ. The
    result is the ratio of the two encoders' gains in AUC over chance.
    """
    uses = sample_reference_words(encoder.corpus)
    passages = get_passages(encoder.corpus, compute_use_keys(uses))
    pair_indices = uses.words // 2
    first_rows = np.searchsorted(pair_indices, pair_indices)
    passages = [(left, passages[row][1], right) for (left, _, right), row in zip(passages, first_rows, strict=True)]
    gain = compute_separation(encoder.analyze_passages(passages).embeddings, uses.words) - 0.5
    return max(gain, 0) / max(compute_separation(reference.encode(uses), uses.words) - 0.5, _MIN_REFERENCE_GAIN)


def compute_separation(embeddings: np.ndarray, word_indices: np.ndarray) -> float:
    """Return the probability that two uses of one word are closer than two uses of the words `2k` and `2k + 1`."""
    areas = []
    for pair_index in range((word_indices.max() + 1) // 2):
        rows = np.flatnonzero(word_indices // 2 == pair_index)
        first, second = (rows[indices] for indices in np.triu_indices(len(rows), 1))
        ranks = rankdata((embeddings[first] * embeddings[second]).sum(1))
        is_same = word_indices[first] == word_indices[second]
        areas.append((ranks[is_same].mean() - (is_same.sum() + 1) / 2) / (~is_same).sum())
    return float(np.mean(areas)) if areas else 0.5


def compute_encoder_weight(fitness: float) -> float:
    """Convert a result of `measure_fitness` to the encoder's weight in the score, from 0 to 1."""
    return float(np.interp(fitness, [_MIN_FITNESS, _FULL_FITNESS], [0, 1]))


def describe_fitness(fitness: float, weight: float) -> str:
    """Tell the user the result of `measure_fitness`, and its effect."""
    measurement = f"The sense encoder has a fitness of {fitness:.2f} for this corpus"
    if not weight:
        return (
            f"{measurement}, so it does not know this language or spelling well enough. The order is the screening's, "
            "and the senses come from the compass encoder."
        )
    return f"{measurement}, so it has {'its full weight' if weight == 1 else f'{weight:.0%} of its weight'}."
