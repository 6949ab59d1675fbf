"""Text with front matter, mail, CHAT transcripts, and unclosed speaker tags."""

import pytest

from tests.support.readers import read_documents, read_texts, write_file

MAIL_HEADER = "From: ida@example.org\nSubject: Harbour\n news\nDate: 3 Feb 1990 10:00:00 +0100\n"
CONTENT_BY_KIND = {
    "YAML": "---\ntitle: A\nlastmod: 2020-01-01\ndate: '1990-02-03'\ntags:\n  - a\n---\nThe café is open.",
    "TOML": '+++\ntitle = "A"\ndate = 1990-02-03\n+++\n\nThe café is open.',
    "fields": "Title: A talk\nAuthor: Ida\nDate: 3 February 1990\n\nThe café is open.",
    "mail": f"{MAIL_HEADER}\nOn Monday, Bo wrote:\n> Is it?\nThe café is open.\n-- \nIda",
    "quoted-printable": f"{MAIL_HEADER}Content-Type: text/plain; charset=latin-1\n"
    "Content-Transfer-Encoding: quoted-printable\n\nThe caf=E9 is op=\nen.",
    "multipart": f"{MAIL_HEADER}Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/html\n\n"
    "<p>The café is open.</p>\n--b\nContent-Disposition: attachment\n\nOther words\n--b--\n",
    "CHAT": "@UTF8\n@Begin\n@Date:\t03-FEB-1990\n"
    "*CHI:\tThe &-uh café@f [* p] is\n\txxx open. \x151_2\x15\n%mor:\tn|cafe\n@End",
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("kind", CONTENT_BY_KIND)
def test_header_gives_the_date_and_is_not_text(tmp_path, kind, line_end):
    ((date, text),) = read_texts(write_file(tmp_path / "a", CONTENT_BY_KIND[kind].replace("\n", line_end)))
    assert "1990" in date and text == "The café is open."


def test_header_fields_are_columns(tmp_path):
    path = write_file(tmp_path / "a.md", CONTENT_BY_KIND["fields"])
    assert read_documents(path, where={"author": "ida"}) and not read_documents(path, where={"author": "bo"})


@pytest.mark.parametrize("text", ["---\nA rule opens this.\n---\nMore.", "Ida: Hello.\nBo: Hello.\n\nThey left."])
def test_prose_is_no_header(tmp_path, text):
    for year in 1900, 2000:
        write_file(tmp_path / f"{year}.txt", text)
    assert read_documents(tmp_path)[0].text_chunks == [text]


@pytest.mark.parametrize("tag", ["<SPEAKER ID=1 NAME='Ida'>", '<turn who="Ida">'])
def test_unclosed_speaker_tags_are_removed_from_plain_text(tmp_path, tag):
    for year in 1900, 2000:
        write_file(tmp_path / f"{year}.txt", f"{tag}\nBoats sail.\n{tag}\nCarts roll.\n")
    assert read_texts(tmp_path)[0] == ("1900", "Boats sail. | Carts roll.")
