"""The user's sense inventory, and its YAML file."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import yaml

from semshift.corpus.readers.decoding import read_text_lines
from semshift.corpus.settings import MAX_LINE_LENGTH
from semshift.errors import SemshiftError, require
from semshift.uses.passages import TARGET_MARKER, parse_marked_text

_SENSE_KEYS = "name", "definition", "examples"
_FILE_HEADER = """\
# Rename, merge, split or delete senses, and pass this file as senses.file.
# A sense needs a definition, an example or both. An example marks the term with ** or is a position in the corpus.
"""


@dataclass
class UserSense:
    """One sense of the inventory.

    Attributes:
        name: The sense's name, unique within its term.
        definition: Its definition, if any.
        examples: Sentences in which `**` encloses the term, and corpus positions of the term.
        location: The file and line of the entry, for error messages.
    """

    name: str
    definition: str | None
    examples: list[str | int]
    location: str = ""


type Inventory = dict[str, list[UserSense]]


def read_inventory(path: str | Path) -> Inventory:
    """Read and validate a senses file. Scalars are read as text, so a term such as `no` or `1984` needs no quotes."""
    path = Path(path).expanduser()
    require(path.is_file(), f"senses.file={path}: no such file.")
    try:
        root = yaml.compose("".join(read_text_lines(path, "utf-8", MAX_LINE_LENGTH)), yaml.BaseLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise SemshiftError(
            f"{path}{f', line {mark.line + 1}' if mark else ''}: invalid YAML ({getattr(error, 'problem', error)}). "
            "Indent with spaces, and quote text that contains a colon or starts with **."
        ) from None
    require(root is not None, f"{path} is empty.")
    return _InventoryParser(path).parse_terms(root)


def format_inventory(inventory: Inventory) -> str:
    """Return the content of a senses file."""
    content = {
        term: [{key: getattr(sense, key) for key in _SENSE_KEYS if getattr(sense, key)} for sense in senses]
        for term, senses in inventory.items()
    }
    return _FILE_HEADER + yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=10_000)


class _InventoryParser:
    """Converts YAML nodes, which carry their line numbers."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def parse_terms(self, root: yaml.Node) -> Inventory:
        inventory: Inventory = {}
        for term, node in self._parse_mapping(root, "a mapping from each term to its list of senses").items():
            if not (isinstance(node, yaml.SequenceNode) and node.value):
                self._raise_error(node, f"expected a list of the senses of {term!r}, each starting with `- name:`")
            inventory[term] = list(map(self._parse_sense, node.value))
            names = [sense.name.casefold() for sense in inventory[term]]
            for index, sense in enumerate(inventory[term]):
                is_unique = names[index] not in names[:index]
                require(is_unique, f"{sense.location}: {term!r} has two senses named {sense.name!r}.")
        return inventory

    def _parse_sense(self, node: yaml.Node) -> UserSense:
        fields = self._parse_mapping(node, f"a sense with the keys {', '.join(_SENSE_KEYS)}")
        for key in fields.keys() - _SENSE_KEYS:
            self._raise_error(fields[key], f"unknown key {key!r}; the keys are {', '.join(_SENSE_KEYS)}")
        name, definition = (self._parse_text(fields[key]) if key in fields else "" for key in _SENSE_KEYS[:2])
        examples_node: Any = fields.get("examples")
        example_nodes = examples_node.value if isinstance(examples_node, yaml.SequenceNode) else [examples_node]
        examples = [self._parse_example(example) for example in example_nodes if example and example.value]
        if not name:
            self._raise_error(node, "the sense has no name")
        if not (definition or examples):
            self._raise_error(node, f"the sense {name!r} needs a definition, an example or both")
        return UserSense(name, definition or None, examples, self._format_location(node))

    def _parse_example(self, node: yaml.Node) -> str | int:
        if re.fullmatch(r"[0-9]{1,18}", text := self._parse_text(node)):
            return int(text)
        if parse_marked_text(text) is None:
            self._raise_error(node, f"enclose the term in {TARGET_MARKER}, as in 'social **security**', in {text!r}")
        return text

    def _parse_mapping(self, node: yaml.Node, expected: str) -> dict[str, yaml.Node]:
        if not (isinstance(node, yaml.MappingNode) and node.value):
            self._raise_error(node, f"expected {expected}")
        mapping = {}
        for key_node, value_node in node.value:
            if (key := self._parse_text(key_node)) in mapping:
                self._raise_error(key_node, f"the key {key!r} occurs twice")
            mapping[key] = value_node
        return mapping

    def _parse_text(self, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode):
            self._raise_error(node, "expected text; quote text that contains a colon")
        return " ".join(node.value.split())

    def _format_location(self, node: yaml.Node) -> str:
        return f"{self.path}, line {node.start_mark.line + 1}"

    def _raise_error(self, node: yaml.Node, cause: str) -> NoReturn:
        raise SemshiftError(f"{self._format_location(node)}: {cause}.")
