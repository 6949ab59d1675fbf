"""Text cleaning: hyphenation, markup, URLs, placeholders and boilerplate."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from semshift.corpus.readers.cleaning import clean_text
from semshift.corpus.readers.dehyphenation import Dehyphenator
from semshift.corpus.readers.repair import repair_text
from tests.support.readers import load_test_corpus, read_texts, write_file


def clean_and_dehyphenate(text):
    return Dehyphenator().dehyphenate_text(clean_text(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the par-\nliament, PAR-\r\n  LIAMENT", "the parliament, PARLIAMENT"),
        ("Ver¬\nfassung Ver⸗\nfassung Ver\xad\nfassung Ver¬ fassung", "Verfassung Verfassung Verfassung Verfassung"),
        ("Anglo-\nSaxon, Ein-\nund Ausgang, 1914-\n18", "Anglo- Saxon, Ein- und Ausgang, 1914- 18"),
        ("well-known and well-\nknown", "well-known and well- known"),
        ("salt &amp;amp; caf&eacute; &#8212; R&D; x&copy=1", "salt & café — R&D; x&copy=1"),
        ('<p class="a">One<br />t<i>w</i>o</p><script>var x</script>', "One two"),
        ("a < b > c, <unk> <jats:italic>d</jats:italic>", "a < b > c, <unk> d"),
        ("See https://example.org/a_b?c=d. Or www.example.org, [here](http://example.org/(x))", "See . Or , here"),
        ("RT @ida: write to ida.b@example.org. 5 @ $2", ": write to . 5 @ $2"),
        ("We test. © 2004 Boat Press B.V. All rights reserved.", "We test."),
        ("We test. © 2019 The Author(s). This is an open access article under the CC BY license.", "We test."),
        ("We test. Copyright 2004 by the Society for Boats.", "We test."),
        ("We test. (C) 2004 Boat Press.", "We test."),
        ("© 2016 Boat Press B.V. and Sons Ltd. We test.", "We test."),
        ("The sign © marks a right. Copyright lasts. See (c) below.", None),
    ],
)
def test_hyphenation_markup_urls_and_copyright_notices_are_removed(text, expected):
    assert " ".join(clean_and_dehyphenate(text).split()) == (expected or text)


@given(st.text("abcW .,;:!?'\"()é語\n1", max_size=200))
def test_ordinary_text_is_unchanged(text):
    assert clean_and_dehyphenate(text) == text


@given(
    st.lists(st.text("abcé", min_size=4, max_size=9), min_size=1), st.sampled_from(["-\n", "- \r\n ", "¬\n", "\xad\n"])
)
def test_line_break_hyphenation_is_removed(words, hyphen):
    assert clean_and_dehyphenate(" ".join(word[:2] + hyphen + word[2:] for word in words)) == " ".join(words)


def test_compound_hyphen_at_line_end_is_inferred_from_earlier_text():
    dehyphenator = Dehyphenator()
    dehyphenator.dehyphenate_text(
        "The self, a long rule, a range, to understand, under a stand. longrange long-range long-range"
    )
    assert (
        dehyphenator.dehyphenate_text("self-\nrule long-\nrange powder-\nkeg")
        == "self-\nrule long-\nrange powder-\nkeg"
    )
    assert dehyphenator.dehyphenate_text("under-\nstand self-\nrule pow-\nder") == "understand self-\nrule powder"


def test_pretokenized_text_is_not_cleaned(tmp_path):
    path = write_file(tmp_path / "a.csv", "year,text\n1990,&amp; <p> @ida http://example.org\n")
    assert read_texts(path, tokenizer="whitespace") == [("1990", "&amp; <p> @ida http://example.org")]


def test_placeholders_count_as_rows_without_text(tmp_path):
    rows = ["[deleted]", "[removed]", "NA", "null", "[No abstract available]", "Nan came", "Deleted"]
    corpus = load_test_corpus(
        write_file(
            tmp_path / "a.csv", "year,text\n" + "".join(f"{1990 + index},{row}\n" for index, row in enumerate(rows))
        )
    )
    assert corpus.skipped_counts == {"without text": 5} and set(corpus.words) == {"nan", "came", "deleted"}


def format_gutenberg_book(text, book_id=1):
    marker = "*** {} OF THE PROJECT GUTENBERG EBOOK A LONG\nTITLE ***\n"
    header = f"A Project Gutenberg book [eBook #{book_id}]\n{marker.format('START')}"
    return f"{header}{text}\n{marker.format('END')}Terms of use\n"


def test_gutenberg_boilerplate_is_removed(tmp_path):
    write_file(tmp_path / "1850.txt", format_gutenberg_book("First book.") + format_gutenberg_book("Second book."))
    write_file(
        tmp_path / "1900.txt",
        format_gutenberg_book("Gutenberg printed.\n\nEnd of Project Gutenberg's Title") + "terms " * 400_000,
    )
    assert read_texts(tmp_path) == [("1850", "First book. | Second book."), ("1900", "Gutenberg printed.")]
    assert read_texts(write_file(tmp_path / "a.csv", f'year,text\n1850,"{format_gutenberg_book("In a cell.")}"\n')) == [
        ("1850", "In a cell.")
    ]


def test_gutenberg_id_is_not_parsed_as_a_year(tmp_path):
    for book_id in (1400, 1661):
        write_file(tmp_path / f"{book_id}-0.txt", format_gutenberg_book("Words.", book_id))
    with pytest.raises(ValueError, match="ids, not dates"):
        read_texts(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "It closed. Copyright 1976 changed how authors were paid.",
        "They listed (a) one, (b) two. (c) 1990 was the worst year.",
        "We test. © 2004 Boat Press. The river froze that winter.",
        "© 1990 was stamped on every page. We read on.",
    ],
)
def test_prose_that_resembles_a_copyright_notice_is_kept(text):
    assert clean_text(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"One\ntwo\r\n\r\nThree\tfour", "One\ntwo\r\n\r\nThree\tfour"),
        (r"caf\u00e9 \ud83d\ude00", "café 😀"),
        (r"b'it\xe2\x80\x99s \xd0\xb4\xd0\xb0'", "it’s да"),
        ('b"it\'s"', "it's"),
        ("A café and a cafÃ©, itâ€™s", "A café and a café, it’s"),
        ("ÐŸÑ€Ð¸Ð²ÐµÑ‚ Ð¼Ð¸Ñ€", "Привет мир"),
        ("It‚Äôs a caf√©", "It’s a café"),
        (r"Let $\nu$ be \textbf{new}", None),
        (r"Our model (\name) has x\neq y", None),
        (r"one\ntwo", "one\ntwo"),
        (r"Open C:\news now", None),
        ("b'day was fine, said NÃO", None),
        ("Spaß… für 5 €, «été»", None),
    ],
)
def test_escapes_and_mojibake_are_repaired(text, expected):
    assert repair_text(text) == (expected or text)
