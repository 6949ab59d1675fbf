import re

import pytest

import semshift
from tests.support.samples import FAST_OPTIONS, REPOSITORY_ROOT


@pytest.mark.parametrize("group", ["score", "encoder"])
def test_the_documented_subclass_ranks_the_changed_words(corpus_file, run, tmp_path, monkeypatch, group):
    page = (REPOSITORY_ROOT / "docs/extending.md").read_text()
    for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    options = FAST_OPTIONS | {
        group: FAST_OPTIONS.get(group, {}) | {"name": re.search(rf"{group}\.name=(\S+)", page)[1]}
    }
    custom_run = semshift.rank(corpus_file, **options)
    assert (
        set(custom_run.ranking["word"][:2]) == {"shifter", "visitor"} and custom_run.explain("shifter").passages.after
    )
    assert custom_run.ranking["score"][0] != semshift.rank(corpus_file, **FAST_OPTIONS).ranking["score"][0]


@pytest.mark.parametrize(("name", "message"), [("nowhere.Mine", "on PYTHONPATH"), ("pathlib.Path", "not a subclass")])
def test_a_wrong_class_is_refused(corpus_file, name, message):
    with pytest.raises(semshift.SemshiftError, match=message):
        semshift.rank(corpus_file, encoder={"name": name})
