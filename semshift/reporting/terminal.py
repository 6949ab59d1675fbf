"""Terminal output of tables and evidence. User text is never interpreted as markup or escape sequences."""

import io
import math
from typing import TYPE_CHECKING, Any

import polars as pl
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from semshift.runtime.progress import sanitize_terminal_text
from semshift.scoring.ranking import SIGNIFICANCE_LEVEL

if TYPE_CHECKING:
    from semshift.analysis.evidence import Evidence
    from semshift.senses.reading import Sense

_BAR_WIDTH = 12


def _create_console(**options: Any) -> Console:
    return Console(markup=False, highlight=False, emoji=False, **options)


def print_message(message: str) -> None:
    """Print `message` without wrapping, after sanitising its control characters."""
    _create_console(soft_wrap=True).print(sanitize_terminal_text(message))


def _format_cell(value: object) -> Text:
    return Text(
        "" if value is None else f"{value:.4g}" if isinstance(value, float) else sanitize_terminal_text(str(value))
    )


def _create_rich_table(table: pl.DataFrame, title: str | None = None) -> Table:
    rich_table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for column_name, dtype in table.schema.items():
        rich_table.add_column(column_name, justify="right" if dtype.is_numeric() else "left", overflow="fold")
    for row in table.rows():
        rich_table.add_row(*map(_format_cell, row))
    return rich_table


def print_table(table: pl.DataFrame, title: str) -> None:
    """Print `table` under `title`. Redirected output is 250 characters wide."""
    console = _create_console()
    (console if console.is_terminal else _create_console(width=250)).print(_create_rich_table(table, title))


def print_concordance(table: pl.DataFrame) -> None:
    """Print a table from `Run.concordance` with its matches aligned, truncating the context to the terminal's width."""
    console = _create_console()
    context_width = max((console.width - 45) // 2, 20)
    rich_table = Table("date", "sense", box=box.SIMPLE_HEAD, pad_edge=False)
    rich_table.add_column(justify="right", no_wrap=True)
    rich_table.add_column(no_wrap=True)
    for date, sense, left, match, right in table["date", "sense", "left", "match", "right"].rows():
        match_and_right_text = Text.assemble(
            (sanitize_terminal_text(match), "bold"), sanitize_terminal_text(right[:context_width])
        )
        rich_table.add_row(
            _format_cell(date), _format_cell(sense), _format_cell(left[-context_width:]), match_and_right_text
        )
    console.print(rich_table)


def print_evidence(evidence: "Evidence", console: Console | None = None) -> None:
    """Print a term's evidence to `console`, or by default to standard output."""
    console = console or _create_console()
    console.print(
        Text.assemble((sanitize_terminal_text(evidence.word), "bold"), "\n", sanitize_terminal_text(evidence.headline))
    )
    for score_step in evidence.score_steps:
        console.print(Padding.indent(Text(sanitize_terminal_text(score_step), "dim"), 2))
    console.print(_create_rich_table(_build_history_table(evidence)))
    period_spans = {row["period"]: row["span"] for row in evidence.history}
    for sense in evidence.senses:
        _print_block(console, *_format_sense(sense, period_spans))
    if evidence.ranking and (evidence.ranking["q_value"] or 0) <= SIGNIFICANCE_LEVEL:
        neighbourhood, passages = evidence.neighbours, evidence.passages
        words_by_label = {"Earlier close to": neighbourhood.before, "Later close to": neighbourhood.after}
        words_by_label |= {"Context lost": passages.lost, "Context gained": passages.gained} if passages else {}
        lines = [
            Text(sanitize_terminal_text(f"{label}: {', '.join(listed_words)}"))
            for label, listed_words in words_by_label.items()
            if listed_words
        ]
        _print_block(console, "Across the turn", lines)


def _build_history_table(evidence: "Evidence") -> pl.DataFrame:
    """Build a table by period of the sense shares if there are several senses, and otherwise of the change curve."""
    changes = [row["change"] for row in evidence.history if row["change"] is not None]
    bar_scale = _BAR_WIDTH / (max(changes, default=0) or math.inf)
    rows = []
    for period_index, row in enumerate(evidence.history):
        cells = {"period": row["span"], "uses": row.get("count")}
        for sense in evidence.senses if len(evidence.senses) > 1 else []:
            period_share = sense.by_period[period_index]
            share_template = "{share:4.0%} ({low:.0%}–{high:.0%})"
            cells[f"sense {sense.number}"] = (
                None if period_share["share"] is None else share_template.format(**period_share).replace("%–", "–")
            )
        if len(evidence.senses) <= 1 and row["change"] is not None:
            cells["change"] = "#" * min(max(round(row["change"] * bar_scale), 0), _BAR_WIDTH) or "."
        if len(evidence.senses) <= 2:
            cells["nearest neighbours"] = ", ".join(evidence.neighbours.by_period.get(row["period"], [])[:4]) or None
        rows.append(cells)
    table = pl.DataFrame(rows, infer_schema_length=None)
    return table.select(column.name for column in table if column.count())


def _format_sense(sense: "Sense", period_spans: dict[str, str]) -> tuple[str, list[Text]]:
    title = f"Sense {sense.number}: {sense.label}. {sense.share:.0%} of the uses ({sense.uses:,})"
    title += f", first seen in {period_spans[sense.first_seen]}" if sense.first_seen else ""
    title += f", fades after {period_spans[sense.fades]}" if sense.fades else ""
    neighbours_text = ", ".join(f"{word} {count:,}" for word, count in sense.neighbours)
    lines = [
        Text(sanitize_terminal_text(line))
        for line in [f"Beside: {neighbours_text}"] * bool(neighbours_text) + sense.notes
    ]
    for quote in sense.quotes:
        left_context, word, right_context, citation = map(
            sanitize_terminal_text, (quote.start, quote.word, quote.end, f"  [{quote.date}, {quote.document}]")
        )
        lines.append(Text.assemble("- ", left_context, (word, "bold"), right_context, (citation, "dim")))
    return title + ".", lines


def _print_block(console: Console, title: str, lines: list[Text]) -> None:
    console.print(Text(sanitize_terminal_text(title), "bold"))
    for line in lines:
        console.print(Padding.indent(line, 2))
    console.print()


def format_evidence(evidence: "Evidence") -> str:
    """Return the output of `print_evidence` as a string, 110 characters wide."""
    buffer = io.StringIO()
    print_evidence(evidence, _create_console(file=buffer, width=110, force_jupyter=False))
    return buffer.getvalue()
