import shutil

import pytest

import semshift
from tests.support.samples import FAST_OPTIONS


@pytest.fixture(scope="module")
def new_run_directory(corpus_file, tmp_path_factory):
    return semshift.rank(corpus_file, tmp_path_factory.mktemp("new_run"), **FAST_OPTIONS).directory


@pytest.fixture
def run_copy(new_run_directory, tmp_path):
    return shutil.copytree(new_run_directory, tmp_path / "run")
