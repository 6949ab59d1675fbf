"""Detection of the table columns that contain the text, dates, ids and splits."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

from semshift.corpus.settings import DataSettings
from semshift.errors import SemshiftError, require

# The default column names for each role, in descending order of priority.
DEFAULT_COLUMN_NAMES = {
    "text": "text texts fulltext selftext content contents body speech transcript article abstract sentence tweet "
    "message comment review lyrics paragraph passage utterance texte texto testo tekst document doc",
    "date": "date year datetime timestamp created createdat createdutc published publishedat pubdate pubyear "
    "publicationdate publicationyear datepublished publisheddate datecreated creationdate datefrom datum jahr année "
    "annee año fecha anno ano jaar yr time decade period",
    "id": "id docid documentid textid idstr speechid articleid uid identifier filename url",
    "split": "split",
    "file": "file filename fileid path document doc name id docid textid",
}
_TEXT_SUFFIX_PATTERN = re.compile(r".{0,24}([\W_](?i:text)|[a-z]Text|_inverted_index)")
_DATE_WORD_PATTERN = re.compile(
    r"\b(date|year|datum|jahr|timestamp|created|published|written|issued|filed|posted|decided)\b(?! (id|by|count))"
)
# A date whose name or parent matches this belongs to a person, to another text, or to the processing of the record.
_OTHER_DATE_PATTERN = re.compile(
    r"\b(birth|born|death|died|updat|modif|revis|edited|access|retriev|crawl|scrap|download|fetch|index|digiti|scan|"
    r"added|import|ingest|collect(ed|ion date)|process|complet|delet|expir|export|history|refs?\b|reference|bib|cited|"
    r"users?\b|authors?\b|account\b|person\b|quoted|retweeted|parent)"
)


@lru_cache(10_000)
def normalize_column_name(name: str) -> str:
    """Casefold `name` and remove its non-alphanumeric characters, for comparison."""
    return re.sub(r"[\W_]+", "", name.casefold())


@lru_cache(10_000)
def is_date_name(name: str, dates_text: bool = False) -> bool:
    """Return whether `name` suggests a date. With `dates_text`, names such as `birth_year` do not count."""
    words = re.sub(r"[^\w.]+|_|(?<=[a-z])(?=[A-Z])", " ", name).lower()
    last_key = normalize_column_name(words.rpartition(".")[2])
    is_date = last_key in DEFAULT_COLUMN_NAMES["date"].split() or _DATE_WORD_PATTERN.search(words)
    return bool(is_date) and not (dates_text and _OTHER_DATE_PATTERN.search(words))


@lru_cache(10_000)
def matches_path(name: str, path: str) -> bool:
    """Return whether the keys of `path` occur in order among those of `name`, and the last keys are equal."""
    name_keys, keys = (list(map(normalize_column_name, re.findall(r"[^./@]+", text))) for text in (name, path))
    remaining_keys = iter(name_keys)
    return name_keys[-1:] == keys[-1:] and all(key in remaining_keys for key in keys)


@lru_cache(1000)
def rank_column_names(names: tuple[str, ...], role: str) -> list[str]:
    """Return the `names` whose last key is or contains a default name of `role`, in descending order of priority."""
    last_keys = {name: name.rpartition(".")[2].strip() for name in names}
    ranks = {default_name: rank for rank, default_name in enumerate(DEFAULT_COLUMN_NAMES[role].split())}
    matches = {name: ranks.get(normalize_column_name(key), len(ranks)) for name, key in last_keys.items()}
    partial = {name for name, key in last_keys.items() if role == "text" and _TEXT_SUFFIX_PATTERN.fullmatch(key)}
    return [name for name in sorted(names, key=matches.__getitem__) if matches[name] < len(ranks) or name in partial]


def normalize_cell(value: object) -> str:
    """Convert `value` to a stripped, casefolded string without the `.0` that spreadsheets append to integers."""
    return str(value).strip().casefold().removesuffix(".0")


def deduplicate_column_names(header: Sequence[str]) -> list[str]:
    """Return unique column names: an unnamed column becomes `column N`, and a repeated name `name (N)`."""
    name_counts: Counter[str] = Counter()
    names = []
    for column_number, cell in enumerate(header, 1):
        name = cell.strip() or f"column {column_number}"
        name_counts[name] += 1
        names.append(name if name_counts[name] == 1 else f"{name} ({name_counts[name]})")
    return names


def find_column_index(header: Sequence[str], role: str, requested_name: str | None) -> int | None:
    """Find the column for a role.

    Args:
        header: The column names.
        role: A key of `DEFAULT_COLUMN_NAMES`. Ignored if `requested_name` is set.
        requested_name: The name or path to find, or several separated by `|`. None tries the role's default names.

    Returns:
        The index in `header`, or None if no column matches.
    """
    normalized_names = [normalize_column_name(name) for name in header]
    if requested_name in header:
        return header.index(requested_name)
    for expected_name in requested_name.split("|") if requested_name else DEFAULT_COLUMN_NAMES[role].split():
        if normalize_column_name(expected_name) in normalized_names:
            return normalized_names.index(normalize_column_name(expected_name))
        if requested_name:
            # A path may omit leading keys, or end at the object that holds the value.
            matches = [name for name in header if "." in name and matches_path(name, expected_name)]
            children = tuple(name for name in header if name.startswith(f"{expected_name}."))
            matches = matches or rank_column_names(children, "date" if role == "date" else "text")[:1]
            if len(matches) == 1:
                return header.index(matches[0])
    if requested_name or role not in ("text", "date"):
        return None
    fallback_pattern = re.compile(r"(?i)(^|[\W_])text$" if role == "text" else r"(?i)(^|[\W_])(date|year)([\W_]|$)")
    matches = [name for name in header if len(name) < 30 and fallback_pattern.search(name.strip())]
    matches = [name for name in matches if role == "text" or is_date_name(name, dates_text=True)]
    return header.index(matches[0]) if len(matches) == 1 else None


_find_cached_column_index = lru_cache(10_000)(find_column_index)


class ColumnMapping:
    """The name of the column for each role in a table, or None where the table has no such column.

    Args:
        header: The cells of the header row.
        data_settings: The settings whose column options override the default names.
        role: The role of `content_column`: "text", or "file" or "id" in a metadata table.
    """

    def __init__(self, header: Sequence[str], data_settings: DataSettings, role: str) -> None:
        self.header, self.names = list(header), deduplicate_column_names(header)
        self.data_settings, self.content_role = data_settings, role
        self.requested_content = data_settings.text_column if role == "text" else data_settings.id_column
        self.content_column = self.resolve_column(role, self.requested_content)
        self.date_column = self.resolve_column("date", data_settings.date_column)
        self.id_column = self.resolve_column("id", data_settings.id_column)
        self.split_column = self.resolve_column("split", data_settings.split_column)
        self.month_column = None
        self.record_prefix = ""  # the path of the nested object that holds the text and the date
        if data_settings.groups and not data_settings.date_column:
            self.date_column = self.resolve_column("date", "group|period|era|date|year")
        if data_settings.period in ("quarter", "month") and not data_settings.date_column:
            self.month_column = self.resolve_column("date", "month")
        if not data_settings.id_column and {"PT", "UT"} <= set(self.names):
            self.id_column = "UT"  # in Web of Science exports, ID contains keywords

    def resolve_column(self, role: str, requested_name: str | None) -> str | None:
        """Return the deduplicated name of the column that `find_column_index` selects, or None."""
        column_index = _find_cached_column_index(tuple(self.header), role, requested_name)
        return None if column_index is None else self.names[column_index]

    def select_record_columns(self, record_prefix: str) -> None:
        """Restrict the default id and date to the columns whose path starts with `record_prefix`."""
        self.record_prefix = record_prefix
        names = tuple(name for name in self.names if f"{name.rpartition('.')[0]}." == record_prefix)
        if not self.data_settings.id_column:
            self.id_column = next(iter(rank_column_names(names, "id")), None)

    @property
    def required_match_count(self) -> int:
        """Count how many of the two required columns, content and date, are present."""
        return len({self.content_column, self.date_column} - {None})

    def validate_columns(self, source: object, *, has_path_date: bool, has_metadata_table: bool = False) -> None:
        """Raise a SemshiftError if a required column is missing or ambiguous.

        Args:
            source: The table's name in error messages.
            has_path_date: Whether the file's path contains a date, which makes the date column optional.
            has_metadata_table: Whether `data.dates` supplies the dates and the other metadata columns.
        """
        data_settings = self.data_settings
        self._validate_column(source, self.content_role, self.content_column, self.requested_content)
        if has_metadata_table:
            return
        if data_settings.date_column or not has_path_date:
            self._validate_column(source, "date", self.date_column, data_settings.date_column)
        if self.content_role != "text":
            return
        if data_settings.id_column:
            self.require_id_column(source)
        if data_settings.split_column:
            self._validate_column(source, "split", self.split_column, data_settings.split_column)
        for column in data_settings.where or {}:
            require(
                self.resolve_column("", column),
                f"{source}: data.where names {column!r}, which is not in {self._format_header()}.",
            )

    def require_id_column(self, source: object) -> None:
        """Raise a SemshiftError that names `source` if the id column is missing or ambiguous."""
        self._validate_column(source, "id", self.id_column, self.data_settings.id_column)

    def _validate_column(self, source: object, role: str, name: str | None, requested_name: str | None) -> None:
        if name is None:
            column_description = f"column {requested_name!r}" if requested_name else f"{role} column"
            option = f"data.{'id' if role == 'file' else role}_column"
            advice = f"Specify it with {option}=NAME."
            if role == "date" and not requested_name and (names := ", ".join(filter(is_date_name, self.names))):
                advice += f" The names or values of {names} do not show the year of the text."
            if self.content_role == "text" and role in ("text", "date") and self.id_column and not requested_name:
                advice += " If texts and dates are in different tables, pass them as data.path and data.dates."
            raise SemshiftError(f"{source}: found no {column_description} among {self._format_header()}. {advice}")
        normalized_name = normalize_column_name(name)
        equivalent_names = [cell for cell in self.header if normalize_column_name(cell) == normalized_name]
        require(
            len(equivalent_names) < 2 or equivalent_names.count(requested_name or "") == 1,
            f"{source}: two columns are named {name!r}. Rename one.",
        )

    def _format_header(self) -> str:
        return ", ".join(repr(name[:60]) for name in self.header[:40])


ColumnMapper = Callable[[list[str]], ColumnMapping]


def score_header(columns: ColumnMapping) -> tuple[int, bool]:
    """Score how likely a candidate row is to be the header.

    In a row that contains numbers, a single match such as `article` does not count.

    Returns:
        A sort key: the number of required columns matched, and whether the row has several cells.
    """
    has_numbers = any(re.fullmatch(r"[-\d.,/: ]*\d\s*", cell) for cell in columns.header)
    match_count = 0 if has_numbers and columns.required_match_count < 2 else columns.required_match_count
    return match_count, len(columns.header) > 1


def find_column_name(cells: Mapping[str, object], role: str, requested_name: str | None = None) -> str | None:
    """Return the key of `cells` that `find_column_index` selects for `role` and `requested_name`, or None."""
    if requested_name in cells:
        return requested_name
    column_index = _find_cached_column_index(names := tuple(cells), role, requested_name)
    return None if column_index is None else names[column_index]


def find_cell(cells: Mapping[str, str], role: str, requested_name: str | None = None) -> str:
    """Return the stripped value of the column that `find_column_name` selects, or "" if there is none."""
    if requested_name and "|" in requested_name:
        cells = {name: cell for name, cell in cells.items() if cell.strip()}
    return cells.get(find_column_name(cells, role, requested_name) or "", "").strip()
