"""TEI, other XML and HTML."""

import tracemalloc
from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from semshift.errors import SemshiftError
from tests.support.readers import read_documents, read_texts, write_file

CORRESPONDENCE_HEADER = """<profileDesc><correspDesc>
<correspAction type="sent"><persName>Ida</persName><date when="{}"/></correspAction></correspDesc></profileDesc>"""
EDITION_HEADER = """<fileDesc><titleStmt><title>Note</title></titleStmt>
<publicationStmt><date>2021</date></publicationStmt></fileDesc>"""


def format_tei(body, header=None):
    header = CORRESPONDENCE_HEADER.format("1850-04-01") if header is None else header
    text = f"<text><front>Contents</front><body>{body}</body><back>Index</back></text>"
    return f'<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader>{EDITION_HEADER}{header}</teiHeader>{text}</TEI>'


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<head>One</head><p>A <hi>b</hi>ig<note>Editor</note> boat</p>", "One | A big boat"),
        ('<p>Har-\n  <lb break="no"/>\n  bour and sai-<lb/>\n\n  lor<lb/>too</p>', "Harbour and sailor too"),
        ("<p>The <choice>\n<sic>shp</sic>\n<corr>ship</corr>\n</choice>s <del>sank</del>sail</p>", "The ships sail"),
        ("<p>Far <pb/><fw>12 Chapter</fw>off <gap><desc>torn</desc></gap> home</p>", "Far off | home"),
        ('<p>Far off<gap extent="2 words"/>home</p>', "Far off | home"),
        ('<p>A har<gap unit="chars"/>b<gap/>r, <gap extent="1 letter"/>oats too</p>', "A [•], [•] too"),
        ("<p>A <app> <rdg>big</rdg> <rdg>bag</rdg> </app> boat</p>", "A big boat"),
        ("<p>A <app><rdgGrp><rdg>bag</rdg></rdgGrp><lem>big <hi>red</hi></lem><note>B</note></app></p>", "A big red"),
        ("<p>A <choice><unclear>big</unclear><unclear>bag</unclear></choice> boat</p>", "A big boat"),
        ("<p><app><lem><choice><abbr>S</abbr><expan>Ship</expan></choice>s</lem><rdg>A</rdg></app> go</p>", "Ships go"),
        ("<sp><speaker>IDA</speaker><l>Row</l><l>on</l></sp>", "Row on"),
        ("<s><w>Boats</w><w>left</w><pc>,</pc><w>too</w></s>", "Boats left, too"),
        ("<p>Caf&eacute; &amp; bar</p>", "Café & bar"),
    ],
)
def test_only_the_body_of_tei_is_text(tmp_path, body, expected):
    assert read_texts(write_file(tmp_path / "a.xml", format_tei(body))) == [("1850-04-01", expected)]


def test_tei_gives_dates_columns_and_lemmas(tmp_path):
    source_header = (
        "<sourceDesc><bibl><author><date>1790</date></author><date>1902</date><date>c. 1861</date></bibl></sourceDesc>"
    )
    write_file(tmp_path / "L7001.xml", format_tei("<p>Undated</p>", ""))
    write_file(tmp_path / "L7002.xml", format_tei('<p><w lemma="boat">Boats</w> <w lemma="leave">left</w></p>'))
    write_file(tmp_path / "L7003.xml", format_tei("<p>Printed</p>", source_header))
    assert read_texts(tmp_path) == [("1850-04-01", "Boats left"), ("c. 1861", "Printed")]
    assert read_texts(tmp_path / "L7002.xml", lemmas=True) == [("1850-04-01", "boat leave")]
    (document,) = read_documents(tmp_path, where={"sender": "ida"})
    assert document.metadata == {"title": "Note", "sender": "Ida", "date": "1850-04-01"}
    with pytest.raises(SemshiftError, match=r"data\.where names 'writer', and the columns are 'title'"):
        read_documents(tmp_path, where={"writer": "ida"})


def test_tei_date_may_be_in_the_front_matter_or_at_a_path(tmp_path):
    content = format_tei("<p>Old</p>", "").replace("Contents", "<docDate>Printed in 1700</docDate>")
    path = write_file(tmp_path / "a.xml", content)
    assert read_texts(path) == read_texts(path, date_column="origDate|docDate") == [("1700", "Old")]
    assert read_texts(path, date_column="publicationStmt.date") == [("2021", "Old")]


def test_tei_corpus_yields_multiple_documents(tmp_path):
    documents = format_tei("<p>One</p>") + format_tei("<p>Two</p>", CORRESPONDENCE_HEADER.format(1900))
    content = f"<teiCorpus><teiHeader/>{documents}</teiCorpus>"
    assert read_texts(write_file(tmp_path / "a.xml", content)) == [("1850-04-01", "One"), ("1900", "Two")]
    assert len({document.id for document in read_documents(tmp_path)}) == 2


@pytest.mark.parametrize(
    "record",
    [
        '<item id="{n}" date="{year}"><who>Ida</who><text>Boats <b>sa</b>il {n}</text></item>',
        "<item><meta><who>Ida</who><year>{year}</year></meta><div><p>Boats sail {n}</p></div></item>",
        "<item><who>Ida</who><rede>Boats sail {n}</rede><PubDate><Year>{year}</Year></PubDate></item>",
        '<row who="Ida" CreationDate="{year}" Body="&lt;p&gt;Boats sail {n}&lt;/p&gt;"/>',
        '<doc who="Ida" year="{year}">\nBoats sail {n}\n</doc>',
        '<day date="{year}" who="Ida"><speech><speaker>Ida</speaker>Boats sail {n}</speech></day>',
    ],
    ids=["attributes", "nested", "own names", "rows", "bare", "days"],
)
@pytest.mark.parametrize(
    "root_template", ['<?xml version="1.0"?><all date="2024">{}</all>', "{}"], ids=["root", "no root"]
)
def test_generic_xml_yields_one_document_per_record(tmp_path, record, root_template):
    path = write_file(
        tmp_path / "a.xml", root_template.format(record.format(n=1, year=1900) + record.format(n=2, year=2000))
    )
    assert read_texts(path) == [("1900", "Boats sail 1"), ("2000", "Boats sail 2")]
    first_document, second_document = read_documents(path)
    assert first_document.metadata["who"] == "Ida" and first_document.id != second_document.id


def test_nested_dates_do_not_override_the_document_date(tmp_path):
    front, back = "<front><pub-date><year>2010</year></pub-date></front>", "<back><ref><year>1950</year></ref></back>"
    article = f'<?xml version="1.0"?><article>{front}<body><p>We test.</p></body>{back}</article>'
    assert read_texts(write_file(tmp_path / "a.xml", article)) == [("2010", "We test.")]
    letters = '<letter date="1700"><p>Dear</p></letter>' * 2
    book = f'<?xml version="1.0"?><book year="1900"><p>Start</p>{letters}</book>'
    assert read_texts(write_file(tmp_path / "b.xml", book)) == [("1900", "Start | Dear | Dear")]


def test_xml_respects_column_options_and_declared_encoding(tmp_path):
    content = '<?xml version="1.0" encoding="latin-1"?><a><b><wann>1900</wann><kurz>Süß</kurz><text>Lang</text></b></a>'
    path = write_file(tmp_path / "a.xml", content.encode("latin-1"))
    assert read_texts(path, text_column="kurz", date_column="wann") == [("1900", "Süß")]
    with pytest.raises(SemshiftError, match="no element 'rede' among a, b, wann"):
        read_texts(path, text_column="rede")


HTML_PAGE = """<!DOCTYPE html><html lang="en"><head><meta charset="windows-1252"><title>Site</title>
<meta property="article:published_time" content="2004-05-06T07:00:00Z"><meta name="author" content="Ida">
<style>p {color: red}</style></head><body><header>Logo</header><nav><a href="/">Home</a></nav>
<h1>Boats</h1><p>The <b>c</b>afé&nbsp;is<br>open<!-- hidden --><script>var x</script><p>Come

in<footer>Contact</footer></body></html>"""


def test_html_yields_only_visible_body_text(tmp_path):
    path = write_file(tmp_path / "page.html", HTML_PAGE.encode("cp1252"))
    assert read_texts(path) == [("2004-05-06T07:00:00Z", "Boats | The café is open | Come in")]
    assert {"title": "Site", "author": "Ida", "language": "en"}.items() <= read_documents(path)[0].metadata.items()
    content = '<html><div>Menu</div><article><time datetime="1999-01-02"></time>Story</article><div>Related</div>'
    assert read_texts(write_file(tmp_path / "saved", content)) == [("1999-01-02", "Story")]


@given(st.lists(st.lists(st.text("abé語", min_size=1), min_size=1), min_size=1), st.sampled_from(["hi", "span"]))
def test_inline_tags_do_not_split_words_and_paragraph_tags_do(tmp_path_factory, paragraphs, tag):
    directory = tmp_path_factory.getbasetemp()
    tagged_paragraphs = [
        " ".join(f"{escape(word[:1])}<{tag}>{escape(word[1:])}</{tag}>" for word in words) for words in paragraphs
    ]
    body = "".join(f"<p>{paragraph}</p>" for paragraph in tagged_paragraphs)
    content_by_file_name = {
        "a.xml": format_tei(body),
        "b.xml": f'<doc year="1900">{body}</doc>',
        "a.html": f'<meta name="date" content="1900">{body}',
    }
    for name, content in content_by_file_name.items():
        assert read_texts(write_file(directory / name, content))[0][1] == " | ".join(map(" ".join, paragraphs))


def test_long_document_is_chunked_under_one_id(tmp_path):
    documents = read_documents(write_file(tmp_path / "a.xml", format_tei(f"<p>{'seventy ' * 100}</p>" * 3000)))
    assert len(documents) > 1 and {(document.id, document.date) for document in documents} == {("a.xml", "1850-04-01")}
    assert sum(chunk.count("seventy") for document in documents for chunk in document.text_chunks) == 300_000


DOUBLING_ENTITIES = "".join(f'<!ENTITY e{index + 1} "&e{index};&e{index};">' for index in range(40))


@pytest.mark.parametrize(
    ("entities", "body", "message"),
    [
        ('<!ENTITY e0 "word ">' + DOUBLING_ENTITIES, "&e40;", "entity &e\\d+; exceeds the limit"),
        ('<!ENTITY a "&b;"><!ENTITY b "&a;">', "&a;", "exceeds the limit"),
        (f'<!ENTITY a "{"word " * 1000}">', "&a;" * 100_000, "10 times its size"),
        (f'<!ENTITY a "{"word " * 1000}">', f'<p n="{"&a;" * 100_000}"/>', "amplification"),
        ("", "<hi>" * 100_000, "nesting exceeds the limit of 256"),
        ('<!ENTITY a SYSTEM "other.txt">', "&a;", "external entities are never read"),
        ('<!ENTITY % more SYSTEM "other.dtd">%more;', "&word;", "&word; is not declared"),
        ("", "<p>", "line 3: not well-formed"),
    ],
    ids=["doubling", "circle", "repeated", "attribute", "deep", "outside", "outside dtd", "broken"],
)
def test_xml_entity_and_depth_limits_are_enforced(tmp_path, entities, body, message):
    write_file(tmp_path / "other.txt", "Other")
    write_file(tmp_path / "other.dtd", '<!ENTITY word "Other">')
    path = write_file(tmp_path / "a.xml", f'<!DOCTYPE TEI SYSTEM "other.dtd" [{entities}]>{format_tei(body)}')
    tracemalloc.start()
    try:
        with pytest.raises(SemshiftError, match=message):
            read_texts(path)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


def test_internal_entities_are_expanded(tmp_path):
    content = f'<!DOCTYPE TEI [<!ENTITY a "big &b;"><!ENTITY b "boat">]>{format_tei("<p>A &a;</p>")}'
    assert read_texts(write_file(tmp_path / "a.xml", content))[0][1] == "A big boat"
