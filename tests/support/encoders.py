"""A three-layer BERT with random weights and a vocabulary of letters, and examples that it can learn."""

import json
import string

import numpy as np
import polars as pl

from tests.support.samples import TOPICS

LETTERS = string.ascii_lowercase


def write_tiny_model(directory, marks=()):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    subwords = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        ".",
        ",",
        "the",
        "of",
        "shift",
        "##er",
        "visitor",
        *TOPICS,
    ]
    subwords += [*LETTERS, *(f"##{letter}" for letter in LETTERS)]
    tokenizer = BertTokenizer(vocab={subword: index for index, subword in enumerate(subwords)})
    tokenizer.add_tokens(list(marks))
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 64, "num_hidden_layers": 3}
    config = BertConfig(vocab_size=len(tokenizer), max_position_embeddings=256, initializer_range=0.1, **sizes)
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        model = BertModel(config)
        model.embeddings.position_embeddings.weight.data /= 10  # otherwise position would dominate context
        model.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return directory


def make_usage(rng, word, topic):
    """Return a text and the offsets of `word` in it."""
    left, right = (" ".join(f"{topic}{letter}" for letter in rng.choice(list("abcdefghijkl"), 3)) for _ in range(2))
    return f"{left} {word} {right}.", len(left) + 1, len(left) + 1 + len(word)


def make_tagged_table(word_count=40, use_count=16, seed=0):
    """Each word has a sense in each of two topics."""
    rng, rows = np.random.default_rng(seed), []
    for _ in range(word_count):
        word, topics = "".join(rng.choice(list(LETTERS), 3)), rng.choice(TOPICS, 2, replace=False)
        rows += [(word, str(topic), *make_usage(rng, word, topic)) for topic in np.repeat(topics, use_count // 2)]
    return pl.DataFrame(rows, ["word", "sense", "text", "start", "end"], orient="row")


def write_pairs(path, pair_count=120, seed=1):
    rng, column_names = np.random.default_rng(seed), ["text1", "start1", "end1", "text2", "start2", "end2"]
    with path.open("w") as file:
        for index in range(pair_count):
            first_topic, second_topic = rng.choice(TOPICS, 2, replace=False)
            cells = (
                *make_usage(rng, "xy", first_topic),
                *make_usage(rng, "zq", first_topic if index % 2 else second_topic),
            )
            row = dict(zip(column_names, cells, strict=True)) | {
                "same": index % 2,
                "split": "dev" if index < 30 else "train",
            }
            print(json.dumps(row), file=file)
    return path


def make_usage_table(seed=2):
    """`full_nn` changes wholly, `Half` in half of its later uses, and `still` not at all. `once` has one period."""
    rng, rows = np.random.default_rng(seed), []
    topics_by_word = {
        "full_nn": ("sea", "farm"),
        "Half": ("court", "court music"),
        "still": ("war", "war"),
        "once": ("town",),
    }
    for word, period_topics in topics_by_word.items():
        for period, topics in enumerate(period_topics, 1):
            for topic in np.resize(topics.split(), 30):
                rows.append((word, period, str(topic), *make_usage(rng, word.lower().removesuffix("_nn"), topic)))
    return pl.DataFrame(rows, ["word", "period", "sense", "text", "start", "end"], orient="row")
