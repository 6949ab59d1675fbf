"""Word segmentation, with ICU's dictionaries, of the scripts that are written without spaces."""

import polars as pl

from semshift.errors import SemshiftError, require

MAX_UNSEGMENTED_SHARE = 0.2  # of the characters
_SCRIPT_PATTERN = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
# Runs that are longer than a word, so text that is already segmented does not match.
_CLAUSE_PATTERN = r"\w*[\p{Han}\p{Hiragana}]{5}\w*|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{16,}"


def needs_segmentation(sentences: pl.Series) -> bool:
    """Return whether over `MAX_UNSEGMENTED_SHARE` of the text is in clauses without spaces between their words."""
    min_length = MAX_UNSEGMENTED_SHARE * float(character_count := sentences.str.len_chars().sum())
    # Each character of these scripts takes at least three bytes, which rules out most text without a search.
    if float(sentences.str.len_bytes().sum()) - float(character_count) <= 2 * min_length:
        return False
    return float(sentences.str.extract_all(_CLAUSE_PATTERN).list.join("").str.len_chars().sum()) > min_length


def segment_tokens(token_lists: pl.Series, source: object) -> pl.Series:
    """Split each token in a script without spaces into words, and keep the other tokens.

    Args:
        token_lists: The tokens of each sentence.
        source: The name of the input, for the error message.

    Returns:
        The words of each sentence, which are substrings of its tokens.
    """
    try:
        from icu4py.breakers import WordBreaker
    except ImportError:
        raise SemshiftError(
            f"{source} is in a script without spaces between words, such as Chinese, Japanese or Thai. "
            "Install a segmenter with `pip install icu4py`, or install the extra `segmentation`."
        ) from None
    tokens = token_lists.explode().drop_nulls().unique()
    clauses = tokens.filter(tokens.str.contains(_SCRIPT_PATTERN))
    segmented_clauses = [" ".join(WordBreaker(clause, "und")) for clause in clauses]
    segmented_lists = token_lists.list.eval(pl.element().replace(clauses, segmented_clauses))
    return segmented_lists.list.join(" ").str.extract_all(r"\S*[\p{L}\p{N}]\S*")


def reject_tibetan(words: pl.Series, counts: pl.Series, source: object) -> None:
    """Raise `SemshiftError` if much of the text is Tibetan, whose delimited syllables would be mistaken for words.

    Args:
        words: The distinct tokens of the corpus.
        counts: The occurrence count of each token.
        source: The name of the input, for the error message.
    """
    character_counts = words.str.len_chars().cast(pl.Int64) * counts
    tibetan_count = character_counts.filter(words.str.contains(r"\p{Tibetan}")).sum()
    require(
        tibetan_count <= MAX_UNSEGMENTED_SHARE * float(character_counts.sum()),
        f"{source} is in Tibetan, which is written without spaces between words. Segment it into words (with "
        "botok, say) and use data.tokenizer=whitespace, or pass tokenizer= from Python.",
    )
