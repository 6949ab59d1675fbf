"""Parses unquoted lists and mappings in option values: `[don't,human rights]`, `{id:Côte d'Ivoire}`, or one item."""

import re
from typing import Any

from semshift.errors import require

# A quotation mark is a delimiter only around a whole item. Elsewhere it is literal, as in "don't".
_QUOTED_ITEM_PATTERN = r"""(?:^|(?<=[\[{,:]))\s*(?P<quote>['"]).*?(?P=quote)(?=\s*(?:[,:\]}]|$))"""
_TOKEN_PATTERN = re.compile(rf"{_QUOTED_ITEM_PATTERN}|[\[\]{{}},:]", re.DOTALL)


def is_quoted(text: str) -> bool:
    """Return whether `text` starts and ends with the same quotation mark."""
    return len(text) > 1 and text[0] == text[-1] and text[0] in "'\""


def split_outside_brackets(text: str, separator: str) -> list[str]:
    """Split `text` at each `separator`, a comma or a colon, that is outside brackets and quoted items."""
    parts, start, depth = [], 0, 0
    for token in _TOKEN_PATTERN.finditer(text):
        if token[0] in ("[", "{"):
            depth += 1
        elif token[0] in ("]", "}"):
            depth -= 1
        elif token[0] == separator and depth == 0:
            parts.append(text[start : token.start()].strip())
            start = token.end()
    return [*parts, text[start:].strip()]


def parse_list(option: str, text: str, keep_strings: bool) -> list[Any]:
    """Parse a comma-separated list.

    Args:
        option: The option's name, for error messages.
        text: The items, with or without enclosing brackets.
        keep_strings: Return every item as a string, so that `null` and `1984` are not converted.

    Returns:
        The items: strings, or also integers, None, lists and dicts.
    """
    items = _split_items(option, text, "[]")
    return [_remove_quotes(item) if keep_strings else _parse_value(option, item) for item in items]


def parse_mapping(option: str, text: str) -> dict[str, Any]:
    """Parse comma-separated `KEY:VALUE` pairs.

    Args:
        option: The option's name, for error messages.
        text: The pairs, with or without enclosing braces.

    Returns:
        The value of each key: a string, an integer, None, a list or a dict.
    """
    mapping = {}
    for item in _split_items(option, text, "{}"):
        key = split_outside_brackets(item, ":")[0]
        require(key and key != item, f"{option}={text} must have the form {{NAME:VALUE,NAME:[VALUE,VALUE]}}.")
        mapping[_remove_quotes(key)] = _parse_value(option, item.removeprefix(key).strip().removeprefix(":").strip())
    return mapping


def _split_items(option: str, text: str, brackets: str) -> list[str]:
    text = text.strip()
    if text.startswith(brackets[0]):
        require(text.endswith(brackets[1]), f"{option}={text} has no closing {brackets[1]}. Put the option in quotes.")
        text = text[1:-1]
    return [item for item in split_outside_brackets(text, ",") if item]


def _parse_value(option: str, text: str) -> Any:
    if text.startswith("["):
        return parse_list(option, text, keep_strings=False)
    if text.startswith("{"):
        return parse_mapping(option, text)
    if re.fullmatch(r"0|-?[1-9][0-9]*", text):
        return int(text)
    return None if text == "null" else _remove_quotes(text)


def _remove_quotes(text: str) -> str:
    return text[1:-1].replace("\\" + text[0], text[0]) if is_quoted(text) else text
