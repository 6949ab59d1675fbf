// The chart of a word's trajectory among its neighbours, with a label for every neighbour.
const LABEL_HEIGHT = 15;
const LABEL_ANGLES = [270, 90, 0, 180, 315, 225, 45, 135, 340, 200, 20, 160].map((angle) => (angle * Math.PI) / 180);
const areOverlapping = (firstBox, secondBox) =>
  Math.abs(firstBox.x - secondBox.x) < (firstBox.width + secondBox.width) / 2 &&
  Math.abs(firstBox.y - secondBox.y) < (firstBox.height + secondBox.height) / 2;

// Returns the box nearest to `marker` that is inside the chart and overlaps none of `occupiedBoxes`.
// A box's x and y are its centre.
function findFreeBox(marker, width, chartSize, occupiedBoxes) {
  for (let gap = 5; gap < chartSize.height; gap += 7) {
    for (const angle of LABEL_ANGLES) {
      const x = marker.x + Math.cos(angle) * (gap + width / 2);
      const y = marker.y + Math.sin(angle) * (gap + LABEL_HEIGHT / 2);
      const box = { x, y, width, height: LABEL_HEIGHT, gap };
      const isInside = x > width / 2 && x < chartSize.width - width / 2 && y > 10 && y < chartSize.height - 10;
      if (isInside && !occupiedBoxes.some((otherBox) => areOverlapping(box, otherBox))) return box;
    }
  }
  return { x: chartSize.width / 2, y: marker.y, width, height: LABEL_HEIGHT, gap: Infinity };
}

function positionLabels(labelledMarkers, allMarkers, chartSize) {
  const occupiedBoxes = allMarkers.map(({ x, y }) => ({ x, y, width: 6, height: 6 }));
  return labelledMarkers.map((marker) => {
    const box = findFreeBox(marker, measureTextWidth(marker.text, marker.weight) + 4, chartSize, occupiedBoxes);
    occupiedBoxes.push(box);
    const leaderEnd = [
      Math.min(Math.max(marker.x, box.x - box.width / 2), box.x + box.width / 2),
      Math.min(Math.max(marker.y, box.y - box.height / 2), box.y + box.height / 2),
    ];
    return [
      box.gap > 10 &&
        createSvgElement("path", {
          d: buildSvgPath([[marker.x, marker.y], leaderEnd]),
          style: formatStrokeStyle(marker.colour, 0.5),
        }),
      createSvgText(marker.text, box.x, box.y + 4, { anchor: "middle", fill: marker.colour, weight: marker.weight }),
    ];
  });
}

// Each point is { word, kind, x, y }, where the kind is "before", "after", or "path" with a `period`.
function createTrajectoryChart(subject, points, sideNames) {
  const height = 320;
  const coloursByKind = { path: "var(--ink)", before: getSeriesColour(0), after: getSeriesColour(1) };
  const computeExtent = (axis) =>
    [Math.min, Math.max].map((reduceValues) => reduceValues(...points.map((point) => point[axis])));
  const draw = (width) => {
    const [scaleX, scaleY] = [
      createLinearScale(...computeExtent("x"), 45, width - 45),
      createLinearScale(...computeExtent("y"), height - 30, 30),
    ];
    const markers = points.map((point) => ({
      x: scaleX(point.x),
      y: scaleY(point.y),
      colour: coloursByKind[point.kind],
      isPathPoint: point.kind === "path",
      text: point.kind === "path" ? getPeriodSpan(point.period) : point.word,
      weight: point.kind === "path" ? 600 : 400,
    }));
    const pathMarkers = markers.filter((marker) => marker.isPathPoint);
    const hasLabel = (marker) =>
      !marker.isPathPoint || !pageData.is_dated || marker === pathMarkers[0] || marker === pathMarkers.at(-1);
    const svgPath = buildSvgPath(pathMarkers.map((pathMarker) => [pathMarker.x, pathMarker.y]));
    return [
      createSvgElement("rect", {
        x: 0.5,
        y: 0.5,
        width: width - 1,
        height: height - 1,
        rx: 4,
        style: formatStrokeStyle("var(--line)"),
      }),
      pageData.is_dated &&
        createSvgElement("path", { d: svgPath, style: `${formatStrokeStyle("var(--quiet)")};opacity:0.6` }),
      markers.map((marker) =>
        createSvgElement(
          "circle",
          { cx: marker.x, cy: marker.y, r: hasLabel(marker) ? 3.5 : 2, style: `fill:${marker.colour}` },
          createSvgElement("title", {}, marker.text),
        ),
      ),
      positionLabels(markers.filter(hasLabel), markers, { width, height }),
    ];
  };
  const legendNames = { path: `“${subject}” in each ${pageData.is_dated ? "period" : "group"}`, ...sideNames };
  const kinds = Object.keys(coloursByKind).filter((kind) => points.some((point) => point.kind === kind));
  const legendEntries = kinds.map((kind) => ({ name: legendNames[kind], colour: coloursByKind[kind] }));
  const rows = [
    ["word", "kind", "period", "x", "y"],
    ...points.map((point) => [point.word, point.kind, getPeriodSpan(point.period), point.x, point.y]),
  ];
  return createFigure({ subject, title: "Path among its neighbours", legend: legendEntries, rows, height, draw });
}
