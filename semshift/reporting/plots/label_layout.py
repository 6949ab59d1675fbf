"""Placement of a label beside each point of a figure, without overlapping other labels or points."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Annotation

_LABEL_GAPS = range(4, 200, 7)  # in points
_LABEL_ANGLES = [math.radians(angle) for angle in (90, 270, 0, 180, 45, 135, 315, 225, 20, 160, 340, 200)]
_MAX_GAP_WITHOUT_LEADER_LINE = 10


def position_labels(axes: "Axes", labels: list["Annotation"]) -> None:
    """Move each label to the nearest free position. Call this after everything else is drawn.

    Args:
        axes: The axes that contain the labels.
        labels: Annotations that are centred on their points, with `textcoords="offset points"`.
    """
    from matplotlib.transforms import Bbox

    figure = axes.figure.figure
    for label in labels:
        label.set_in_layout(False)
    figure.draw_without_rendering()
    pixels_per_point, axes_box = figure.dpi / 72, axes.get_window_extent()
    line_vertices = [np.asarray(line.get_xydata()) for line in axes.lines]
    display_points = axes.transData.transform(np.concatenate([[label.xy for label in labels], *line_vertices]))
    occupied_boxes = [
        Bbox([display_point, display_point]).padded(2 * pixels_per_point) for display_point in display_points
    ]
    for label in labels:
        label_box = label.get_window_extent().padded(pixels_per_point)
        for gap, x_offset, y_offset in _generate_offsets(
            label_box.width / pixels_per_point, label_box.height / pixels_per_point
        ):
            candidate_box = label_box.translated(x_offset * pixels_per_point, y_offset * pixels_per_point)
            is_inside = axes_box.contains(candidate_box.x0, candidate_box.y0) and axes_box.contains(
                candidate_box.x1, candidate_box.y1
            )
            if is_inside and not candidate_box.count_overlaps(occupied_boxes):
                occupied_boxes.append(candidate_box)
                label.set_position((x_offset, y_offset))
                if gap > _MAX_GAP_WITHOUT_LEADER_LINE:
                    _draw_leader_line(axes, label)
                break


def _generate_offsets(width: float, height: float) -> Iterator[tuple[int, float, float]]:
    for gap in _LABEL_GAPS:
        for angle in _LABEL_ANGLES:
            yield gap, math.cos(angle) * (gap + width / 2), math.sin(angle) * (gap + height / 2)


def _draw_leader_line(axes: "Axes", label: "Annotation") -> None:
    line_style = {"arrowstyle": "-", "linewidth": 0.4, "color": label.get_color(), "patchA": None, "shrinkA": 7}
    axes.annotate(
        "", label.xy, label.get_position(), textcoords="offset points", arrowprops=line_style, in_layout=False
    )
