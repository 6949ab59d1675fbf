// For the served page: the concordance of a term.
const canListUses = pageData.is_served && pageData.quotes;
const SCOPE_NAMES = {
  counted: "All uses",
  standalone: "Uses outside fixed phrases",
  in_phrases: "Uses inside fixed phrases",
  sampled: "Sampled uses",
  uncertain: "Sampled uses, most uncertain first",
  names: "Names (not counted)",
  duplicates: "Duplicates (not counted)",
  all: "All matches",
};
const UNCOUNTED_TAGS = { names: "name", duplicates: "duplicate" };

const revealUses = () => revealSection("#uses");
const buildUseSelection = (detail, filters) => ({ word: detail.word, scope: "counted", page: 1, ...filters });

// Filters that `filters` does not name stay, so that a sense and a period can be chosen in either order.
function selectUses(detail, filters) {
  navigateTo(buildUseSelection(detail, filters));
  revealUses();
}

const createUsesLink = (detail, filters, content) =>
  canListUses ? createLink(buildUseSelection(detail, filters), content, { afterNavigation: revealUses }) : content;

function createBinHandler(detail) {
  if (!canListUses) return null;
  return ([start, end], seriesIndex) =>
    selectUses(detail, {
      in: pageData.periods[start],
      to: end - start > 1 ? pageData.periods[end - 1] : "",
      ...(seriesIndex !== null && { sense: seriesIndex + 1 }),
    });
}

function createFilterSelect(title, name, options, clearedState = {}) {
  const applyFilter = ({ target }) =>
    navigateTo({ ...clearedState, [name]: target.value, page: 1 }, { pushHistory: false });
  return createElement("label", {}, title, createElement("select", { name, onchange: applyFilter }, options));
}

function createUsesSection(detail) {
  if (!hasColumn("count")) return null;
  const heading = createElement("h3", { tabindex: -1 }, "Every use");
  const createSection = (...children) => createElement("section", { id: "uses" }, heading, children);
  if (!pageData.quotes) return createSection(createMutedParagraph("Sentences are left out (report.quotes=false)."));
  if (!pageData.is_served)
    return createSection(
      createMutedParagraph("To read every use in its document, run this in the run directory:"),
      createCommandBlock("semshift serve ."),
    );
  const createPeriodOptions = (emptyText) => [
    createOption("", emptyText),
    pageData.periods.map((period) => createOption(period, getPeriodSpan(period))),
  ];
  const createPageHandler = (pageOffset) => () =>
    navigateTo({ page: Math.max(Number(state.page) + pageOffset, 1) }, { pushHistory: false });
  return createSection(
    createElement(
      "div",
      { class: "controls" },
      createFilterSelect("Sense", "sense", [
        createOption("", "all"),
        detail.senses.map((sense) => createOption(sense.number, formatSenseName(sense))),
      ]),
      createFilterSelect(pageData.is_dated ? "Period" : "Group", "in", createPeriodOptions("all"), { to: "" }),
      createFilterSelect("to", "to", createPeriodOptions("the same")),
      createFilterSelect(
        "Show",
        "scope",
        Object.entries(SCOPE_NAMES).map(([scope, name]) => createOption(scope, name)),
      ),
    ),
    createElement("p", { id: "uses-estimate", class: "quiet" }),
    createElement(
      "div",
      { class: "pages" },
      createElement("span", { id: "uses-shown", class: "quiet", role: "status" }),
      createElement("button", { id: "previous", onclick: createPageHandler(-1) }, "Previous"),
      createElement("button", { id: "next", onclick: createPageHandler(1) }, "Next"),
    ),
    createElement("ol", { id: "lines" }),
    createElement("div", { id: "uses-command" }),
  );
}

const getGroupColumn = () => (pageData.group_columns.includes(state.by) ? state.by : (pageData.group_columns[0] ?? ""));

function createConcordanceLine(detail, use) {
  const tag = UNCOUNTED_TAGS[use.class] ?? (detail.senses.length > 1 && `sense ${use.sense}`);
  const documentLink = createLink({ word: detail.word, use: use.position }, use.match, {
    title: `Open ${use.document}`,
  });
  const sourceParts = [use.date, use.document, use.group && `${getGroupColumn()}: ${use.group}`].filter(Boolean);
  return createElement(
    "li",
    { style: use.sense && `--own:${getSenseColour(use.sense)}` },
    createElement(
      "span",
      { class: "line", dir: "auto" },
      createElement("span", { class: "left" }, createElement("span", {}, use.left)),
      createElement("mark", {}, documentLink),
      createElement("span", { class: "right" }, use.right),
    ),
    createElement(
      "span",
      { class: "source" },
      interleaveSeparator(
        sourceParts.map((part) => createElement("bdi", {}, part)),
        " · ",
      ),
      tag &&
        (isEditing() && use.sense ? createReassignButtons(detail, use) : createElement("span", { class: "tag" }, tag)),
    ),
  );
}

function getSelectedPeriods() {
  if (!periodIndices.has(state.in)) return [];
  return pageData.periods.slice(periodIndices.get(state.in), periodIndices.get(state.to || state.in) + 1);
}

function formatConcordanceCommand(word) {
  const periods = getSelectedPeriods().map(quoteForShell);
  const formatCommand = (fileName, period) =>
    [
      `semshift concordance --out ${fileName}`,
      period && `--period=${period}`,
      state.sense && `--sense=${Number(state.sense)}`,
      `. ${formatTermArgument(word)}`,
    ]
      .filter(Boolean)
      .join(" ");
  if (periods.length < 2) return formatCommand("uses.csv", periods[0]);
  return `for period in ${periods.join(" ")}; do ${formatCommand('"uses-$period.csv"', '"$period"')}; done`;
}

function describeUsesPage({ uses, first: firstRowNumber, total: totalCount, estimate, progress }) {
  if (progress) return `Classified ${progress.map(formatNumber).join(" of ")} uses…`;
  if (!uses.length) return "No uses.";
  const rangeText = `${formatNumber(firstRowNumber)}–${formatNumber(firstRowNumber + uses.length - 1)}`;
  const nouns = { names: ["name"], duplicates: ["duplicate"], all: ["match", "matches"] }[state.scope] ?? ["use"];
  if (totalCount !== null) return `${rangeText} of ${formatCount(totalCount, ...nouns)}`;
  const estimatedCount = Math.round(estimate.values * estimate.uses);
  const isPlausible = state.scope === "counted" && estimatedCount >= firstRowNumber + uses.length;
  return isPlausible ? `${rangeText} of about ${formatCount(estimatedCount, "use")}` : rangeText;
}

function describeEstimate({ values: share, low, high, uses: useCount, sampled: sampledCount }) {
  const periods = getSelectedPeriods();
  const subject = `${formatCount(useCount, "use")}${periods.length ? ` in ${formatPeriodRange(periods)}` : ""}`;
  if (!hasValue(share)) return `The sample has none of the ${subject}.`;
  const intervalText = `(${formatPercent(low)} to ${formatPercent(high)})`;
  return `Sense ${state.sense} has ${formatPercent(share)} ${intervalText} of the ${subject}, estimated from ${formatNumber(sampledCount)} of them.`;
}

function updateUseFilters(scopeCounts = {}) {
  for (const filterSelect of queryElement("#uses").querySelectorAll(".controls select"))
    filterSelect.value = state[filterSelect.name];
  const lastPeriodSelect = queryElement("#uses [name=to]");
  lastPeriodSelect.parentElement.hidden = !(state.in && pageData.is_dated);
  for (const option of lastPeriodSelect.options)
    option.disabled = periodIndices.get(option.value) <= periodIndices.get(state.in);
  for (const [scope, count] of Object.entries(scopeCounts))
    setChildren(queryElement(`#uses [name=scope] [value=${scope}]`), `${SCOPE_NAMES[scope]}: ${formatNumber(count)}`);
}

function drawUsesPage(detail, response) {
  const { error, uses = [], estimate, progress } = response;
  const createLine = (use) => createConcordanceLine(detail, use);
  setChildren(queryElement("#lines"), uses.map(createLine));
  setChildren(
    queryElement("#uses-shown"),
    error ?? describeUsesPage(response),
    progress && [" ", createLink({ scope: "sampled" }, "List only the sampled uses")],
  );
  setChildren(queryElement("#uses-estimate"), estimate && describeEstimate(estimate));
  updateUseFilters(response.scope_counts);
  // Disabling the focused button would lose the keyboard focus, so move the focus to the heading.
  const focusedElement = document.activeElement;
  queryElement("#previous").disabled = !(response.first > 1);
  queryElement("#next").disabled = !response.has_more;
  if (focusedElement.disabled) queryElement("#uses h3").focus({ preventScroll: true });
}

async function drawUses(detail) {
  const container = queryElement("#lines");
  if (!container) return;
  const { sense, in: period, to, scope, page } = state;
  const parameters = { term: detail.word, sense, period, to, scope, page, by: getGroupColumn() };
  if (!updateRequestKey(container, parameters)) return;
  updateUseFilters();
  setChildren(
    queryElement("#uses-command"),
    createMutedParagraph(
      "To save the matches of this sense and period, run this in the run directory. Names and duplicates have no sense.",
    ),
    createCommandBlock(formatConcordanceCommand(detail.word)),
  );
  let response;
  do {
    response = await fetchForContainer(container, "uses", parameters);
    if (response) drawUsesPage(detail, response);
  } while (response?.progress);
}
