"""The choice of the text, and paths into nested JSON and XML."""

import json

import pytest

from semshift.errors import SemshiftError
from tests.support.readers import load_test_corpus, read_documents, read_texts, write_file

OLD, NEW = "The carts roll by.", "The cars race by."
LONG = "The harbour was full of boats that had come in before the storm, and none of them would leave."
EXPECTED_TEXTS = [("1900", OLD), ("2000", NEW)]
RECORDS = [{"year": 1900, "text": OLD}, {"year": 2000, "text": NEW}]
JSON_LAYOUTS = {
    "wrapper": {"exported": "2024-01-01", "date": "2024-01-01", "data": RECORDS},
    "deep wrapper": {"response": {"count": 2, "docs": RECORDS}},
    "two lists": {"chats": {"list": [{"name": "a", "messages": [record]} for record in RECORDS]}},
    "lists in records": [{"title": "a", "posts": [record]} for record in RECORDS],
    "inner objects": {"hits": [{"_id": "a", "_source": record} for record in RECORDS]},
    "outer date": [{"year": record["year"], "sections": [{"text": record["text"]}]} for record in RECORDS],
    "separate objects": {"items": [{"meta": {"year": r["year"]}, "content": {"text": r["text"]}} for r in RECORDS]},
    "columns": {"year": {"0": 1900, "1": 2000}, "text": {"0": OLD, "1": NEW}},
    "column lists": {"year": [1900, 2000], "text": [OLD, NEW]},
    "index": {"0": RECORDS[0], "1": RECORDS[1]},
    "split": {"columns": ["year", "text"], "index": [0, 1], "data": [[1900, OLD], [2000, NEW]]},
    "ids in a wrapper": {"version": 1, "posts": {"p1": RECORDS[0], "p2": RECORDS[1]}},
    "spans": [RECORDS[0], {"year": 2000, "text": ["The ", {"type": "bold", "text": "car"}, "s race by."]}],
    "only spans": [RECORDS[0], {"year": 2000, "text": [{"type": "bold", "text": NEW}]}],
    "different keys": [RECORDS[0], {"created_at": "2000", "body": NEW}],
    "replies": [record | {"replies": [{"text": LONG, "year": 2020}]} for record in RECORDS],
    "versions": [{"text": r["text"], "versions": [{"created": r["year"]}, {"created": 2020}]} for r in RECORDS],
    "inverted index": {
        "results": [
            {"year": r["year"], "abstract_inverted_index": {word: [i] for i, word in enumerate(r["text"].split())}}
            for r in RECORDS
        ]
    },
}


@pytest.mark.parametrize("layout", JSON_LAYOUTS)
def test_json_layouts_are_read_without_options(tmp_path, layout):
    assert read_texts(write_file(tmp_path / "a.json", json.dumps(JSON_LAYOUTS[layout], indent=1))) == EXPECTED_TEXTS


@pytest.mark.parametrize(
    ("text_path", "date_path"),
    [
        ("box.rows.de.rede|box.rows.fr.mot", "box.rows.am.wann|box.rows.um"),
        ("de.rede|mot", "wann|um"),
        ("rows/de/rede|fr/mot", "am/wann|um"),
    ],
)
@pytest.mark.parametrize("name", ["a.json", "a.xml"])
def test_same_paths_apply_to_json_and_xml(tmp_path, name, text_path, date_path):
    rows = [
        {"fr": {"mot": "Other words"}, "de": {"rede": OLD}, "am": {"wann": 1900}, "um": 1800},
        {"fr": {"mot": NEW}, "um": 2000},
    ]
    xml = (
        f"<box><rows><fr><mot>Other words</mot></fr><de><rede>{OLD}</rede></de><am><wann>1900</wann></am><um>1800</um>"
        f"</rows><rows><fr><mot>{NEW}</mot></fr><um>2000</um></rows></box>"
    )
    path = write_file(tmp_path / name, xml if name == "a.xml" else json.dumps({"box": {"rows": rows}}))
    assert read_texts(path, text_column=text_path, date_column=date_path) == EXPECTED_TEXTS


def test_number_in_a_path_selects_a_list_item(tmp_path):
    record = {"text": OLD, "events": [{"on": "1900"}, {"on": "1950"}, {"on": "2000"}]}
    path = write_file(tmp_path / "a.json", json.dumps(record))
    for date_path, year in ("events.on", "1900"), ("events.1.on", "1950"), ("events[-1].on", "2000"):
        assert read_texts(path, date_column=date_path) == [(year, OLD)]


def test_text_key_may_change_after_the_sample(tmp_path):
    records = [RECORDS[0]] * 300 + [{"year": 2000, "full_text": NEW}]
    assert read_texts(write_file(tmp_path / "a.jsonl", "\n".join(map(json.dumps, records))))[-1] == ("2000", NEW)


def test_nested_records_keep_their_ids_and_columns(tmp_path):
    messages = [
        record | {"id": index, "from": name} for index, (record, name) in enumerate(zip(RECORDS, "ab", strict=True))
    ]
    path = write_file(tmp_path / "a.json", json.dumps({"id": 7, "messages": messages}))
    assert [(document.id, document.date) for document in read_documents(path, where={"from": "b"})] == [("1", "2000")]


def test_column_with_most_prose_is_read_and_the_rest_is_reported(tmp_path):
    rows = "".join(f'{year},{text},"{LONG} {text}"\n' for year, text in EXPECTED_TEXTS)
    path = write_file(tmp_path / "a.csv", f"year,content,transcript\n{rows}")
    assert read_texts(path)[0] == ("1900", f"{LONG} {OLD}")
    assert any("% of the prose, mostly in 'content'" in note for note in load_test_corpus(path).notes)


@pytest.mark.parametrize(
    "template",
    [
        "<case><info><date>1900</date><description>Case 12 of 1900</description></info><urteil>{}</urteil></case>",
        "<case><meta><date>1900</date><summary>{0} {0}</summary></meta><part><al>{0}</al></part></case>",
        "<sitting date='1900'><speech><from>The Lord Mayor</from><p>{}</p></speech></sitting>",
        "<sitting date='1900'><turn><speaker>The Lord Mayor</speaker>{}</turn></sitting>",
        "<r><author><born>1850</born><date>1850</date></author><modified>2020</modified><year>1900</year><p>{}</p></r>",
        "<r><PubDate><MedlineDate>1900</MedlineDate></PubDate><History><date>1950</date></History><p>{}</p></r>",
        "<r year='1900'><abstract>{0}</abstract><ReferenceList><Item>{0}{0}{0}{0}{0}</Item></ReferenceList></r>",
        "<DOC>\n<DOCNO>A & B</DOCNO>\n<DATE>1900</DATE>\n<TEXT>\n{}\n</TEXT>\n</DOC>",
    ],
)
def test_xml_headers_and_labels_are_not_text(tmp_path, template):
    assert read_texts(write_file(tmp_path / "a.xml", template.format(LONG))) == [("1900", LONG)]


@pytest.mark.parametrize("text_column", [None, "ruling"])
def test_xml_file_without_text_is_counted(tmp_path, text_column):
    for year, content in (1800, ""), (1900, f"<ruling>{OLD}</ruling>"), (2000, f"<ruling>{NEW}</ruling>"):
        write_file(tmp_path / f"{year}.xml", f"<case><meta><title>A case of no interest</title></meta>{content}</case>")
    assert load_test_corpus(tmp_path, text_column=text_column).skipped_counts == {"without text": 1}
    with pytest.raises(SemshiftError, match=r"1800\.xml: found no element 'other'"):
        read_texts(tmp_path, text_column="other")


def test_concatenated_sgml_documents_are_separate(tmp_path):
    for year in 1900, 2000:
        write_file(
            tmp_path / f"wire_{year}", f"<DOC>\n<TEXT>\nA & B &amp; C\n</TEXT>\n</DOC>\n<DOC><TEXT>{OLD}</TEXT></DOC>"
        )
    assert read_texts(tmp_path)[:2] == [("1900", "A & B & C"), ("1900", OLD)]
