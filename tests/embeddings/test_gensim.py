"""Interoperability with gensim itself. `.ci/check-gensim` runs these tests on a Python that gensim supports."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import semshift
from semshift.corpus.settings import DataSettings
from semshift.embeddings.io.vector_formats import read_vectors
from tests.support.samples import make_topic_table

models = pytest.importorskip("gensim.models")

SENTENCES = [["the", "café", "語", "a", "international"], ["a", "café", "is", "open"]] * 5
MODEL_OPTIONS = {"vector_size": 8, "min_count": 1, "workers": 1}


def build_keyed_vectors(words, matrix):
    vectors = models.KeyedVectors(matrix.shape[1])
    vectors.add_vectors(words, matrix)
    return vectors


MODEL_BUILDERS = {
    "keyed_vectors": lambda: models.Word2Vec(SENTENCES, **MODEL_OPTIONS).wv,
    "numpy_keys": lambda: build_keyed_vectors(np.array(["one", "é語", "x"]), np.eye(3, dtype=np.float32)),
    "word2vec": lambda: models.Word2Vec(SENTENCES, **MODEL_OPTIONS),
    "hierarchical_softmax": lambda: models.Word2Vec(SENTENCES, hs=1, **MODEL_OPTIONS),
    "doc2vec": lambda: models.Doc2Vec(
        [models.doc2vec.TaggedDocument(sentence, [0]) for sentence in SENTENCES], **MODEL_OPTIONS
    ),
    "fasttext": lambda: models.FastText(SENTENCES, bucket=97, min_n=1, **MODEL_OPTIONS),
    "fasttext_vectors": lambda: models.FastText(SENTENCES, bucket=97, **MODEL_OPTIONS).wv,
    "fasttext_without_ngrams": lambda: models.FastText(SENTENCES, bucket=0, **MODEL_OPTIONS),
}


@pytest.mark.parametrize("model_name", MODEL_BUILDERS)
@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        (".model", {}),
        (".model", {"pickle_protocol": 2}),
        (".model", {"pickle_protocol": 5}),
        (".model", {"sep_limit": 1}),
        (".model.gz", {"sep_limit": 1}),
    ],
    ids=["default", "protocol_2", "protocol_5", "external_arrays", "compressed"],
)
def test_saved_models_are_read_as_gensim_reads_them(tmp_path, model_name, suffix, options):
    model = MODEL_BUILDERS[model_name]()
    for year in (1990, 2000):
        model.save(str(tmp_path / f"{year}{suffix}"), **options)
    loaded_model = type(model).load(str(tmp_path / f"1990{suffix}"))
    expected = getattr(loaded_model, "wv", loaded_model)
    trajectories = semshift.embed(tmp_path, data="vectors", aligned=True).trajectories
    assert trajectories.words == expected.index_to_key
    np.testing.assert_allclose(trajectories.vectors[:, 0], expected.vectors, atol=1e-7)


@given(
    st.lists(st.text("aé,;\"'#=0.-語", min_size=1, max_size=4), min_size=3, max_size=3, unique=True),
    arrays(np.float32, (3, 12), elements=st.floats(-1024, 1024, width=32, allow_subnormal=False).filter(bool)),
    st.booleans(),
)
def test_word2vec_format_from_gensim_is_read(tmp_path_factory, words, matrix, is_binary):
    path = tmp_path_factory.getbasetemp() / ("trip.bin" if is_binary else "trip.txt")
    build_keyed_vectors(words, matrix).save_word2vec_format(path, binary=is_binary)
    actual_words, actual_matrix = read_vectors(path, DataSettings())
    assert (actual_words, actual_matrix.tolist()) == (words, matrix.tolist())


def test_keyed_vectors_equal_the_word2vec_export(corpus_file):
    run = semshift.embed(corpus_file, embedding={"dim": 16})
    exported_vectors = models.KeyedVectors.load_word2vec_format(run.directory / "vectors/2002.vec")
    returned_vectors = run.keyed_vectors(2002)
    assert type(returned_vectors) is models.KeyedVectors
    assert exported_vectors.index_to_key == returned_vectors.index_to_key and "gappy" not in exported_vectors
    assert np.array_equal(exported_vectors.vectors, returned_vectors.vectors)
    expected = [word for word, _ in run.neighbours("shifter", 2002, 5)]
    assert [word for word, _ in exported_vectors.most_similar("shifter", topn=5)] == expected


def test_skipgram_similarities_agree_with_gensim(corpus_file):
    run = semshift.embed(corpus_file, embedding={"name": "skipgram", "dim": 16, "sample": 0}, terms={"enabled": False})
    text = " ".join(make_topic_table().filter(year=2000)["text"]).lower()
    sentences = [sentence.split() for sentence in text.split(".")]
    expected = models.Word2Vec(sentences, sg=1, vector_size=16, negative=10, sample=0, workers=1).wv
    actual, words = run.keyed_vectors(2000), expected.index_to_key
    similarities = [
        [
            vectors.similarity(first_word, second_word)
            for first_word in words
            for second_word in words
            if first_word < second_word
        ]
        for vectors in (actual, expected)
    ]
    assert np.abs(np.subtract(*similarities)).mean() < 0.05
