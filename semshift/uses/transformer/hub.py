"""Loads a Hugging Face encoder from a directory, or from one complete snapshot of a hub repository."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from semshift.errors import SemshiftError, require
from semshift.runtime.progress import log_info

PINNED_REVISIONS = {
    "FacebookAI/xlm-roberta-large": "c23d21b0620b635a76227c604d44e43a9f0ee389",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "sentence-transformers/paraphrase-multilingual-mpnet-base-v2": "4328cf26390c98c5e3c738b4460a05b95f4911f5",
}
_TOKENIZER_PATTERNS = ["*token*.json", "vocab.*", "merges.txt", "*.model"]
_WEIGHT_PATTERNS = "model*.safetensors*", "pytorch_model*.bin*"  # in order of preference
_XL_LEXEME_MARKS = ["<t>", "</t>"]
# Embedding tables are padded, so a tokenizer may be slightly smaller than its model's vocabulary.
_MIN_VOCABULARY_RATIO = 0.9


class BaseModel(NamedTuple):
    """A frozen Hugging Face model with its tokenizer."""

    model: Any
    tokenizer: Any
    marks: list[str]  # the tokens to insert before and after the target
    revision: str | None  # None for a local directory


def load_base_model(name: str, revision: str | None, layer: int | None, marks: list[str] | None) -> BaseModel:
    """Load a model, and download it first if the cached snapshot is missing or incomplete.

    Args:
        name: A repository on the hub, or a directory.
        revision: The commit to use. The default is the pinned one, or else the repository's main branch.
        layer: The number of layers to keep. The default is two thirds of them, or all of them with `marks`.
        marks: The tokens around the target. The default is XL-LEXEME's, if the tokenizer has them.
    """
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    path = Path(name).expanduser()
    if path.exists() or name.startswith(("/", ".", "~")) or len(path.parts) > 2:
        require(path.is_dir(), f"encoder.model={name}: no such file or directory.")
        with _translate_errors(name):
            return _load_directory(name, path, layer, marks)
    from huggingface_hub import snapshot_download

    revision = revision or PINNED_REVISIONS.get(name)
    try:
        with _translate_errors(name):
            snapshot = Path(snapshot_download(name, revision=revision, local_files_only=True, allow_patterns=[]))
            return _load_directory(name, snapshot, layer, marks)._replace(revision=snapshot.name)
    except _ModelLoadError:
        log_info(f"Downloading {name} from Hugging Face. This happens once.")
    advice = (
        " Check the name and the network. On an offline machine, add encoder=compass, which needs no model, or copy"
        " the Hugging Face cache (HF_HOME) from another machine."
    )
    with _translate_errors(name, advice):
        snapshot = _download_snapshot(name, revision)
        return _load_directory(name, snapshot, layer, marks)._replace(revision=snapshot.name)


class _ModelLoadError(SemshiftError):
    """A model's files are missing or unusable."""


@contextmanager
def _translate_errors(name: str, advice: str = "") -> Iterator[None]:
    from transformers import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except SemshiftError:
        raise
    except Exception as error:  # each underlying library has its own exception types
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        if "custom code" in cause:
            raise SemshiftError(f"The model {name} requires custom code, which semshift never runs.") from None
        raise _ModelLoadError(f"The model {name} cannot be loaded: {cause.rstrip('.')}.{advice}") from None
    finally:
        logging.set_verbosity(verbosity)


def _download_snapshot(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    for weight_pattern in _WEIGHT_PATTERNS:
        patterns = ["config.json", *_TOKENIZER_PATTERNS, weight_pattern]
        snapshot = Path(snapshot_download(name, revision=revision, allow_patterns=patterns, ignore_patterns="*/*"))
        if any(snapshot.glob(weight_pattern)):
            break
    return snapshot


def _load_directory(name: str, directory: Path, layer: int | None, marks: list[str] | None) -> BaseModel:
    from transformers import AutoConfig, AutoModel, AutoTokenizer

    options: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
    config = AutoConfig.from_pretrained(directory, **options)
    require(not config.is_encoder_decoder, f"encoder.model={name} is an encoder-decoder model. Name an encoder.")
    tokenizer = AutoTokenizer.from_pretrained(directory, **options)
    require(tokenizer.is_fast, f"encoder.model={name} has no fast tokenizer, which character offsets require.")
    # Without its files, transformers returns a tokenizer of special tokens only, and raises no error.
    if not _MIN_VOCABULARY_RATIO * config.vocab_size <= len(tokenizer) <= config.vocab_size:
        raise ValueError(f"its tokenizer has {len(tokenizer):,} tokens, but its vocab_size is {config.vocab_size:,}")
    if marks is None:
        marks = _XL_LEXEME_MARKS if set(_XL_LEXEME_MARKS) <= set(tokenizer.get_added_vocab()) else []
    depth = config.num_hidden_layers
    require((layer or depth) <= depth, f"encoder.layer={layer} exceeds the {depth} layers of {name}.")
    # The top layers of a model that was not fine-tuned for senses are specific to its pretraining task.
    config.num_hidden_layers = layer or (depth if marks else max(1, 2 * depth // 3))
    # A config can name an attention kernel on the hub, so the implementation is fixed.
    model, loading_info = AutoModel.from_pretrained(
        directory, config=config, dtype="float32", attn_implementation="eager", output_loading_info=True, **options
    )
    missing_keys = sorted(key for key in loading_info["missing_keys"] if not key.startswith("pooler."))
    require(not missing_keys, f"encoder.model={name} lacks weights, such as {''.join(missing_keys[:1])}.")
    model.pooler = None
    return BaseModel(model.eval().requires_grad_(False), tokenizer, marks, None)
