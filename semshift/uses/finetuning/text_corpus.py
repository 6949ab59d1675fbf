"""The text for distillation, split into words."""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from random import Random

import numpy as np
import regex
from scipy.ndimage import uniform_filter1d

from semshift.errors import require
from semshift.uses.finetuning.dataset import SenseDataset, format_definition

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
# In scripts that are written without spaces, two characters count as a word.
_WORD = regex.compile(rf"({_UNSPACED}{{1,2}}|[[\p{{L}}\p{{M}}]--{_UNSPACED}]{{1,30}})", regex.V1)
_MAX_GAP_LENGTH = 16  # characters between two words; the rest of a longer gap is dropped
_CAPITAL_WINDOW_WORDS, _MAX_NAME_SHARE = 2000, 0.15
_MAX_PASSAGE_WORDS = 25  # fits in one of the teacher's windows, so that no word is encoded twice
_MIN_PASSAGE_CHARACTERS = 80  # a shorter passage has less context than the encoder gets in use


class TextCorpus:
    """Texts whose words are numbered consecutively.

    Attributes:
        text: All texts, joined by line feeds.
        boundaries: Character offsets. Word `i` spans `boundaries[2 * i + 1]` to `boundaries[2 * i + 2]`.
        text_offsets: The index of each text's first word, followed by the word count.
        weights: Each word's weight in the loss. It is 0 for `excluded_words`, and below 1 beyond `frequent` uses.
        names: 1 for each word whose capital marks a proper name, -1 for other capitalized words, and otherwise 0.
    """

    def __init__(self, texts: Iterable[str], excluded_words: Iterable[str], frequent: int) -> None:
        segments, text_offsets = [""], [0]
        for text in texts:
            if len(parts := _WORD.split(text.replace("\n", " "))) > 1:
                segments[-1] = f"{segments[-1][:_MAX_GAP_LENGTH]}\n{parts[0][-_MAX_GAP_LENGTH:]}"
                segments += parts[1:]
                text_offsets.append(len(segments) // 2)
        require(len(segments) > 1, "There is no text to distil on. Set data.unlabelled.")
        segments[::2] = [gap if len(gap) <= _MAX_GAP_LENGTH or "\n" in gap else f"{gap[:8]} " for gap in segments[::2]]
        self.text, self.text_offsets = "".join(segments), np.array(text_offsets)
        self.boundaries = np.append(0, np.cumsum(np.fromiter(map(len, segments), np.int64)))
        words = list(map(str.casefold, segments[1::2]))
        weights = {word: min(1, math.sqrt(frequent / count)) for word, count in Counter(words).items()}
        weights |= dict.fromkeys(excluded_words, 0)
        self.weights = np.fromiter(map(weights.__getitem__, words), np.float32)
        self.names = _label_names(segments)

    def __len__(self) -> int:
        return len(self.weights)

    def get_text_range(self, word_index: int) -> tuple[int, int]:
        """Return the range of the words in the text that contains word `word_index`."""
        text_index = self.text_offsets.searchsorted(word_index, "right")
        return int(self.text_offsets[text_index - 1]), int(self.text_offsets[text_index])

    def get_segments(self, start: int, end: int) -> list[str]:
        """Return the words `[start, end)` of one text at odd indices, between the characters around them."""
        boundaries = self.boundaries[2 * start : 2 * end + 2].tolist()
        segments = [self.text[first:last] for first, last in pairwise(boundaries)]
        segments[0], segments[-1] = segments[0].rpartition("\n")[2], segments[-1].partition("\n")[0]
        return segments


def _label_names(segments: list[str]) -> np.ndarray:
    """Label the words at the odd indices of `segments`, as `TextCorpus.names` describes."""
    is_capitalized = np.fromiter((word[0].isupper() for word in segments[1::2]), bool)
    is_name = is_capitalized & np.fromiter((gap == " " for gap in segments[:-1:2]), bool)
    # Where capitals are this common, as in German, most mark ordinary nouns.
    capitalizes_nouns = uniform_filter1d(is_name.astype(np.float32), _CAPITAL_WINDOW_WORDS) > _MAX_NAME_SHARE
    return np.select([capitalizes_nouns, is_name, is_capitalized], [0, 1, -1]).astype(np.int8)


def collect_training_texts(dataset: SenseDataset) -> list[str]:
    """Return the distinct texts and definitions of the training examples, except those that validation uses."""
    senses = [sense for senses in dataset.words for sense in senses]
    texts = [use.text for sense in senses for use in sense.uses]
    # Synonyms share a definition, which is used once.
    texts += {sense.definition: format_definition(sense).text for sense in senses if sense.definition}.values()
    texts += [use.text for pair in dataset.pairs for use in (pair.first, pair.second)]
    validation_texts = {use.text for use in dataset.validation.uses}
    return [text for text in dict.fromkeys(texts) if text not in validation_texts]


def sample_passages(texts: Iterable[str], share: float, seed: int) -> list[str]:
    """Split `texts` into passages of a sentence's length, and keep each with probability `share`, in order."""
    rng, passages = Random(seed), []
    for text in texts:
        words = text.split()
        count = math.ceil(len(words) / _MAX_PASSAGE_WORDS)
        passages += [
            " ".join(words[index * len(words) // count : (index + 1) * len(words) // count])
            for index in range(count)
            if rng.random() < share
        ]
    return [passage for passage in passages if len(passage) >= _MIN_PASSAGE_CHARACTERS]
