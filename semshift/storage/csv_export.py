"""CSV files that are safe to open in a spreadsheet."""

import re
from pathlib import Path

import polars as pl

from semshift.storage.atomic import write_atomically

# A spreadsheet evaluates a cell that starts with this pattern, unless an apostrophe precedes it.
_FORMULA_PATTERN = r"'*[=+\-@\t\r]"


def write_csv(target: Path, table: pl.DataFrame) -> None:
    """Write `table` to `target`, with cells that look like formulas escaped."""
    escaped_table = pl.DataFrame([_escape_column(column) for column in table])
    with write_atomically(target) as temporary_path:
        # The byte-order mark tells Excel that this is UTF-8.
        temporary_path.write_text(escaped_table.write_csv(), encoding="utf-8-sig", newline="")


def _escape_column(column: pl.Series) -> pl.Series:
    """Escape the header and the text cells. A negative year stays a number, except in the column `word`."""
    header = "'" + column.name if re.match(_FORMULA_PATTERN, column.name) else column.name
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        cells = column.alias("cells").cast(pl.String)  # polars would read a name such as * as a selector
        is_year = cells.str.contains(r"^-\d+$") & (column.name != "word")
        column = cells.zip_with(is_year, cells.str.replace(f"^({_FORMULA_PATTERN})", "'$1"))
    return column.alias(header)


def unescape_formulas(table: pl.DataFrame) -> pl.DataFrame:
    """Undo the escaping of `write_csv` in the text columns of `table`."""
    return table.with_columns(pl.col(pl.String).str.replace(f"^'({_FORMULA_PATTERN})", "$1"))
