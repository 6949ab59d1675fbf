// A term's senses: their shares over time and their quotations. A term with one sense has its change curve instead.
const getSenseColour = (senseNumber) => getSeriesColour(senseNumber - 1);
const formatSenseName = (sense) => `${sense.number}. ${sense.label}`;
const getChangePoint = (detail) =>
  pageData.is_dated && detail.change ? periodIndices.get(detail.change.change_period) : null;

// `shares` has the fields of PooledShares in analysis/pooled_shares.py.
const buildShareSeries = (detail, shares) =>
  detail.senses.map((sense, index) => ({
    name: formatSenseName(sense),
    shortName: `sense ${sense.number}`,
    colour: getSenseColour(sense.number),
    ...shares.series[index],
  }));

const getBinOptions = ({ bins, uses, sampled }) => ({ bins, counts: { uses, sampled_uses: sampled } });

function createSensesChart(detail) {
  const changePoint = getChangePoint(detail);
  const series = buildShareSeries(detail, detail.shares).map((seriesEntry, index) => ({
    ...seriesEntry,
    onSelect: canListUses && (() => selectUses(detail, { sense: index + 1 })),
  }));
  const levels = changePoint !== null &&
    hasValue(detail.change.earlier_share) && [
      { start: 0, end: changePoint, value: detail.change.earlier_share },
      { start: changePoint, end: pageData.periods.length, value: detail.change.new_share },
    ];
  const gainedNumbers = detail.senses.filter((sense) => sense.gained).map((sense) => sense.number);
  const isPooled = detail.shares.bins.some(([start, end], index) => end - start > 1 && detail.shares.uses[index] > 0);
  return [
    createLineChart({
      subject: detail.word,
      title: pageData.is_dated ? "Senses over time" : "Senses in each group",
      unit: "Share of the uses, with a 90% interval",
      series,
      ...getBinOptions(detail.shares),
      isShare: true,
      height: 250,
      changePoint,
      levels: levels || [],
      onSelectBin: createBinHandler(detail),
    }),
    createMutedParagraph(
      `The shares are estimated from ${formatNumber(sumValues(detail.shares.sampled))} of its ${formatCount(sumValues(detail.shares.uses), "use")}.`,
      isPooled && " Periods with few of them are pooled.",
      levels && ` The dotted lines are the share of the new use: sense ${gainedNumbers.join(" + ")}.`,
      canListUses && " Click a point or a sense to list its uses.",
    ),
  ];
}

function createHistoryChart(detail, field, title, unit, height) {
  const values = detail.history.map((row) => row[field]);
  return (
    values.some(hasValue) &&
    createLineChart({
      subject: detail.word,
      title,
      unit,
      height,
      series: [{ name: unit, shortName: title, colour: "var(--quiet)", values }],
      counts: hasColumn("count") ? { uses: detail.history.map((row) => row.count) } : {},
      changePoint: getChangePoint(detail),
      onSelectBin: createBinHandler(detail),
    })
  );
}

const createChangeCurve = (detail, height) =>
  createHistoryChart(detail, "change", pageData.curve_title, "The score’s own scale", height);

function createQuotation(detail, quote) {
  const documentName = createElement("bdi", {}, quote.document);
  return createElement(
    "blockquote",
    {},
    createElement("p", { dir: "auto" }, quote.start, createElement("mark", {}, quote.word), quote.end),
    createElement(
      "cite",
      {},
      quote.date,
      " · ",
      canListUses ? createLink({ word: detail.word, use: quote.position }, documentName) : documentName,
      " · ",
      createCopyButton(`“${quote.start}${quote.word}${quote.end}” (${quote.document}, ${quote.date})`, {
        class: "plain",
        "aria-label": `Copy the quotation from ${quote.document}`,
      }),
    ),
  );
}

function createSenseCard(detail, sense) {
  const hasMultipleSenses = detail.senses.length > 1;
  const summaryParts = [
    hasMultipleSenses && `${formatPercent(sense.share)} of the uses`,
    hasValue(detail.change?.new_share) && sense.gained && "part of the new use",
    pageData.is_dated && sense.first_seen && `first seen in ${getPeriodSpan(sense.first_seen)}`,
    pageData.is_dated && sense.fades && `fades after ${getPeriodSpan(sense.fades)}`,
  ];
  const neighbours = sense.neighbours.map(([word, count]) => [
    createWordLink(word),
    createElement("small", {}, `\u00a0${formatNumber(count)}`),
  ]);
  const title = formatSenseName(sense);
  return createElement(
    "section",
    { class: "sense", style: `--own:${getSenseColour(sense.number)}` },
    createElement("h4", { dir: "auto" }, createUsesLink(detail, { sense: sense.number }, title)),
    createElement("p", { class: "share" }, interleaveSeparator(summaryParts.filter(Boolean), " · ")),
    createSenseControls(detail, sense),
    sense.definition &&
      !sense.label.includes(sense.definition) &&
      createElement("p", { class: "definition", dir: "auto" }, sense.definition),
    neighbours.length > 0 &&
      createElement(
        "p",
        { class: "words" },
        createElement("span", { class: "quiet" }, "Sampled uses with "),
        interleaveSeparator(neighbours),
      ),
    sense.notes.length > 0 && createElement("p", { class: "note" }, sense.notes.join(" ")),
    sense.quotes.map((quote) => createQuotation(detail, quote)),
  );
}

// Returns the names of the periods on each side of the change point. A term without one has only `after`.
function getSideNames(detail) {
  if (!detail.before.length) return { after: "Throughout" };
  if (!detail.change && pageData.is_dated) return { before: "Earlier", after: "Later" };
  return { before: `In ${formatPeriodRange(detail.before)}`, after: `In ${formatPeriodRange(detail.after)}` };
}

const createSide = (name, colourIndex, ...children) =>
  createElement(
    "div",
    { class: "side", style: `--own:${getSeriesColour(colourIndex)}` },
    createElement("h4", {}, name),
    children,
  );

function createSideQuotations(detail) {
  const sides = Object.entries(getSideNames(detail)).map(([side, name], index) =>
    createSide(
      name,
      index,
      detail.side_quotes[side].map((quote) => createQuotation(detail, quote)),
    ),
  );
  return createElement("div", { class: "pair", id: "side-quotes" }, sides);
}

function createSensesSection(detail) {
  if (!detail.senses.length) return null;
  const hasMultipleSenses = detail.senses.length > 1;
  return createElement(
    "section",
    { id: "senses" },
    hasMultipleSenses ? createSensesChart(detail) : createChangeCurve(detail, 220),
    createElement("h3", { tabindex: -1 }, hasMultipleSenses ? `${detail.senses.length} senses` : "One sense"),
    createMutedParagraph(
      !hasMultipleSenses && "Its uses are not divided into senses, so the curve follows its contexts. ",
      pageData.quotes ? "The quotations are typical uses." : "Sentences are left out (report.quotes=false).",
    ),
    createEditToolbar(detail),
    createElement(
      "div",
      { class: "senses" },
      detail.senses.map((sense) => createSenseCard(detail, sense)),
    ),
    pageData.quotes && detail.side_quotes && createSideQuotations(detail),
  );
}
