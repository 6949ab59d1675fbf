// The tabs other than the ranking: new and vanished words, replacements, and the summary of the run.
const hasTableStateChanged = createChangeDetector();
const GROWTH_COLUMNS = [
  ["word", "Word", "word"],
  ["period", "From", "period"],
  ["count_before", "Before", "number"],
  ["count_since", "Since", "number"],
  ["growth", "Growth", "number"],
  ["low", "Low", "number"],
  ["high", "High", "number"],
];
const REPLACEMENT_COLUMNS = [
  ["old_term", "Old term", "word"],
  ["new_term", "New term", "word"],
  ["change_period", "Change point", "period"],
  ["score", "Score", "number"],
  ["similarity", "Similarity", "number"],
  ["share", "Share moved", "number"],
];
let replacementRecords = null;

async function drawReplacements() {
  const container = queryElement("#replacement-table");
  queryElement("#find-replacement").value = state.find;
  if (updateRequestKey(container, {})) {
    setChildren(container, createMutedParagraph("Searching…"));
    const { rows, error } = await fetchForContainer(container, "replacements", {});
    if (error) return setChildren(container, createWarning(error));
    replacementRecords = rows;
    const entries = rows.map((row) => ({ ...row, name: `${row.old_term} → ${row.new_term}`, value: row.share }));
    setChildren(
      queryElement("#replacement-chart"),
      rows.length > 0 &&
        createIntervalChart("Replacements", "The top pairs", "Share moved, with a 90% interval", entries, rows),
    );
  }
  const rows = replacementRecords?.map((record) => REPLACEMENT_COLUMNS.map(([name]) => record[name]));
  if (rows) drawSearchableTable(container, "Replacements", REPLACEMENT_COLUMNS, rows);
}

function drawLifespans() {
  queryElement("#find").value = state.find;
  if (!hasTableStateChanged(state.find, state.table_sort, state.table_order)) return;
  queryElement("#growth").parentElement.hidden = !pageData.new_words;
  if (pageData.new_words)
    drawSearchableTable(queryElement("#growth"), "Fastest growth", GROWTH_COLUMNS, pageData.new_words);
  const periodTitles = pageData.is_dated
    ? { appears: "In use from", vanishes: "Out of use by" }
    : { appears: "First common in", vanishes: "First rare in" };
  const countColumns = [
    ["count_before", pageData.is_dated ? "Before" : "In earlier groups", "number"],
    ["count_since", pageData.is_dated ? "Since" : "In the rest", "number"],
    ["count", "Uses", "number"],
  ];
  for (const [event, terms] of Object.entries(pageData.lifespans)) {
    const columns = [
      ["word", "Word", "word"],
      ["period", periodTitles[event], "period"],
      ...(hasColumn("count") ? countColumns : []),
    ];
    const rows = terms.map((row) => (hasColumn("count") ? [...row, row[2] + row[3]] : row));
    const container = queryElement(`#${event}`);
    drawSearchableTable(container, container.previousElementSibling.textContent, columns, rows);
  }
}

function createTrainingChart() {
  const seriesNames = { train_loss: "Training words", val_loss: "Validation words" };
  const series = Object.entries(seriesNames).map(([field, name], index) => ({
    name,
    colour: getSeriesColour(index),
    values: pageData.training.map((row) => row[field]),
  }));
  const xAxis = { heading: "epoch", names: pageData.training.map((row) => `epoch ${row.epoch}`), isOrdered: true };
  return createLineChart({
    subject: "This run",
    title: "Training the sequence model",
    unit: "Loss (squared error)",
    series,
    xAxis,
    height: 215,
  });
}

function drawRun() {
  queryElement("#corpus").value = state.corpus;
  if (queryElement("#periods").hasChildNodes()) return;
  const columnTitles = { documents: "Documents", tokens: "Words of text", words: "Words with a vector" };
  const fields = Object.keys(columnTitles).filter((field) => field in pageData.sizes[0]);
  const rows = pageData.sizes.map((periodSummary) => [
    getPeriodSpan(periodSummary.period),
    ...fields.map((field) => formatNumber(periodSummary[field])),
  ]);
  setChildren(
    queryElement("#periods"),
    createTable([pageData.is_dated ? "Period" : "Group", ...fields.map((field) => columnTitles[field])], rows),
  );
  setChildren(
    queryElement("#run-charts"),
    hasColumn("count") && rankedTerms.length > 0 && createScoreChart("All ranked words", rankedTerms),
    pageData.training.length > 0 && createTrainingChart(),
  );
}
