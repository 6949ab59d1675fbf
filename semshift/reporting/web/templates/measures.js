// For the served page: further measures of a term, each of which the server computes on request.
const MEASURES = {
  frequency: { title: "Frequency", fields: ["by"], column: "per_million", unit: "Uses per million words" },
  breadth: { title: "Breadth", fields: ["by"], column: "breadth", unit: "Mean distance between uses" },
  axis: { title: "Position on an axis", fields: ["negative", "positive", "by"], column: "position" },
  regression: { title: "Effects of covariates", fields: ["covariate", "unit"], createView: createRegressionView },
  attestations: {
    title: "Earliest attestations",
    fields: [],
    createView: createAttestationsView,
    isAbsent: !canListUses,
  },
  dictionary: {
    title: "Dictionary definitions",
    fields: [],
    createView: createDictionaryView,
    isAbsent: !pageData.has_dictionary,
  },
};
// The key of each field in the state.
const MEASURE_STATE_KEYS = {
  by: "measure_by",
  negative: "negative",
  positive: "positive",
  covariate: "covariates",
  unit: "unit",
};

const getMeasure = () => (Object.hasOwn(MEASURES, state.measure) ? MEASURES[state.measure] : null);

// A pole is a list of words separated by commas, or one sentence that marks a word with **.
const splitList = (text) =>
  text.includes("**")
    ? [text]
    : text
        .split(",")
        .map((item) => item.trim())
        .filter(Boolean);

function createMeasureField(field) {
  const name = MEASURE_STATE_KEYS[field];
  const columnOptions = pageData.group_columns.map((column) => createOption(column, column));
  const createInput = (placeholder) => createElement("input", { type: "text", name, placeholder, required: true });
  const createSelect = (...options) => createElement("select", { name }, options);
  const [label, control] = {
    by: () => [
      "By",
      createSelect(
        createOption("", "nothing"),
        state.measure === "frequency" && createOption("sense", "sense"),
        columnOptions,
      ),
    ],
    negative: () => ["From", createInput("war, weapons")],
    positive: () => ["to", createInput("trade, income")],
    covariate: () => ["Covariates", createInput(["period", ...pageData.group_columns.slice(0, 1)].join(", "))],
    unit: () => ["Clustered by", createSelect(createOption("", "document"), columnOptions)],
  }[field]();
  control.value = state[name];
  return createElement("label", {}, label, control);
}

function createMeasuresSection(detail) {
  if (!pageData.is_served || !detail.senses.length) return null;
  const applyForm = (event) => {
    event.preventDefault();
    navigateTo({ word: detail.word, ...Object.fromEntries(new FormData(event.target)) }, { pushHistory: false });
  };
  const selectMeasure = ({ target }) =>
    navigateTo({ word: detail.word, measure: target.value, measure_by: "" }, { pushHistory: false });
  const options = Object.entries(MEASURES).map(([name, { title, isAbsent }]) => !isAbsent && createOption(name, title));
  return createElement(
    "section",
    { id: "measures" },
    createElement("h3", { tabindex: -1 }, "More measures"),
    createElement(
      "div",
      { class: "controls" },
      createElement(
        "label",
        {},
        "Measure",
        createElement("select", { id: "measure", onchange: selectMeasure }, createOption("", "choose one"), options),
      ),
    ),
    createElement("form", { id: "measure-form", class: "controls", onsubmit: applyForm }),
    createElement("div", { id: "measure-result" }),
    pageData.quotes && [
      createMutedParagraph(
        "To export the sampled uses with their senses and embeddings, run this in the run directory:",
      ),
      createCommandBlock(`semshift export --out occurrences.parquet . ${formatTermArgument(detail.word)}`),
    ],
  );
}

function buildMeasureSeries(rows, name, colour, [valueColumn, lowColumn, highColumn]) {
  const getColumn = (column) => rows.map((row) => row[column]);
  return { name, colour, values: getColumn(valueColumn), low: getColumn(lowColumn), high: getColumn(highColumn) };
}

// The rows have one entry for each period, within each group or sense.
function createPeriodView(detail, rows, { title, column, unit = `From ${state.negative} to ${state.positive}` }) {
  const columns = [column, "low", "high"];
  const hasBaseline = "baseline" in rows[0];
  const buildSeriesList = (groupRows) =>
    "sense" in rows[0]
      ? [...Map.groupBy(groupRows, (row) => row.sense)].map(([number, senseRows]) =>
          buildMeasureSeries(senseRows, `${number}. ${senseRows[0].label}`, getSenseColour(number), columns),
        )
      : [
          buildMeasureSeries(groupRows, detail.word, getSeriesColour(0), columns),
          hasBaseline &&
            buildMeasureSeries(groupRows, "baseline", getSeriesColour(6), [
              "baseline",
              "baseline_low",
              "baseline_high",
            ]),
        ].filter(Boolean);
  const groups = [...Map.groupBy(rows, (row) => row.group)].map(([name, groupRows]) => {
    const periodRows = [...Map.groupBy(groupRows, (row) => row.period).values()];
    const uses = periodRows.map((cellRows) => sumValues(cellRows.map((row) => row.uses ?? row.count ?? 0)));
    return { name, uses, series: buildSeriesList(groupRows) };
  });
  const axisValues = groups.flatMap((group) => group.series.flatMap(getSeriesValues));
  if (!axisValues.length) return createMutedParagraph("No period has enough documents for an estimate.");
  const charts = groups.map(({ name, uses, series }) =>
    createLineChart({
      subject: detail.word,
      title: name === undefined ? title : `${title}, ${state.measure_by}: ${name}`,
      unit,
      series,
      counts: { uses },
      axisValues,
      includesZero: !hasBaseline,
      changePoint: getChangePoint(detail),
      height: groups.length > 1 ? 190 : 240,
    }),
  );
  return [
    createElement("div", { class: "pair" }, charts),
    createMutedParagraph(
      "The bands are 90% intervals.",
      hasBaseline &&
        " The baseline is its value if it had moved like terms of similar frequency, and that band spans 90% of them.",
    ),
  ];
}

function createRegressionView(detail, rows, { title }) {
  const formatCovariate = (row) => [row.covariate, row.reference].filter(Boolean).join(" vs ");
  const entries = rows.map((row) => ({ ...row, name: formatCovariate(row), value: row.effect_size }));
  const formatRow = ({ name, value, low, high, p_value: pValue }) => [
    name,
    ...[value, low, high].map((number) => hasValue(number) && formatCompactNumber(number)),
    hasValue(pValue) && formatQValue(pValue),
  ];
  return [
    createIntervalChart(detail.word, title, "Debiased squared norm, with a 90% interval", entries, rows),
    createElement(
      "div",
      { class: "numbers" },
      createTable(["Covariate", "Effect", "Low", "High", "p"], entries.map(formatRow)),
    ),
  ];
}

function createAttestationsView(detail, rows) {
  if (!rows.length) return createMutedParagraph("It has no gained sense with a confident use.");
  const createAttestation = ({ left, match, right, ...row }) =>
    createQuotation(detail, { ...row, start: left, word: match, end: right });
  return [...Map.groupBy(rows, (row) => row.sense)].map(([number, senseRows]) =>
    createSide(formatSenseName(detail.senses[number - 1]), number - 1, senseRows.map(createAttestation)),
  );
}

function createDictionaryView(detail, rows) {
  return createTable(
    ["Sense", "Nearest definition", "Same sense", "Verdict"],
    rows.map((row) => [
      formatSenseName(detail.senses[row.sense - 1]),
      row.definition,
      formatPercent(row.probability),
      row.is_missing ? "not in the dictionary" : "matches",
    ]),
  );
}

async function drawMeasure(detail) {
  const [container, form, measure] = [queryElement("#measure-result"), queryElement("#measure-form"), getMeasure()];
  if (!container) return;
  const fields = measure?.fields ?? [];
  const listFields = fields.filter((field) => ["negative", "positive", "covariate"].includes(field));
  const parameters = { term: detail.word, measure: state.measure };
  for (const field of fields) {
    const value = state[MEASURE_STATE_KEYS[field]];
    parameters[field] = listFields.includes(field) ? splitList(value) : value;
  }
  if (!updateRequestKey(container, parameters)) return;
  queryElement("#measure").value = state.measure;
  if (updateRequestKey(form, state.measure) || !form.contains(document.activeElement))
    setChildren(form, fields.map(createMeasureField), fields.length > 0 && createElement("button", {}, "Compute"));
  const isComplete = measure && listFields.every((field) => parameters[field].length > 0);
  setChildren(container, isComplete && createMutedParagraph("Computing…"));
  const response = isComplete && (await fetchForContainer(container, "measure", parameters));
  if (!response) return;
  const createView = measure.createView ?? createPeriodView;
  setChildren(container, response.error ? createWarning(response.error) : createView(detail, response.rows, measure));
}
