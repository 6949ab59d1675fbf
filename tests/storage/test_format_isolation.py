"""Only `storage/` knows that earlier formats exist."""

import re

import pytest

from tests.support.samples import REPOSITORY_ROOT

# A format's number in a name or in prose, or a comparison with one.
OLD_FORMAT_PATTERN = re.compile(
    r"""format[ _]?\d|format_version|format["'\])]* *([=!]=|[<>]=?|in) *\(?\d""", re.IGNORECASE
)


@pytest.mark.parametrize(
    "line", ["# Format 1 has no index", "FORMAT_1_ADVICE", "run.format_version", 'record.get("format") == 1']
)
def test_pattern_matches_a_reference_to_an_old_format(line):
    assert OLD_FORMAT_PATTERN.search(line)


def test_no_module_outside_storage_mentions_an_old_format():
    paths = [path for path in (REPOSITORY_ROOT / "semshift").rglob("*.py") if path.parent.name != "storage"]
    lines = [(path, line) for path in paths for line in path.read_text("utf-8").splitlines()]
    assert len(paths) > 100
    assert [(path, line) for path, line in lines if OLD_FORMAT_PATTERN.search(line)] == []
