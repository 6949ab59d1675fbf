"""The gensim baseline: tokenize, then train CBOW on all the text and on each period.

Usage: gensim_peer.py CORPUS YEARS OUT. gensim cannot freeze its output matrix, so each period only starts from the
compass's, which costs the same. It writes a word2vec file a period, and the trajectories for keras_peer.py.
"""

import json
import os
import re
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from gensim.models import Word2Vec
from gensim.utils import open as open_compressed

WORD2VEC_OPTIONS = {
    "vector_size": 100,
    "window": 5,
    "negative": 10,
    "min_count": 5,
    "sample": 1e-3,
    "workers": os.cpu_count(),
}


def main(corpus: str, period_length: int, output_directory: Path) -> None:
    sentences_by_year, word_pattern, sentence_end_pattern = (
        defaultdict(list),
        re.compile(r"[^\W\d_]+"),
        re.compile(r"[.!?]\s"),
    )
    with open_compressed(corpus, "rb") as lines:
        for row in map(json.loads, lines):
            sentences_by_year[row["year"]] += [
                " ".join(word_pattern.findall(sentence)) for sentence in sentence_end_pattern.split(row["text"].lower())
            ]
    periods = defaultdict(list)
    for year in sorted(sentences_by_year):
        periods[(year - min(sentences_by_year)) // period_length] += sentences_by_year[year]
    (output_directory / "all.txt").write_text(
        "\n".join(line for text in periods.values() for line in text), encoding="utf-8"
    )
    compass, period_vectors = Word2Vec(corpus_file=str(output_directory / "all.txt"), **WORD2VEC_OPTIONS), []
    for period, text in periods.items():
        path = output_directory / f"{period}.txt"
        path.write_text("\n".join(text), encoding="utf-8")
        model = Word2Vec(**WORD2VEC_OPTIONS)
        model.build_vocab(corpus_file=str(path))
        model.syn1neg[:] = compass.syn1neg[[compass.wv.key_to_index[word] for word in model.wv.index_to_key]]
        model.train(corpus_file=str(path), epochs=5, total_words=model.corpus_total_words)
        model.wv.save_word2vec_format(str(output_directory / f"{period}.bin"), binary=True)
        period_vectors.append(model.wv)
    shared_words = [
        word for word in compass.wv.index_to_key if all(word in keyed_vectors for keyed_vectors in period_vectors)
    ]
    vectors = np.stack([keyed_vectors[shared_words] for keyed_vectors in period_vectors], 1)
    np.savez(output_directory / "arrays.npz", train=vectors, validation=vectors)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
