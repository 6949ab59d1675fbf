"""Compressed dumps, dataset directories, nested records and joined tables."""

import gzip
import io
import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semshift.corpus.loading import stream_documents
from semshift.corpus.readers.files import zstd
from semshift.corpus.settings import DataSettings
from semshift.errors import SemshiftError
from tests.support.readers import load_test_corpus, read_documents, read_texts, write_file

EXPECTED_TEXTS = [("1900", "Carts roll."), ("2000", "Cars race, too.")]
EXPECTED_FRAME = pl.DataFrame(EXPECTED_TEXTS, ["year", "text"], orient="row")


def format_json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def serialize_to_bytes(write_table):
    write_table(buffer := io.BytesIO())
    return buffer.getvalue()


def compress_with_large_window(content):
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    return compressor.compress(content) + compressor.flush()


CONTENT_BY_FILE_NAME = {
    "dump.zst": compress_with_large_window(EXPECTED_FRAME.write_ndjson().encode()),
    "dump_2020-01": EXPECTED_FRAME.write_ndjson(),
    "dump.txt": json.dumps(EXPECTED_FRAME.to_dicts(), indent=1),
    "objects.json": "".join(json.dumps(record, indent=1) for record in EXPECTED_FRAME.to_dicts()),
    "table.dat": EXPECTED_FRAME.write_csv(),
    "table.txt": EXPECTED_FRAME.write_csv(separator="|"),
    "packed": gzip.compress(EXPECTED_FRAME.write_csv().encode()),
    "part-0": serialize_to_bytes(EXPECTED_FRAME.write_parquet),
    "a.feather": serialize_to_bytes(EXPECTED_FRAME.write_ipc),
    "a.arrow": serialize_to_bytes(EXPECTED_FRAME.cast({"year": pl.Categorical}).write_ipc_stream),
}


@pytest.mark.parametrize("name", CONTENT_BY_FILE_NAME)
def test_table_format_is_detected_regardless_of_suffix(tmp_path, name):
    assert read_texts(write_file(tmp_path / name, CONTENT_BY_FILE_NAME[name])) == EXPECTED_TEXTS


@pytest.mark.parametrize("name", ["dump.zst", "dump.txt", "part-0", "a.feather", "a.arrow"])
@pytest.mark.parametrize("truncated_byte_count", [1, 20])
def test_truncated_dump_is_rejected(tmp_path, name, truncated_byte_count):
    with pytest.raises(SemshiftError, match=f"{name}.*(truncated|not a complete)"):
        read_texts(write_file(tmp_path / name, CONTENT_BY_FILE_NAME[name][:-truncated_byte_count]))


def test_hugging_face_dataset_directory_is_read(tmp_path):
    for index, split in enumerate(("a", "b")):
        write_file(
            tmp_path / split / "data-00000-of-00001.arrow", serialize_to_bytes(EXPECTED_FRAME[index].write_ipc_stream)
        )
        write_file(tmp_path / split / "cache-1f.arrow", serialize_to_bytes(EXPECTED_FRAME[index].write_ipc_stream))
        for name in ("state.json", "dataset_info.json", "../dataset_dict.json"):
            write_file(tmp_path / split / name, '{"splits": []}')
    assert read_texts(tmp_path) == EXPECTED_TEXTS


def test_posts_and_tweets_yield_their_full_text(tmp_path):
    post = {"created_utc": 86_400 * 365, "author_flair_text": "fan", "selftext": "Carts roll."}
    assert read_texts(write_file(tmp_path / "posts", format_json_lines(post))) == [("1971-01-01", "Carts roll.")]
    tweet = {
        "created_at": "2019",
        "text": "Cars r…",
        "user": {"name": "Ida"},
        "extended_tweet": {"full_text": "Cars race."},
    }
    path = write_file(
        tmp_path / "tweets",
        format_json_lines(tweet, {"created_at": "2020", "text": "RT Ca…", "retweeted_status": tweet}),
    )
    assert read_texts(path) == [("2019", "Cars race."), ("2020", "Cars race.")]
    assert read_documents(path)[0].metadata["user.name"] == "Ida"


def test_nested_keys_become_columns_unless_unbounded(tmp_path):
    records = [{"meta": {"year": 1900}, "text": "Carts", "seen": {f"user{index}": 1}} for index in range(50)]
    assert set(read_documents(write_file(tmp_path / "a.jsonl", format_json_lines(*records)))[0].metadata) == {
        "meta.year",
        "seen",
    }


@given(st.lists(st.text('ab[]{},"\\\n é'), min_size=1), st.integers(1, 40), st.sampled_from([None, 1]))
def test_json_array_is_parsed_at_any_chunk_length(tmp_path_factory, cells, chunk_length, indent):
    content = json.dumps([{"year": 1900, "text": "Words", "cell": cell} for cell in cells], indent=indent)
    with pytest.MonkeyPatch.context() as patches:
        patches.setattr("semshift.corpus.readers.records.JSON_CHUNK_LENGTH", chunk_length)
        documents = read_documents(write_file(tmp_path_factory.getbasetemp() / "a.json", content))
    assert [document.metadata["cell"] for document in documents] == cells


def test_texts_and_dates_in_different_tables_are_joined_by_id(tmp_path):
    write_file(tmp_path / "said_1.txt", 'speech_id|speech\n7|"Carts roll.\n8|Unlisted\n')
    write_file(tmp_path / "said_2.txt", "speech_id|speech\n9|Cars race.\n7|Again.\n")
    write_file(tmp_path / "about_1.txt", "speech_id|date|file|party\n9|20000101|x.txt|B\n")
    write_file(tmp_path / "about_2.txt", "speech_id|date|file|party\n7|19000101|y.txt|A\n")
    path, dates_pattern = tmp_path / "said_*.txt", str(tmp_path / "about_*.txt")
    assert read_texts(path, dates=dates_pattern) == [
        ("19000101", '"Carts roll.'),
        ("20000101", "Cars race."),
        ("19000101", "Again."),
    ]
    assert [
        (document.id, document.metadata["party"])
        for document in read_documents(tmp_path, dates=dates_pattern, where={"party": "A"})
    ] == [("7", "A")] * 2
    assert load_test_corpus(path, dates=dates_pattern).skipped_counts == {"that about_*.txt does not list": 1}
    frame = pl.DataFrame({"speech_id": [7, 9], "text": ["Carts", "Cars"]})
    assert load_test_corpus(frame, dates=dates_pattern).periods.labels == ["1900", "2000"]
    write_file(tmp_path / "about_3.txt", "speech_id|date\n7|19500101\n")
    with pytest.raises(SemshiftError, match=r"about_3\.txt, line 2: the id '7' has two dates"):
        load_test_corpus(path, dates=dates_pattern)


def test_document_stream_is_lazy(tmp_path):
    path = write_file(tmp_path / "a.jsonl", EXPECTED_FRAME.write_ndjson() * 1000 + "broken")
    stream, reader = stream_documents(DataSettings(path=str(path)))
    assert next(stream).date == "1900" and "as JSON Lines" in reader.notes[0]
    with pytest.raises(SemshiftError, match="line 2001"):
        list(stream)


def test_format_note_is_reported_on_every_load(tmp_path):
    path = write_file(tmp_path / "a.csv", "nr;id;Jahr;body\n1;a;1900;Carts\n2;b;2000;Cars\n")
    note = "Read 1 file as CSV separated by ';': text from 'body', dates from 'Jahr', ids from 'id'."
    assert note in load_test_corpus(path).notes and note in load_test_corpus(path).notes
