"""Reads the word vectors in a file from gensim's `save`, without gensim and without running code from the file."""

import io
import pickle
from pathlib import Path
from typing import Any, Self

import numpy as np

from semshift.corpus.readers.files import check_zip_size, translate_read_errors
from semshift.errors import SemshiftError

_FNV_OFFSET, _FNV_PRIME = 2166136261, 16777619


class _Placeholder:
    """A stub for every class and function that a pickle names, which records its arguments and state."""

    qualified_name: str
    arguments: tuple[Any, ...]
    state: Any = None

    def __new__(cls, *arguments: Any) -> Self:
        instance = super().__new__(cls)
        instance.arguments = arguments
        return instance

    def __call__(self, *arguments: Any) -> Self:
        return self

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, hash_value: Any) -> None:
        """Discard the items of a dict subclass."""

    def extend(self, items: Any) -> None:
        """Discard the items of a list subclass."""


class _PlaceholderUnpickler(pickle.Unpickler):
    def find_class(self, module_name: str, class_name: str) -> type[_Placeholder]:
        return type("Placeholder", (_Placeholder,), {"qualified_name": f"{module_name}.{class_name}"})


def read_gensim_vectors(content: bytes, path: Path) -> tuple[list[str], np.ndarray]:
    """Return the words and vectors of a saved KeyedVectors, Word2Vec, Doc2Vec or FastText object.

    Args:
        content: The decompressed pickle.
        path: The path of the pickle. gensim stores large arrays in files beside it.
    """
    try:
        saved_object = _PlaceholderUnpickler(io.BytesIO(content), encoding="latin-1").load()
        attributes, prefix = saved_object.state, path.name
        if "wv" in attributes:
            attributes, prefix = attributes["wv"].state, f"{prefix}.wv"
        # The alternative names are those of gensim 3 and earlier.
        keys = attributes.get("index_to_key") or attributes.get("index2word") or attributes["index2entity"]
        words = [str(_decode_scalar(key)) for key in keys]

        def load_matrix(attribute_name: str) -> np.ndarray:
            if attribute_name in attributes.get("__numpys", ()):
                return _load_external_array(path, f"{prefix}.{attribute_name}")
            return _decode_array(attributes[attribute_name])

        stored_names = {
            *attributes.get("__numpys", ()),
            *(attribute_name for attribute_name in attributes if attributes[attribute_name] is not None),
        }
        if "vectors_vocab" in stored_names and "vectors" not in stored_names:
            matrix = load_matrix("vectors_vocab").astype(np.float32)
            _add_subwords(matrix, words, load_matrix("vectors_ngrams"), attributes["min_n"], attributes["max_n"])
        else:
            matrix = load_matrix("syn0" if "syn0" in stored_names else "vectors").astype(np.float32)
        if matrix.ndim != 2 or len(matrix) != len(words):
            raise ValueError(f"the matrix has shape {matrix.shape} for {len(words)} words")
    except (pickle.UnpicklingError, EOFError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise SemshiftError(f"{path} is truncated, or is not gensim's KeyedVectors: {error}") from None
    return words, matrix


def _load_external_array(path: Path, stem: str) -> np.ndarray:
    is_compressed = path.suffix in (".gz", ".bz2")
    array_path = path.with_name(f"{stem}.npz" if is_compressed else f"{stem}.npy")
    with translate_read_errors(array_path):
        if not is_compressed:
            return np.load(array_path)
        check_zip_size(array_path)
        with np.load(array_path) as archive:
            return archive["val"]


def _decode_buffer(buffer: Any, dtype: _Placeholder) -> np.ndarray:
    """Decode raw array data. `np.frombuffer` rejects object dtypes, so the file cannot supply pointers."""
    if isinstance(buffer, _Placeholder):  # protocol 2 stores bytes as a call: codecs.encode(text, ...) or bytes()
        buffer = buffer.arguments[0] if buffer.arguments else b""
    type_code, byte_order = dtype.arguments[0], dtype.state[1]
    if type_code.startswith("U"):  # the pickled size counts characters or bytes, depending on NumPy's version
        type_code = f"U{len(buffer) // 4}"
    return np.frombuffer(buffer.encode("latin-1") if isinstance(buffer, str) else buffer, byte_order + type_code)


def _decode_array(array: _Placeholder) -> np.ndarray:
    if array.qualified_name.endswith("._frombuffer"):  # protocol 5
        buffer, dtype, shape, order = array.arguments[:4]
    else:
        _, shape, dtype, is_fortran, buffer = array.state
        order = "F" if is_fortran else "C"
    return _decode_buffer(buffer, dtype).reshape(shape, order=order)


def _decode_scalar(key: Any) -> Any:
    if not isinstance(key, _Placeholder):
        return key
    dtype, buffer = key.arguments
    return _decode_buffer(buffer, dtype).item()


def _add_subwords(matrix: np.ndarray, words: list[str], buckets: np.ndarray, min_length: int, max_length: int) -> None:
    """Average each row of `matrix`, in place, with the rows of `buckets` that its character n-grams hash to."""
    if not len(buckets):
        return
    for row, word in enumerate(words):
        delimited_word = f"<{word}>"
        indices = [
            _hash_ngram(delimited_word[start : start + length]) % len(buckets)
            for length in range(min_length, min(max_length, len(delimited_word)) + 1)
            for start in range(len(delimited_word) - length + 1)
            if length > 1 or 0 < start < len(delimited_word) - 1
        ]
        matrix[row] = (matrix[row] + buckets[indices].sum(0)) / (len(indices) + 1)


def _hash_ngram(ngram: str) -> int:
    """Compute fastText's variant of FNV-1a, which sign-extends each byte."""
    hash_value = _FNV_OFFSET
    for byte in memoryview(ngram.encode()).cast("b"):
        hash_value = (hash_value ^ byte) * _FNV_PRIME & 0xFFFFFFFF
    return hash_value
