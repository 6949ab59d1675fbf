"""Creation, styling and saving of matplotlib figures, without opening a window or changing global settings."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from semshift.errors import require
from semshift.runtime.progress import log_info, sanitize_terminal_text
from semshift.storage.atomic import write_atomically

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FIGURE_SUFFIXES = (".svg", ".png", ".pdf")
# These colours are distinguishable under the common kinds of colour blindness.
COLOUR_PALETTE = ["#1f66a8", "#c8560f", "#17876b", "#a8508c", "#8f7400", "#4a9fd0", "#5b636e", "#6a4fc0"]
GREY = "#6b727c"
_FALLBACK_FONTS = ("Noto Sans", "Arial Unicode", "Nirmala", "Microsoft YaHei", "Malgun Gothic")
_STYLE: dict[Any, Any] = {
    # A word can contain dollar signs and backslashes, which must not be parsed as TeX.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    # Store text as text, not as outlines, so that it can be searched and edited.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@cache
def _find_font_families() -> list[str]:
    from matplotlib.font_manager import fontManager

    installed_fonts = {font.name for font in fontManager.ttflist}
    return ["DejaVu Sans", *sorted(name for name in installed_fonts if name.startswith(_FALLBACK_FONTS))]


@contextmanager
def _apply_style() -> Iterator[list[warnings.WarningMessage]]:
    import matplotlib

    # Record warnings, because matplotlib emits one for every glyph that its fonts lack.
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always")
        matplotlib.rcParams["font.family"] = _find_font_families()
        yield caught_warnings


@contextmanager
def create_figure(width: float, height: float) -> Iterator["Figure"]:
    """Create a figure of `width` by `height` inches. The style applies only inside the `with` block."""
    from matplotlib.figure import Figure

    with _apply_style():
        yield Figure((width, height), layout="constrained")


def set_period_ticks(axes: "Axes", labels: list[str]) -> None:
    """Label an x axis of period indices. Labels are rotated, and then subsampled, until they fit."""
    is_rotated = sum(len(label) + 2 for label in labels) > 75
    tick_indices = range(0, len(labels), 1 + len(labels) // 21)
    rotation_options: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_rotated else {}
    axes.set_xticks(
        tick_indices,
        [sanitize_terminal_text(labels[period_index]) for period_index in tick_indices],
        **rotation_options,
    )
    axes.set_xlim(-0.5, len(labels) - 0.5)
    axes.set_xlabel("Period")


def require_figure_suffix(output_path: Path) -> None:
    """Raise `SemshiftError` unless `output_path` ends in one of `FIGURE_SUFFIXES`."""
    require(output_path.suffix.lower() in FIGURE_SUFFIXES, f"{output_path} must end in .svg, .png or .pdf.")


def save_chart(figure: "Figure", output_path: Path) -> Path:
    """Save `figure` atomically in the format that the suffix of `output_path` names, and return that path."""
    require_figure_suffix(output_path)
    file_format = output_path.suffix.lower().removeprefix(".")
    with _apply_style() as caught_warnings, write_atomically(output_path) as temporary_path:
        figure.savefig(temporary_path, format=file_format, dpi=200)
    if file_format != "svg" and any("missing from font" in str(warning.message) for warning in caught_warnings):
        log_info(
            f"No installed font has all the letters in {output_path.name}. "
            "Install the Noto Sans fonts, or save an .svg."
        )
    return output_path
