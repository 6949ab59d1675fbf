// Charts with axes: line charts by period, and the scatter plot of scores.
const TOP_MARGIN = 34;
const INTERVAL_LEVEL = 0.9;
const LABELLED_POINT_COUNT = 200;
const MAX_INTERVAL_ROWS = 15;
const createLinearScale = (domainMin, domainMax, rangeStart, rangeEnd) => (value) =>
  rangeStart + ((value - domainMin) / (domainMax - domainMin || 1)) * (rangeEnd - rangeStart);
const formatCompactNumber = (value) => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const getSeriesValues = ({ values, low = [], high = [] }) => [...values, ...low, ...high].filter(hasValue);
const formatStrokeStyle = (colour, width = 1) => `fill:none;stroke:${colour};stroke-width:${width}`;
const buildSvgPath = (points) => `M${points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join("L")}`;

function computeTicks(values, includesZero = true) {
  const initialValue = includesZero ? 0 : values[0];
  const [low, high] = [Math.min, Math.max].map((select) =>
    values.reduce((left, right) => select(left, right), initialValue),
  );
  const approximateStep = (high - low || 1) / 4;
  const magnitude = 10 ** Math.floor(Math.log10(approximateStep));
  const step = magnitude * [1, 2, 5, 10].find((factor) => factor * magnitude >= approximateStep);
  const firstMultiple = Math.floor(low / step);
  const intervalCount = Math.max(Math.ceil(high / step) - firstMultiple, 1);
  return Array.from({ length: intervalCount + 1 }, (_, index) => (firstMultiple + index) * step || 0);
}

function drawYAxis(ticks, scaleY, left, right, formatValue, axisLabel) {
  const gridLines = ticks.map((tick) => [
    createSvgElement("path", {
      d: buildSvgPath([
        [left, scaleY(tick)],
        [right, scaleY(tick)],
      ]),
      style: formatStrokeStyle("var(--line)"),
    }),
    createSvgText(formatValue(tick), left - 6, scaleY(tick) + 4, { anchor: "end" }),
  ]);
  return [createSvgText(axisLabel, 0, 12), gridLines];
}

// Date labels are subsampled until they fit. Every group needs its label, so group labels are rotated instead.
function drawXAxis(labels, scaleX, baselineY, width, isOrdered) {
  const maxLabelWidth = Math.max(...labels.map((label) => measureTextWidth(label)));
  const labelStride = Math.ceil((maxLabelWidth + 12) / (scaleX(1) - scaleX(0)));
  return labels.map((label, index) => {
    const rotation = `rotate(-30 ${scaleX(index)} ${baselineY + 14})`;
    if (!isOrdered && labelStride > 1)
      return createSvgText(label, scaleX(index), baselineY + 14, { anchor: "end", transform: rotation });
    if (index % labelStride !== 0 || scaleX(index) + measureTextWidth(label) / 2 > width) return null;
    const tick = createSvgElement("path", {
      d: `M${scaleX(index)},${baselineY}v5`,
      style: formatStrokeStyle("var(--quiet)"),
    });
    return [tick, createSvgText(label, scaleX(index), baselineY + 18, { anchor: "middle" })];
  });
}

// Returns the runs of consecutive indices that have values, so that no line is drawn across a gap.
function findContiguousRanges(values) {
  const ranges = [[]];
  values.forEach((value, index) => (hasValue(value) ? ranges.at(-1).push(index) : ranges.push([])));
  return ranges.filter((range) => range.length > 0);
}

function drawSeries({ values, low, high, colour }, scaleX, scaleY, isOrdered) {
  const computePoints = (seriesValues, range) =>
    range.map((index) => [scaleX(index), scaleY(seriesValues[index] ?? values[index])]);
  const ranges = isOrdered
    ? findContiguousRanges(values)
    : findContiguousRanges(values)
        .flat()
        .map((index) => [index]);
  return ranges.map((range) => {
    const outline = low && buildSvgPath([...computePoints(high, range), ...computePoints(low, range).reverse()]);
    const bandStyle = range.length > 1 ? `fill:${colour};opacity:0.16` : `${formatStrokeStyle(colour, 7)};opacity:0.25`;
    const radius = values.length > 40 ? 1.5 : 3;
    return [
      low && createSvgElement("path", { class: "band", d: outline, style: bandStyle }),
      createSvgElement("path", { d: buildSvgPath(computePoints(values, range)), style: formatStrokeStyle(colour, 2) }),
      computePoints(values, range).map(([cx, cy]) =>
        createSvgElement("circle", { cx, cy, r: radius, style: `fill:${colour}` }),
      ),
    ];
  });
}

function drawChangePointMarker(label, x, baselineY, width) {
  const halfWidth = measureTextWidth(label) / 2;
  return [
    createSvgElement("path", {
      class: "change-point",
      d: `M${x},${TOP_MARGIN}V${baselineY}`,
      style: `${formatStrokeStyle("var(--ink)")};stroke-dasharray:4 3`,
    }),
    createSvgText(label, Math.min(Math.max(x, halfWidth), width - halfWidth), TOP_MARGIN - 5, { anchor: "middle" }),
  ];
}

const drawLevel = ({ start, end, value }, scaleX, scaleY) =>
  createSvgElement("path", {
    class: "level",
    d: `M${scaleX(start - 0.5)},${scaleY(value)}H${scaleX(end - 0.5)}`,
    style: `${formatStrokeStyle("var(--ink)", 1.5)};stroke-dasharray:1.5 3`,
  });

// Returns the transparent shapes that the cursor uses: a column for each bin, and a disc for each point.
function drawCursorTargets(bins, series, scaleX, scaleBin, scaleY, baselineY) {
  const columns = bins.map(([start, end], index) =>
    createSvgElement("rect", {
      class: "period",
      "data-point": index,
      x: scaleX(start - 0.5),
      y: TOP_MARGIN,
      width: scaleX(end) - scaleX(start),
      height: baselineY - TOP_MARGIN,
      "fill-opacity": 0,
    }),
  );
  const drawDiscs = ({ values }, seriesIndex) =>
    values.map(
      (value, index) =>
        hasValue(value) &&
        createSvgElement("circle", {
          class: "point",
          "data-point": index,
          "data-series": seriesIndex,
          cx: scaleBin(index),
          cy: scaleY(value),
          r: Math.min(11, (scaleX(bins[index][1]) - scaleX(bins[index][0])) / 2),
          "fill-opacity": 0,
        }),
    );
  return [columns, series.length > 1 && series.map(drawDiscs)];
}

function buildChartRows(subject, series, heading, binNames, counts) {
  const hasIntervals = Boolean(series[0].low);
  const intervalHeadings = hasIntervals ? ["low", "high", "interval_level"] : [];
  const buildRow = ({ name, values, low, high }, index) => [
    subject,
    name,
    binNames[index],
    values[index],
    ...(hasIntervals ? [low[index], high[index], INTERVAL_LEVEL] : []),
    ...Object.values(counts).map((binCounts) => binCounts[index]),
  ];
  return [
    ["subject", "series", heading, "value", ...intervalHeadings, ...Object.keys(counts)],
    ...series.flatMap((seriesEntry) => binNames.map((_, index) => buildRow(seriesEntry, index))),
  ];
}

// Each series is { name, colour, values }, with one value for each bin, and may have a band from `low` to `high`.
// A bin is a half-open range of period indices, by default one period. `counts` has `uses` and `sampled_uses` by bin.
// `levels` are horizontal lines, each { start, end, value }. The y axis covers `axisValues`, and 0 with `includesZero`.
// `onSelectBin` makes the chart clickable, and receives the bin, and the index of a series or null.
function createLineChart({
  subject,
  title,
  unit,
  series,
  xAxis = null,
  bins = series[0].values.map((_, index) => [index, index + 1]),
  counts = {},
  isShare = false,
  axisValues = series.flatMap(getSeriesValues),
  includesZero = true,
  changePoint = null,
  levels = [],
  onSelectBin = null,
  height = 190,
}) {
  const { heading, names, isOrdered } = xAxis ?? {
    heading: "period",
    names: pageData.spans,
    isOrdered: pageData.is_dated,
  };
  const binNames = xAxis ? names : bins.map((bin) => formatPeriodRange(pageData.periods.slice(...bin)));
  const ticks = isShare ? [0, 0.25, 0.5, 0.75, 1] : computeTicks(axisValues, includesZero);
  const formatValue = isShare ? formatPercent : formatCompactNumber;
  const baselineY = height - 24;
  const draw = (width) => {
    const [left, right] = [42, width - 4];
    const scaleX = createLinearScale(-0.5, names.length - 0.5, left, right);
    const scaleBin = (index) => scaleX((bins[index][0] + bins[index][1] - 1) / 2);
    const scaleY = createLinearScale(ticks[0], ticks.at(-1), baselineY, TOP_MARGIN);
    return [
      drawYAxis(ticks, scaleY, left, right, formatValue, unit),
      drawXAxis(names, scaleX, baselineY, width, isOrdered),
      series.map((seriesEntry) => drawSeries(seriesEntry, scaleBin, scaleY, isOrdered)),
      levels.map((level) => drawLevel(level, scaleX, scaleY)),
      changePoint !== null &&
        drawChangePointMarker(`change point: ${names[changePoint]}`, scaleX(changePoint - 0.5), baselineY, width),
      drawCursorTargets(bins, series, scaleX, scaleBin, scaleY, baselineY),
    ];
  };
  const describeValue = ({ name, shortName = name, values, low, high }, index) =>
    hasValue(values[index]) &&
    `${shortName}: ${formatValue(values[index])}` +
      (hasValue(low?.[index]) ? ` (${formatValue(low[index])} to ${formatValue(high[index])})` : "");
  const describePoint = (index, seriesIndex) =>
    [
      binNames[index],
      ...(seriesIndex === null ? series : [series[seriesIndex]]).map((entry) => describeValue(entry, index)),
      counts.uses && formatCount(counts.uses[index], "use"),
      counts.sampled_uses && `${formatNumber(counts.sampled_uses[index])} sampled`,
    ]
      .filter(Boolean)
      .join(" · ");
  const selectPoint = onSelectBin && ((index, seriesIndex) => onSelectBin(bins[index], seriesIndex));
  return createFigure({
    subject,
    title,
    legend: series.length > 1 ? series : [],
    rows: buildChartRows(subject, series, heading, binNames, counts),
    height: height + (isOrdered ? 0 : 36),
    draw,
    cursor: { pointCount: bins.length, seriesCount: series.length, describePoint, selectPoint },
  });
}

// Draws one row for each of the first entries, which are { name, value, low, high }. The CSV has all of `records`.
function createIntervalChart(subject, title, unit, allEntries, records) {
  const entries = allEntries.filter((entry) => hasValue(entry.value)).slice(0, MAX_INTERVAL_ROWS);
  const ticks = computeTicks(entries.flatMap(({ value, low, high }) => [value, low, high].filter(hasValue)));
  const rowHeight = 22;
  const baselineY = TOP_MARGIN + rowHeight * entries.length;
  const draw = (width) => {
    const labelWidth = Math.min(Math.max(0, ...entries.map(({ name }) => measureTextWidth(name))) + 12, 0.6 * width);
    const scaleX = createLinearScale(ticks[0], ticks.at(-1), labelWidth, width - 20);
    const drawTick = (tick) => [
      createSvgElement("path", {
        d: `M${scaleX(tick)},${TOP_MARGIN - 8}V${baselineY}`,
        style: formatStrokeStyle("var(--line)"),
      }),
      createSvgText(formatCompactNumber(tick), scaleX(tick), baselineY + 16, { anchor: "middle" }),
    ];
    const drawEntry = ({ name, value, low, high }, index) => {
      const y = TOP_MARGIN + rowHeight * (index + 0.3);
      return [
        createSvgText(name, 0, y + 4, { fill: "var(--ink)" }),
        createSvgElement("path", {
          d: `M${scaleX(low ?? value)},${y}H${scaleX(high ?? value)}`,
          style: formatStrokeStyle(getSeriesColour(0), 2),
        }),
        createSvgElement("circle", { cx: scaleX(value), cy: y, r: 3.5, style: `fill:${getSeriesColour(0)}` }),
      ];
    };
    return [createSvgText(unit, 0, 12), ticks.map(drawTick), entries.map(drawEntry)];
  };
  const rows = [
    [...Object.keys(records[0]), "interval_level"],
    ...records.map((record) => [...Object.values(record), INTERVAL_LEVEL]),
  ];
  return createFigure({ subject, title, legend: [], rows, height: baselineY + 24, draw });
}

function createScoreChart(subject, terms) {
  const height = 240;
  const ticks = computeTicks(terms.map((term) => term.score));
  const logCounts = terms.map((term) => Math.log10(term.count || 1));
  const sortedLogCounts = Float64Array.from(logCounts).sort();
  const [minExponent, maxExponent] = [Math.floor(sortedLogCounts[0]), Math.ceil(sortedLogCounts.at(-1))];
  const draw = (width) => {
    const scaleX = createLinearScale(minExponent, maxExponent, 42, width - 16);
    const scaleY = createLinearScale(ticks[0], ticks.at(-1), height - 40, TOP_MARGIN);
    const exponents = Array.from({ length: maxExponent - minExponent + 1 }, (_, index) => minExponent + index);
    // One path draws all other terms, because an element for each would be slow.
    const dots = terms.map((term, index) => `${buildSvgPath([[scaleX(logCounts[index]), scaleY(term.score)]])}h0`);
    const dotStyle = `${formatStrokeStyle(getSeriesColour(0), 2.5)};stroke-linecap:round;opacity:0.45`;
    const circles = terms.slice(0, LABELLED_POINT_COUNT).map((term, index) =>
      createSvgElement(
        "circle",
        {
          cx: scaleX(logCounts[index]),
          cy: scaleY(term.score),
          r: 2.2,
          style: `fill:${getSeriesColour(0)};opacity:0.45`,
        },
        createSvgElement("title", {}, term.word),
      ),
    );
    return [
      drawYAxis(ticks, scaleY, 42, width - 16, formatCompactNumber, "Score"),
      exponents.map((exponent) =>
        createSvgText(formatCompactNumber(10 ** exponent), scaleX(exponent), height - 22, { anchor: "middle" }),
      ),
      createSvgText(`Uses${PHRASE_QUALIFIER} (log scale)`, width / 2, height - 4, { anchor: "middle" }),
      createSvgElement("path", { class: "dots", d: dots.slice(LABELLED_POINT_COUNT).join(""), style: dotStyle }),
      circles,
    ];
  };
  const rows = [["word", "count", "score"], ...terms.map((term) => [term.word, term.count, term.score])];
  return createFigure({ subject, title: "Score against frequency", legend: [], rows, height, draw });
}
