"""Changes to a text that must not change the senses of its targets: case, punctuation, position and OCR errors.

A text is a list of segments. Those at odd indices are the targets, and the others are the text around them.
"""

from itertools import accumulate
from random import Random

import regex

from semshift.uses.finetuning.settings import TuningSettings

_PUNCTUATION = regex.compile(r"\p{P}+")
_FINAL_PUNCTUATION = regex.compile(r"[\p{P}\s]+$")
_MAX_ERROR_RATE = 0.1  # per character; each text draws its rate uniformly up to this
# Historical spellings, and characters that OCR confuses.
_CONFUSIONS = {
    "a": "oä", "b": "h", "c": "ez", "d": ("cl", "b"), "e": "cé", "f": "t", "h": ("b", "li"), "i": "yl1", "j": "xgi",
    "k": "f", "l": "1Ii", "m": ("rn", "in"), "n": "ur", "o": "0c", "r": "t", "s": "fſ", "t": "lf", "u": "vn",
    "v": "ubw", "w": ("vv", "v"), "y": "iv", "е": "ѣс", "и": "ін", "н": "ип",
}  # fmt: skip


def augment_text(segments: list[str], settings: TuningSettings, rng: Random) -> tuple[list[str], list[int]]:
    """Apply each augmentation with its probability in `settings`.

    Returns:
        The new segments, and the original index of each target that they contain.
    """
    targets = list(range(len(segments) // 2))
    last_target = rng.choice(targets)
    if rng.random() < settings.reformatted:
        truncated = truncate_after(segments, last_target)
        # Removing most of a text, such as a definition, would remove the evidence for the sense.
        if 2 * sum(map(len, truncated)) >= sum(map(len, segments)):
            segments, targets = truncated, targets[: last_target + 1]
    elif rng.random() < settings.reformatted:
        segments = rotate_to_end(segments, last_target)
        targets = targets[last_target + 1 :] + targets[: last_target + 1]
    if rng.random() < settings.reformatted:
        segments = list(map(rng.choices((str.lower, str.title, str.upper), (5, 4, 1))[0], segments))
    if rng.random() < settings.reformatted:
        segments = remove_punctuation(segments)
    if rng.random() < settings.misread:
        segments = corrupt_characters(segments, rng.uniform(0, _MAX_ERROR_RATE), rng)
    return segments, targets


def join_segments(segments: list[str]) -> tuple[str, list[int]]:
    """Return the text, and the start and end offset of each target in one flat list."""
    return "".join(segments), list(accumulate(map(len, segments[:-1])))


def truncate_after(segments: list[str], target: int) -> list[str]:
    """End the sentence directly after the target with index `target`."""
    return [*segments[: 2 * target + 2], "."]


def rotate_to_end(segments: list[str], target: int) -> list[str]:
    """Move the text that follows the target with index `target` to the front, so that the target ends the sentence."""
    before, after = segments[: 2 * target + 2], segments[2 * target + 2 :]
    return [*after[:-1], f"{_FINAL_PUNCTUATION.sub('', after[-1])} {before[0]}", *before[1:], "."]


def remove_punctuation(segments: list[str]) -> list[str]:
    """Replace the punctuation outside the targets with spaces."""
    return [segment if index % 2 else _PUNCTUATION.sub(" ", segment) for index, segment in enumerate(segments)]


def corrupt_characters(segments: list[str], error_rate: float, rng: Random) -> list[str]:
    """Substitute, delete or insert at a proportion `error_rate` of the characters. No target becomes empty."""
    segments, text = list(segments), "".join(segments)
    error_count = rng.binomialvariate(len(text), error_rate)
    for index in rng.choices(range(len(segments)), list(map(len, segments)), k=error_count):
        position = rng.randrange(len(segments[index]))
        character, random_character = segments[index][position], rng.choice(text)
        confusion = rng.choice(_CONFUSIONS.get(character, random_character))
        replacement = rng.choices((confusion, random_character, "", character + random_character), (4, 3, 2, 1))[0]
        corrupted = segments[index][:position] + replacement + segments[index][position + 1 :]
        segments[index] = corrupted if corrupted.strip() else segments[index]
    return segments
