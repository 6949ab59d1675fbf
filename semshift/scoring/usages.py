"""The scorer for words whose uses the user provides."""

import numpy as np

from semshift.corpus.search import search_corpus
from semshift.errors import require
from semshift.runtime.resources import limit_blas_threads
from semshift.scoring.graded_change import compute_graded_change
from semshift.scoring.scorer import Scorer, Scores
from semshift.scoring.single_term import MIN_USES_PER_SIDE, find_testable_segments, run_term_test
from semshift.uses.sampling import build_uses_from_matches, is_in_segment, sample_occurrences


class UsageScorer(Scorer):
    """A scorer that considers each word's uses alone, because isolated contexts show no shared drift."""

    curve_title = "Move away from the earlier use"
    takes_control = True
    description = "the mean distance between their earlier and later uses, and that between the two means"
    uses_permutation_test = True
    scores_provided_uses = True

    def scores(self, outputs: np.ndarray | None) -> Scores:
        """Score each word by the graded change of its provided uses."""
        material, corpus = self.material, self.material.corpus
        require(corpus.provided_uses is not None, "score=usages requires provided uses. Add data=usages.")
        samples, allowed_masks = {}, {}
        for word in corpus.provided_words:
            matches = search_corpus(corpus, word)
            uses = sample_occurrences(
                build_uses_from_matches(material.design, matches, matches.is_counted),
                material.encoder_settings.own_uses,
            )
            if (allowed_mask := find_testable_segments(material, uses)) is not None:
                samples[word], allowed_masks[word] = uses, allowed_mask
        require(samples, f"No word has {MIN_USES_PER_SIDE} uses on both sides of a period boundary.")

        scores, test_results = [], []
        sample_embeddings = material.sense_encoder.encode_samples(list(samples.values()))
        with limit_blas_threads():
            for (word, uses), vectors in zip(samples.items(), sample_embeddings, strict=True):
                vectors = material.apply_control(uses, vectors)
                test_results.append(run_term_test(material, uses, vectors, allowed_masks[word], {}, self.seed))
                scores.append(compute_graded_change(uses, vectors, is_in_segment(uses, test_results[-1].segment)))
        selected_segments, curves, p_values, interval = map(np.array, zip(*test_results, strict=True))
        return Scores(
            np.array([material.trajectories.index[word] for word in samples]),
            np.array(scores),
            selected_segments,
            curves,
            p_value=p_values,
            interval=interval,
            counts=np.array([len(search_corpus(corpus, word).positions) for word in samples]),
        )
