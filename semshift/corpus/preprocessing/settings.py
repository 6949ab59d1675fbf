"""Settings for converting surface words to terms."""

from dataclasses import dataclass

from semshift.errors import require_at_least


@dataclass
class TermSettings:
    """The options of `terms`.

    Attributes:
        enabled: Whether to preprocess the corpus. If false, words and rows are used as they were read.
        lemmas: The language for lemmatization, such as `de`. By default words are not lemmatized.
        comparable: Whether to ignore case, punctuation or a second language in all periods, if it differs greatly
            between them.
        copies: Whether duplicate documents and sentences count only once.
        shingle: The number of consecutive words in a shingle, by which duplicates are detected.
        copied: The proportion of previously seen shingles above which a sentence or document is a duplicate.
        spellings: Whether to merge older spellings and hyphenation variants into one term.
        minority: The maximum proportion of a spelling before it is adopted, or after it is replaced.
        spelling_uses: The number of occurrences that each spelling needs for a pair to be evidence of a rule.
        alike: The minimum similarity between the contexts of two spellings, relative to that within each spelling.
        rule_pairs: The minimum number of word pairs that establishes a change of letters as a rule.
        rule_share: The minimum proportion of those pairs among all pairs that differ by that change.
        names: Whether to separate proper names from ordinary words with the same spelling.
        always: The proportion of capitalized occurrences above which a word is always a name.
        name_uses: The minimum number of capitalized occurrences for a name to be separated.
        capitalised_nouns: The proportion of capitalized words inside sentences at which capitals no longer mark names.
        phrases: Whether to join fixed phrases into single terms.
        eras: The number of period ranges of about equal size. A phrase must qualify in at least one.
        phrase_uses: The minimum number of occurrences of a phrase in an era.
        one_sided: A pair qualifies if it has this proportion of either word's occurrences.
        mutual: A pair also qualifies if it has this proportion of both words' occurrences.
        lift: The minimum ratio of a pair's count to the count expected by chance.
        common: The relative frequency above which a word joins only pairs that satisfy `mutual`.
        phrase_rounds: The number of joining passes. Each pass can join the phrases of the previous one.
        pieces: Whether short, similar adjacent rows of one date are permuted and resampled together.
        kinship: The ratio by which adjacent rows must be more similar than random rows to be pieces of one text.
    """

    enabled: bool = True
    lemmas: str | None = None
    comparable: bool = True
    # Duplicates
    copies: bool = True
    shingle: int = 7
    copied: float = 0.5
    # Spelling variants
    spellings: bool = True
    minority: float = 0.25
    spelling_uses: int = 10
    alike: float = 0.6
    rule_pairs: int = 3
    rule_share: float = 0.3
    # Names
    names: bool = True
    always: float = 0.8
    name_uses: int = 10
    capitalised_nouns: float = 0.22
    # Phrases
    phrases: bool = True
    eras: int = 7
    phrase_uses: int = 12
    one_sided: float = 0.25
    mutual: float = 0.12
    lift: float = 50.0
    common: float = 1.5e-3
    phrase_rounds: int = 2
    # Document units
    pieces: bool = True
    kinship: float = 1.5

    def __post_init__(self) -> None:
        require_at_least(0, "terms", self, *(option for option, value in vars(self).items() if type(value) is float))
        require_at_least(1, "terms", self, *(option for option, value in vars(self).items() if type(value) is int))
