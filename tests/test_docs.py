"""The generated reference is complete, the links resolve, and the site is self-contained."""

import re
import runpy
import shutil
import subprocess
import sys
from dataclasses import dataclass

import lxml.html
import pytest
from markdown.extensions.toc import slugify

import semshift
from semshift.cli.help import MAIN_HELP
from semshift.config import Settings
from semshift.evaluation.settings import EvaluationSettings
from tests.support.samples import REPOSITORY_ROOT

DOCS_DIRECTORY = REPOSITORY_ROOT / "docs"
REFERENCE_DIRECTORY = DOCS_DIRECTORY / "reference"
EXTERNAL_URL_PATTERN = re.compile(r"(https?:)?//")


@pytest.fixture(scope="module")
def collect_options():
    return runpy.run_path(str(DOCS_DIRECTORY / "macros.py"))["collect_options"]


@pytest.mark.parametrize("settings_class", [Settings, EvaluationSettings])
def test_every_option_is_described(collect_options, settings_class):
    options = {option.key: option.description for option in collect_options(settings_class())}
    assert {"cache_dir", "trainer.devices"} <= options.keys() and all(options.values())


def test_missing_and_stale_descriptions_are_rejected(collect_options):
    @dataclass
    class ExampleSettings:
        """An example.

        Attributes:
            described: A description.
            removed: A description without a field.
        """

        described: int = 0
        undescribed: int = 0

    with pytest.raises(ValueError, match=r"Not described: \['undescribed'\]\. Not fields: \['removed'\]"):
        collect_options(ExampleSettings())


def test_reference_lists_every_command():
    documented = re.findall(r'render_help\("(\w+)"\)', (REFERENCE_DIRECTORY / "commands.md").read_text())
    assert documented and set(documented) == set(re.findall(r"(?m)^  semshift (\w+)", MAIN_HELP))


def test_reference_lists_the_public_api():
    page = (REFERENCE_DIRECTORY / "api.md").read_text()
    assert set(semshift.__all__) <= set(re.findall(r"(?m)^::: semshift\.(\w+)$", page))
    documented_members = set(re.findall(r"(?m)^ +- (\w+)$", page))
    public_methods = {name for name, member in vars(semshift.Run).items() if callable(member) and name[0] != "_"}
    assert public_methods <= documented_members
    assert documented_members <= set(dir(semshift.Run))


@pytest.mark.parametrize("page", ["README.md", "CHANGELOG.md"])
def test_links_outside_the_site_resolve(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)#?([^)]*)\)", (REPOSITORY_ROOT / page).read_text())
    assert links
    for path, anchor in links:
        assert (REPOSITORY_ROOT / path).exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", (REPOSITORY_ROOT / path).read_text())
            assert anchor in [slugify(heading, "-") for heading in headings], f"{path}#{anchor}"


def test_manual_links_stay_inside_the_site():
    """The strict build does not check a link that leaves `docs/`, although the site lacks its target."""
    for page in DOCS_DIRECTORY.rglob("*.md"):
        for link in re.findall(r"\]\((\.\./[^)#]+)", page.read_text()):
            assert (page.parent / link).resolve().is_relative_to(DOCS_DIRECTORY), f"{page.name}: {link}"


@pytest.mark.slow
def test_site_loads_no_external_resources(tmp_path):
    shutil.copytree(DOCS_DIRECTORY, tmp_path / "docs")
    shutil.copy(REPOSITORY_ROOT / "zensical.toml", tmp_path)
    (tmp_path / "semshift").symlink_to(REPOSITORY_ROOT / "semshift")
    subprocess.run([sys.executable, "-m", "zensical", "build"], cwd=tmp_path, check=True)
    urls = []
    for path in tmp_path.glob("site/**/*.html"):
        urls += lxml.html.parse(path).xpath("//@src | //link/@href")
    for path in tmp_path.glob("site/**/*.css"):
        urls += re.findall(r"""(?:url\(|@import\s*(?=["']))["']?([^"')]+)""", path.read_text())
    assert urls and not list(filter(EXTERNAL_URL_PATTERN.match, urls))


def test_extension_examples_match_the_tested_plugins():
    examples = re.findall(r"```python\n# (\S+)\n(.*?)```", (DOCS_DIRECTORY / "extending.md").read_text(), re.DOTALL)
    assert examples
    for file_name, code in examples:
        assert code in (REPOSITORY_ROOT / "tests/support/plugins" / file_name).read_text(), file_name
