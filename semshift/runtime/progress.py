"""Progress bars and log messages, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from semshift.runtime.resources import trim_heap

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def sanitize_terminal_text(text: str) -> str:
    """Replace unprintable characters, so that user text cannot send escape sequences to a terminal."""
    return "".join(
        character
        if character.isprintable() or character in "\n\u200c\u200d"
        else " "
        if character.isspace()
        else "\ufffd"
        for character in text
    )


def log_info(message: str) -> None:
    """Print a sanitized message to standard error."""
    console.print(sanitize_terminal_text(message))


@contextmanager
def create_progress_bar(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Show a progress bar, and trim the heap before and after the block.

    Args:
        description: The label of the bar.
        total: The total amount of work, or None if it is unknown.

    Yields:
        A function that advances the bar by an amount.
    """
    trim_heap()
    columns = TextColumn(f"{description:<24}", markup=False), BarColumn(30), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, refresh_per_second=4, redirect_stdout=False) as progress:
        task = progress.add_task(description, total=total)
        yield lambda amount: progress.advance(task, amount)
        progress.update(task, total=1, completed=1)
    trim_heap()
