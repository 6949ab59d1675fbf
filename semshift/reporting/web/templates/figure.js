// Chart containers and chart export. A chart is { title, subject, legend, rows, height, draw(width) }:
// `rows` is a header row followed by its data, and `draw` returns its SVG elements. It may have a `cursor`.
const FONT_FAMILY = "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif";
const EXPORT_WIDTH = 720;
const getSeriesColour = (index) => `var(--series-${index % 8})`;

const measurementContext = document.createElement("canvas").getContext("2d");
function measureTextWidth(text, weight = 400, size = 12) {
  measurementContext.font = `${weight} ${size}px ${FONT_FAMILY}`;
  return measurementContext.measureText(text).width;
}

function createSvgText(
  text,
  x,
  y,
  { anchor = "start", fill = "var(--quiet)", size = 12, weight = 400, ...extraAttributes } = {},
) {
  const fontAttributes = { "text-anchor": anchor, "font-size": size, "font-weight": weight };
  return createSvgElement("text", { x, y, style: `fill:${fill}`, ...fontAttributes, ...extraAttributes }, text);
}

const formatChartName = (chart) => `${chart.subject}: ${chart.title}`;

function createChartSvg(chart, width, height, ...shapes) {
  const sizeAttributes = { width, height, viewBox: `0 0 ${width} ${height}` };
  return createSvgElement(
    "svg",
    { ...sizeAttributes, role: "img", "aria-label": formatChartName(chart), "font-family": FONT_FAMILY },
    shapes,
  );
}

const createLegend = (entries) =>
  createElement(
    "ul",
    { class: "legend" },
    entries.map(({ name, colour, onSelect }) =>
      createElement(
        "li",
        { style: `--own:${colour}` },
        onSelect ? createElement("button", { class: "plain", onclick: onSelect }, name) : name,
      ),
    ),
  );

function createFigure(chart) {
  const container = createElement("div", { class: "chart", style: `min-height:${chart.height}px` });
  const readout = chart.cursor && createElement("p", { class: "readout quiet", "aria-live": "polite" });
  if (chart.cursor) {
    const label = `${formatChartName(chart)}. The arrow keys read its values.`;
    container.classList.toggle("pick", Boolean(chart.cursor.selectPoint));
    populateElement(container, { tabindex: 0, role: "group", "aria-label": label }, []);
    attachCursor(container, readout, chart.cursor);
  }
  let drawnWidth = 0;
  new ResizeObserver(() => {
    const width = container.clientWidth;
    if (width === 0 || width === drawnWidth) return;
    drawnWidth = width;
    setChildren(container, createChartSvg(chart, width, chart.height, chart.draw(width)));
  }).observe(container);
  const exporters = { SVG: saveSvg, PNG: savePng, CSV: () => downloadCsv(formatChartName(chart), chart.rows) };
  const buttons = Object.entries(exporters).map(([fileFormat, exportChart]) =>
    createElement(
      "button",
      { "aria-label": `Save as ${fileFormat}: ${formatChartName(chart)}`, onclick: () => exportChart(chart) },
      fileFormat,
    ),
  );
  return createElement(
    "figure",
    {},
    createElement(
      "figcaption",
      {},
      createElement("span", {}, chart.title),
      createElement("span", { class: "save" }, "Save ", buttons),
    ),
    chart.legend.length > 0 && createLegend(chart.legend),
    container,
    readout,
  );
}

// A file name means nothing to the reader of a figure, so a corpus without a name is described by its size.
function describeCorpus() {
  const sizeText = hasColumn("count")
    ? formatCount(sumValues(pageData.sizes.map((periodSummary) => periodSummary.documents)), "document")
    : "Word vectors";
  const rangeText = pageData.is_dated && formatPeriodRange(pageData.periods);
  return [state.corpus || pageData.dataset_title, sizeText, rangeText].filter(Boolean).join(", ");
}

// Returns the chart as a self-contained SVG document: on white, with its subject, its legend and its corpus.
function serializeStandaloneSvg(chart) {
  const legendShapes = chart.legend.map((entry, index) => [
    createSvgElement("circle", { cx: 21, cy: 48 + 18 * index, r: 5, style: `fill:${entry.colour}` }),
    createSvgText(entry.name, 32, 52 + 18 * index, { fill: "var(--ink)" }),
  ]);
  const headerHeight = 44 + 18 * legendShapes.length;
  const [width, height] = [EXPORT_WIDTH + 32, headerHeight + chart.height + 30];
  const svg = createChartSvg(
    chart,
    width,
    height,
    createSvgElement("rect", { width, height, style: "fill:var(--paper)" }),
    createSvgText(formatChartName(chart), 16, 28, { fill: "var(--ink)", size: 16, weight: 600 }),
    legendShapes,
    createSvgElement("g", { transform: `translate(16 ${headerHeight})` }, chart.draw(EXPORT_WIDTH)),
    createSvgText(`${describeCorpus()} · semshift`, width - 16, height - 10, { anchor: "end", size: 10 }),
  );
  const lightTheme = getComputedStyle(queryElement("#light"));
  for (const node of svg.querySelectorAll("[style]")) {
    const style = node.getAttribute("style");
    node.setAttribute(
      "style",
      style.replace(/var\((.+?)\)/g, (_, name) => lightTheme.getPropertyValue(name)),
    );
  }
  // XML cannot represent control characters.
  return new XMLSerializer().serializeToString(svg).replace(/[\x00-\x08\x0b-\x1f\ufffe\uffff]/g, "\ufffd");
}

function saveSvg(chart) {
  downloadFile(`${formatChartName(chart)}.svg`, new Blob([serializeStandaloneSvg(chart)], { type: "image/svg+xml" }));
}

async function savePng(chart) {
  const image = createElement("img", {
    src: `data:image/svg+xml,${encodeURIComponent(serializeStandaloneSvg(chart))}`,
  });
  await image.decode();
  const canvas = createElement("canvas", { width: 3 * image.width, height: 3 * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => downloadFile(`${formatChartName(chart)}.png`, blob));
}
