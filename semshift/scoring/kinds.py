"""Classification of the terms that are names, phrases or forms, whatever their contexts."""

import numpy as np

from semshift.scoring.settings import ScoreSettings


def classify_terms(term_kinds: list[str], relative_frequencies: np.ndarray, settings: ScoreSettings) -> np.ndarray:
    """Return `term_kinds`, with `form` for the function words.

    Args:
        term_kinds: The kind of each term that is not an ordinary word, and an empty string for the others.
        relative_frequencies: Each term's proportion of the tokens.
        settings: The options of `score`.
    """
    threshold = max(settings.grammar_share, np.quantile(relative_frequencies, 1 - settings.grammar_share))
    return np.where((np.array(term_kinds) == "") & (relative_frequencies > threshold), "form", term_kinds)
