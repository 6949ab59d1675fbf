import functools
import gzip
import hashlib
import http.server
import json
import pickle
import shutil
import socket
import threading
from types import SimpleNamespace

import numpy as np
import pytest

import semshift
from semshift.corpus.settings import DataSettings
from semshift.embeddings.io.vector_formats import read_vectors
from semshift.errors import SemshiftError
from tests.support.samples import format_vector_lines, make_shifted_vectors

WORDS, MATRIX = ["null", "nan", "é#1"], np.array([[1, -0.5, 2], [0.25, 3, 1e-5], [0, 0, 1.5]], np.float32)
VECTOR_TEXT = format_vector_lines(WORDS, MATRIX)


def write_and_read_vectors(path, content=None, **options):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    words, matrix = read_vectors(path, DataSettings(**options))
    return words, matrix.tolist()


CONTENT_BY_FILE_NAME = {
    "header.txt": "3 3\n" + VECTOR_TEXT,
    "bare.txt": VECTOR_TEXT,
    "fasttext.vec": "3 3\n" + VECTOR_TEXT.replace("\n", " \n"),
    "windows.txt": "\ufeff3 3\r\n" + VECTOR_TEXT.replace("\n", "\r\n") + "\r\n",
    "tabs.tsv": VECTOR_TEXT.replace(" ", "\t"),
    "ukwa.csv": VECTOR_TEXT.replace(" ", ",").strip(),
    "named.csv": "word,d1,d2,d3\n" + VECTOR_TEXT.replace(" ", ","),
    "pandas.csv": ",0,1,2\n" + VECTOR_TEXT.replace(" ", ","),
    "german.csv": VECTOR_TEXT.replace(" ", ";").replace(".", ","),
    "zeros.txt": VECTOR_TEXT + "absent 0 0 0\n",
    "a.vec.gz": gzip.compress(VECTOR_TEXT.encode()),
}


@pytest.mark.parametrize("name", CONTENT_BY_FILE_NAME)
def test_text_formats_are_parsed(tmp_path, name):
    assert write_and_read_vectors(tmp_path / name, CONTENT_BY_FILE_NAME[name]) == (WORDS, MATRIX.tolist())


def test_words_may_contain_commas(tmp_path):
    words = ["a", "b", "c", "1,000", "yes,no", ","]
    assert write_and_read_vectors(tmp_path / "2001.csv", format_vector_lines(words, np.full((6, 2), 0.5), ",")) == (
        words,
        [[0.5, 0.5]] * 6,
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (VECTOR_TEXT + "short 1 2\n", "line 4: 2 numbers where the dimension is 3"),
        (VECTOR_TEXT + "long 1.0 2.0 3.0 4.0\n", "line 4: 4 numbers"),
        (VECTOR_TEXT + "bad 1 nan 2\n", "line 4: the vector of 'bad' holds NaN"),
        (VECTOR_TEXT + "nan 1 2 3\n", "line 4: the word 'nan' is repeated"),
        ("5 3\n" + VECTOR_TEXT, "line 4: the header says 5 words"),
        (b"2 3\nword " + MATRIX[0].tobytes() + b"\nnext \0\0", "row 2: the file is truncated"),
        ("", "holds no vectors"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", r"whole fastText model. Use the \.vec"),
    ],
    ids=range(8),
)
def test_parse_errors_name_the_file_and_row(tmp_path, content, message):
    with pytest.raises(SemshiftError, match=r"1990\.vec.*" + message):
        write_and_read_vectors(tmp_path / "1990.vec", content)


def test_no_pickle_runs_code_by_default(tmp_path):
    class SideEffectPickle:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.save(tmp_path / "1990-w.npy", np.vstack([MATRIX, np.zeros(3)]))
    (tmp_path / "1990-vocab.pkl").write_bytes(pickle.dumps([*WORDS, "absent"], protocol=0))
    assert write_and_read_vectors(tmp_path / "1990-w.npy") == (WORDS, MATRIX.tolist())
    for name in ("1990-vocab.pkl", "trap.kv"):
        (tmp_path / name).write_bytes(pickle.dumps(SideEffectPickle()))
    with pytest.raises(SemshiftError, match=r"data\.allow_pickle=true"):
        write_and_read_vectors(tmp_path / "1990-w.npy")
    for allow_pickle in (False, True):
        with pytest.raises(SemshiftError, match=r"trap\.kv .* not gensim's KeyedVectors"):
            write_and_read_vectors(tmp_path / "trap.kv", allow_pickle=allow_pickle)
    model = SimpleNamespace(index_to_key=WORDS, vectors=MATRIX, callback=SideEffectPickle())
    assert write_and_read_vectors(tmp_path / "model.kv", pickle.dumps(model)) == (WORDS, MATRIX.tolist())
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
@pytest.mark.parametrize("matrix", [MATRIX, np.asfortranarray(MATRIX), MATRIX.astype(">f8")], ids=["C", "F", "float64"])
@pytest.mark.parametrize("names", [("index_to_key", "vectors"), ("index2word", "vectors"), ("index2word", "syn0")])
def test_gensim_layouts_are_read_without_gensim(tmp_path, protocol, matrix, names):
    vectors = SimpleNamespace(**{names[0]: WORDS, names[1]: matrix})
    for model in (vectors, SimpleNamespace(wv=vectors, random=np.random.RandomState(0))):
        assert write_and_read_vectors(tmp_path / "1990.kv", pickle.dumps(model, protocol)) == (WORDS, MATRIX.tolist())


def test_invalid_gensim_files_are_named(tmp_path):
    content = pickle.dumps(SimpleNamespace(index_to_key=WORDS, vectors=MATRIX))
    invalid_contents = [content[:length] for length in range(1, len(content))]
    invalid_contents += [
        pickle.dumps(SimpleNamespace(index_to_key=WORDS, vectors=matrix))
        for matrix in (MATRIX[:2], MATRIX.astype(object))
    ]
    for invalid_content in invalid_contents:
        with pytest.raises(SemshiftError, match=r"1990\.kv is truncated, or is not gensim's"):
            write_and_read_vectors(tmp_path / "1990.kv", invalid_content)
    with pytest.raises(SemshiftError, match=r"1990\.kv\.vectors\.npy cannot be read"):
        write_and_read_vectors(
            tmp_path / "1990.kv", pickle.dumps(SimpleNamespace(index_to_key=WORDS, __numpys=["vectors"]))
        )


def test_vector_directory_is_sorted_by_date_and_validated(tmp_path):
    for name in ("model_1900_1929.txt", "model_1870_1899.txt"):
        (tmp_path / name).write_text(VECTOR_TEXT)
    run = semshift.embed(tmp_path, data="vectors", aligned=True)
    assert run.periods == ["1870", "1900"] and np.array_equal(run.trajectories.vectors[:, 1], MATRIX)
    (tmp_path / "model_1930_1959.txt").write_text("a 1 2\n")
    with pytest.raises(SemshiftError, match=r"1930_1959\.txt, row 1: 2 dimensions"):
        semshift.embed(tmp_path, data="vectors")


class FlakyRequestHandler(http.server.SimpleHTTPRequestHandler):
    """Rejects other user agents, and fails the first request for each path."""

    def do_GET(self):
        if not self.headers["User-Agent"].startswith("semshift/0."):
            self.send_error(403)
        elif self.path not in self.server.requested_paths:
            self.server.requested_paths.add(self.path)
            self.send_error(429 if "record" in self.path else 502)
        else:
            super().do_GET()


@pytest.fixture
def record_url(tmp_path, ukwa_directory, monkeypatch):
    """A local server with the labels, an archive inside an archive, and their record in the form of Zenodo's API."""

    def raise_link_error(*arguments):
        raise OSError("This file system has no hard links.")

    monkeypatch.setattr("os.link", raise_link_error)
    served_directory = tmp_path / "served"
    shutil.copytree(ukwa_directory, tmp_path / "vectors")
    served_directory.mkdir()
    shutil.move(tmp_path / "vectors/word_labels.csv", served_directory)
    shutil.make_archive(tmp_path / "inner/vectors", "gztar", tmp_path / "vectors")
    shutil.make_archive(served_directory / "data", "zip", tmp_path / "inner")
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(FlakyRequestHandler, directory=served_directory)
    ) as server:
        base_url, server.requested_paths = f"http://127.0.0.1:{server.server_port}", set()
        entries = [
            {
                "key": file.name,
                "checksum": f"md5:{hashlib.md5(file.read_bytes()).hexdigest()}",
                "links": {"self": f"{base_url}/{file.name}"},
            }
            for file in served_directory.iterdir()
        ]
        (served_directory / "record").write_text(json.dumps({"files": entries}))
        threading.Thread(target=server.serve_forever).start()
        yield f"{base_url}/record"
        server.shutdown()


def test_ukwa_is_downloaded_once_and_checksummed(tmp_path, record_url):
    run = semshift.embed(data="ukwa", url=record_url, cache_dir=tmp_path / "cache")
    assert (
        np.array_equal(run.trajectories.vectors, make_shifted_vectors())
        and len(run.input_metadata["changed_words"]) == 5
    )
    (tmp_path / "served/data.zip").write_bytes(b"damaged")
    assert semshift.embed(data="ukwa", url=record_url, cache_dir=tmp_path / "cache").periods == run.periods
    with pytest.raises(SemshiftError, match="another cache_dir"):
        semshift.embed(data="ukwa", url=f"{record_url}2", cache_dir=tmp_path / "cache")
    with pytest.raises(SemshiftError, match="MD5"):
        semshift.embed(data="ukwa", url=record_url, cache_dir=tmp_path / "other")


def test_download_failure_names_the_manual_download_directory(tmp_path):
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        with pytest.raises(SemshiftError, match=f"Get them from http.* and unpack them in {tmp_path / 'ukwa'}"):
            semshift.embed(data="ukwa", url=f"http://127.0.0.1:{closed_socket.getsockname()[1]}", cache_dir=tmp_path)


def test_header_allows_words_with_spaces_and_digits(tmp_path):
    words = ["plain", ". . .", "apollo 11", "web 2.0"]
    lines = "".join(f"{word} 0.250 -0.500\n" for word in words)
    assert write_and_read_vectors(tmp_path / "a.vec", "4 2\n" + lines) == (words, [[0.25, -0.5]] * 4)
    for content in ("5 2\n" + lines + "long 0.125 0.250 0.500\n", "2 2\na 1 0.5 0.5\nb 2 0.5 0.5\n"):
        with pytest.raises(SemshiftError, match="mixes dimensions"):
            write_and_read_vectors(tmp_path / "a.vec", content)


@pytest.mark.parametrize("values", [b"0.5 2", np.float32([0.5, 2]).tobytes()], ids=["text", "binary"])
def test_word_with_truncated_utf8_is_skipped_with_a_note(tmp_path, values):
    def format_vector_file(*words):
        return b"%d 2\n" % len(words) + b"".join(word + b" " + values + b"\n" for word in words)

    path, notes = tmp_path / "a.vec", []
    path.write_bytes(format_vector_file("λόγος".encode(), "λέξη".encode()[:-1], "λέξω".encode()[:-1], "語".encode()))
    assert read_vectors(path, DataSettings(), notes.append)[0] == ["λόγος", "語"]
    assert len(notes) == 1 and ("row 2: a word is truncated" in notes[0] or "line 3: a word is truncated" in notes[0])
    with pytest.raises(SemshiftError, match=r"not UTF-8.*data\.encoding"):
        write_and_read_vectors(path, format_vector_file(b"tea", "café".encode("cp1252")))
