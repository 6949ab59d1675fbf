// DOM construction and file downloads. Text from the corpus always becomes a text node, never markup.
// The scripts are concatenated into one module, in the order that page.py defines, so they share top-level names.
const pageData = JSON.parse(document.getElementById("data").textContent);
const queryElement = (selector) => document.querySelector(selector);

function populateElement(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== null && value !== undefined && value !== false) node.setAttribute(name, value);
  }
  setChildren(node, children);
  return node;
}

// Children may be nested in arrays. Falsy children other than 0 are skipped.
function setChildren(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

const createElement = (tag, attributes, ...children) =>
  populateElement(document.createElement(tag), attributes, children);
const createSvgElement = (tag, attributes, ...children) =>
  populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const createMutedParagraph = (...children) => createElement("p", { class: "quiet" }, children);
const createWarning = (text) => createElement("p", { class: "warning", role: "note" }, text);
const createOption = (value, text) => createElement("option", { value }, text);
const interleaveSeparator = (items, separator = ", ") => items.map((item, index) => [index > 0 && separator, item]);

const formatNumber = (value) => value.toLocaleString("en");
const formatCount = (count, noun, pluralNoun = `${noun}s`) =>
  `${formatNumber(count)} ${count === 1 ? noun : pluralNoun}`;
const sumValues = (values) => values.reduce((sum, value) => sum + value, 0);
const hasValue = (value) => value !== null && value !== undefined;
const formatPercent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

const periodIndices = new Map(pageData.periods.map((period, index) => [period, index]));
const getPeriodSpan = (period) => pageData.spans[periodIndices.get(period)];

// Formats the range from the first period's start to the last one's end: 1790–1809 and 1950–1969 give 1790–1969.
function formatPeriodRange(periods) {
  if (!pageData.is_dated) return periods.map(getPeriodSpan).join(", ");
  const [rangeStart, rangeEnd] = [
    getPeriodSpan(periods[0]).split("–")[0],
    getPeriodSpan(periods.at(-1)).split("–").at(-1),
  ];
  return rangeStart === rangeEnd ? rangeStart : `${rangeStart}–${rangeEnd}`;
}

function revealSection(selector) {
  queryElement(`${selector} h3`)?.focus({ preventScroll: true });
  queryElement(selector)?.scrollIntoView();
}

function createCopyButton(text, attributes) {
  const copyText = ({ target }) =>
    navigator.clipboard?.writeText(text).then(
      () => setChildren(target, "Copied"),
      () => setChildren(target, "Not copied"),
    );
  return createElement("button", { ...attributes, onclick: copyText }, "Copy");
}

function downloadFile(fileName, blob) {
  const objectUrl = URL.createObjectURL(blob);
  createElement("a", {
    href: objectUrl,
    download: fileName.replace(/[^\p{L}\p{M}\p{N}.]+/gu, "-").replace(/^[-.]+/, ""),
  }).click();
  setTimeout(() => URL.revokeObjectURL(objectUrl), 60_000);
}

function formatCsvCell(value) {
  if (typeof value !== "string") return value ?? "";
  // A spreadsheet evaluates a cell with this prefix as a formula. A leading apostrophe marks it as text.
  const escapedValue = /^'*[=+\-@\t\r]/.test(value) ? `'${value}` : value;
  return `"${escapedValue.replaceAll('"', '""')}"`;
}

function downloadCsv(baseName, rows) {
  const lines = rows.map((row) => `${row.map(formatCsvCell).join(",")}\n`);
  // The byte-order mark tells Excel that this is UTF-8.
  downloadFile(`${baseName}.csv`, new Blob(["\ufeff", ...lines], { type: "text/csv" }));
}
