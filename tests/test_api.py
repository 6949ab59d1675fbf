"""The Python API can be discovered with `dir`, `help` and type checkers."""

import inspect
import re
import subprocess
import sys
from dataclasses import fields

import pytest

import semshift
from semshift.api import DataOptions
from semshift.config import Settings
from semshift.corpus.settings import DataSettings
from semshift.evaluation.settings import TaskSettings

FUNCTION_NAMES = ["embed", "evaluate", "load", "rank", "read", "tune"]


def get_field_names(schema):
    return {field.name for field in fields(schema)}


def get_parameter_names(function):
    return set(inspect.signature(function).parameters)


def test_dir_lists_exactly_the_public_names():
    assert [name for name in dir(semshift) if not name.startswith("_")] == ["Run", "SemshiftError", *FUNCTION_NAMES]


def test_import_dir_and_help_load_no_third_party_library():
    script = """
import sys
import semshift
from semshift.cli.main import main
assert "rank" in dir(semshift)
main(["train", "--help"])
assert not {"hydra", "numpy", "omegaconf", "polars", "torch"} & set(sys.modules)
"""
    assert "semshift train" in subprocess.check_output([sys.executable, "-c", script], text=True, timeout=100)


@pytest.mark.parametrize("name", FUNCTION_NAMES)
def test_function_annotates_and_documents_every_parameter(name):
    function = getattr(semshift, name)
    parameters = inspect.signature(function).parameters
    arguments_section, _, returns_section = inspect.getdoc(function).partition("Args:\n")[2].partition("Returns:\n")
    assert re.findall(r"^    \**(\w+):", arguments_section, re.MULTILINE) == list(parameters)
    assert returns_section.strip()
    assert all(parameter.annotation is not parameter.empty for parameter in parameters.values())


def test_keywords_cover_the_settings():
    assert get_field_names(Settings) - get_parameter_names(semshift.rank) == {"tuning"}
    assert get_field_names(TaskSettings) - get_parameter_names(semshift.evaluate) == {"name"}
    explicit_options = {"name", "path", "tokenizer", "pairs", "unlabelled"}
    assert set(DataOptions.__annotations__) == get_field_names(DataSettings) - explicit_options


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("rank", {"perod": 10}, "data.perod"),
        ("rank", {"tuning": {"epochs": 1}}, "tuning is for `semshift.tune`"),
        ("rank", {"report": False}, "report takes a dict of options"),
        ("embed", {"score": "paper"}, "score is for `semshift.rank`"),
        ("embed", {"words": ["peace"]}, "words is for `semshift.rank`"),
        ("read", {"source": ["a sentence"]}, "not list"),
    ],
)
def test_invalid_argument_raises_semshift_error(name, options, message):
    with pytest.raises(semshift.SemshiftError, match=message):
        getattr(semshift, name)(**options)
