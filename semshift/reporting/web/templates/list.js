// The ranking table, with its filters and sort order.
const ROW_COUNT_INCREMENT = 400;
const CHANGE_POINT_HEADING = pageData.is_dated ? "Change point" : "Differs in";
const formatIfSignificant = (term, text) => (term.isNoise ? "–" : text);

// In `curve`, a letter from a to z encodes each point's height, and a dot encodes a missing point.
function createSparkline(curve) {
  const points = [...curve].flatMap((letter, x) => (letter === "." ? [] : [[x, 122 - letter.charCodeAt(0)]]));
  const svgAttributes = {
    class: "spark",
    viewBox: `0 -1 ${curve.length - 1} 27`,
    preserveAspectRatio: "none",
    "aria-hidden": true,
  };
  return createSvgElement(
    "svg",
    svgAttributes,
    points.length > 0 && createSvgElement("path", { d: buildSvgPath(points) }),
  );
}

const createKindTag = (kind) =>
  createElement(
    "span",
    { class: "tag", title: `The change is one of ${CHANGE_KINDS[kind]?.[1] ?? kind}` },
    getKindName(kind),
  );
const describeConfounder = (column) =>
  `The shifting mix of ${column} accounts for most of this change. To compare like with like, add data.control=${column}.`;
const createTermCell = (term) => [
  createWordLink(term.word),
  term.kind && term.kind !== "sense" && createKindTag(term.kind),
  term.confounded_by &&
    createElement(
      "span",
      { class: "tag", title: describeConfounder(term.confounded_by) },
      `mix of ${term.confounded_by}`,
    ),
];

const COLUMNS = [
  { name: "rank", title: "#", renderCell: (term) => formatNumber(term.rank) },
  { name: "word", title: "Word", renderCell: createTermCell },
  { name: "curve", title: "Curve", renderCell: (term) => createSparkline(term.curve) },
  {
    name: "new_share",
    title: "New use",
    order: "down",
    renderCell: (term) => hasValue(term.new_share) && formatPercent(term.new_share),
    help: "The share of the later uses that belong to the new use",
  },
  {
    name: "change_point",
    title: CHANGE_POINT_HEADING,
    renderCell: (term) => formatIfSignificant(term, pageData.spans[term.change_point]),
    help: pageData.is_dated && "The period by which about half of the change had happened",
  },
  { name: "score", title: "Score", order: "down", renderCell: (term) => term.score.toFixed(term.score < 0.1 ? 3 : 2) },
  {
    name: "count",
    title: "Uses",
    order: "down",
    renderCell: (term) => formatNumber(term.count),
    help: `The number of uses${PHRASE_QUALIFIER}`,
  },
  {
    name: "q_value",
    title: "q",
    renderCell: (term) => formatQValue(term.q_value),
    help: "Above 0.05, the change may be sampling noise",
  },
].filter((column) => column.name === "change_point" || hasColumn(column.name));

function passesFilters(term) {
  if (state.kind && term.kind !== state.kind) return false;
  if (state.period && term.change_point !== periodIndices.get(state.period)) return false;
  if (state.significant && term.isNoise) return false;
  return !(term.count < Number(state.least));
}

const matchesSearch = (term, query) =>
  term.key.includes(query) || (isPrefixQuery(query) && term.key.startsWith(query.slice(0, -1)));

function filterAndSortTerms() {
  const query = foldDiacritics(state.search);
  const sortColumn = COLUMNS.some((column) => column.name === state.sort) ? state.sort : "rank";
  const direction = state.order === "down" ? -1 : 1;
  const compareValues = sortColumn === "word" ? new Intl.Collator().compare : (left, right) => left - right;
  const compareExactMatches = (left, right) => (right.key === query) - (left.key === query);
  const compareMissingValues = (left, right) => hasValue(right[sortColumn]) - hasValue(left[sortColumn]);
  return rankedTerms
    .filter((term) => matchesSearch(term, query) && passesFilters(term))
    .sort(
      (left, right) =>
        compareExactMatches(left, right) ||
        compareMissingValues(left, right) ||
        direction * compareValues(left[sortColumn], right[sortColumn]),
    );
}

function sortByColumn(column) {
  navigateTo(
    { sort: column.name, order: state.sort === column.name ? reverseOrder(state.order) : (column.order ?? "up") },
    { pushHistory: false },
  );
}

function createKindChoices() {
  const kinds = [...new Set([...Object.keys(CHANGE_KINDS), ...pageData.ranking.kind])];
  const createChoice = (value, text, count) =>
    count > 0 &&
    createElement(
      "label",
      { class: "chip", title: CHANGE_KINDS[value]?.[1] },
      createElement("input", { type: "radio", name: "kind", value }),
      text,
      " ",
      createElement("span", {}, formatNumber(count)),
    );
  const countTerms = (kind) => rankedTerms.filter((term) => term.kind === kind).length;
  return [
    createChoice("", "All", rankedTerms.length),
    kinds.filter(Boolean).map((kind) => createChoice(kind, getKindName(kind), countTerms(kind))),
  ];
}

function downloadList() {
  const names = Object.keys(pageData.ranking).filter((name) => name !== "curve");
  downloadCsv(`${pageData.title} ranking`, [
    names,
    ...filterAndSortTerms().map((term) => names.map((name) => term[name])),
  ]);
}

function setUpList() {
  const form = queryElement("#filters");
  setChildren(
    queryElement("#ranking thead tr"),
    COLUMNS.map((column) =>
      createElement(
        "th",
        { class: column.name, scope: "col", title: column.help },
        column.name === "curve"
          ? column.title
          : createElement("button", { "data-sort": column.name, onclick: () => sortByColumn(column) }, column.title),
      ),
    ),
  );
  queryElement("#period").append(
    ...pageData.periods.slice(1).map((period) => createOption(period, getPeriodSpan(period))),
  );
  if (hasColumn("kind")) setChildren(queryElement("#kinds"), createKindChoices());
  for (const node of form.querySelectorAll("[data-needs]")) node.hidden = !hasColumn(node.dataset.needs);
  form.oninput = ({ target }) => {
    const value = target.type === "checkbox" && !target.checked ? "" : target.value;
    const clearedState = target.name === "search" || !state.word ? { word: "", ...CLEARED_USE_SELECTION } : {};
    // A search that leaves a word gets its own history entry, so that Back returns to that word.
    const isExtension = !state.word && value.startsWith(state.search);
    const pushHistory = target.name === "search" && (Boolean(state.word) || (!isExtension && isShowingTerm()));
    navigateTo({ [target.name]: value, shown: DEFAULT_STATE.shown, ...clearedState }, { pushHistory });
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    if (!state.search.trim()) return;
    navigateTo({ word: state.search.trim() }, { pushHistory: Boolean(state.word) });
    revealWord();
  };
  queryElement("#more").onclick = () => {
    const firstNewRowIndex = getRowLimit();
    navigateTo({ shown: firstNewRowIndex + ROW_COUNT_INCREMENT }, { pushHistory: false });
    queryElement("#ranking tbody").children[firstNewRowIndex].querySelector("a").focus();
  };
  queryElement("#save-list").onclick = downloadList;
  enableArrowKeys(queryElement("#ranking tbody"));
}

function updateControls() {
  const { elements } = queryElement("#filters");
  for (const name of ["search", "period", "least"]) {
    if (elements[name].value !== state[name]) elements[name].value = state[name];
  }
  elements.significant.checked = Boolean(state.significant);
  for (const radio of queryElement("#kinds").querySelectorAll("input")) radio.checked = radio.value === state.kind;
  for (const heading of queryElement("#ranking thead tr").children) {
    if (heading.className !== state.sort) heading.removeAttribute("aria-sort");
    else heading.setAttribute("aria-sort", state.order === "down" ? "descending" : "ascending");
  }
}

function describeListStatus(filteredTerms, visibleCount) {
  const query = foldDiacritics(state.search);
  const matches = rankedTerms.filter((term) => matchesSearch(term, query));
  const hiddenExactMatch = matches.find((term) => term.key === query && !passesFilters(term));
  const clearLink = createLink(CLEARED_FILTERS, "Clear the filters", {
    afterNavigation: () => queryElement("#search").focus(),
  });
  if (hiddenExactMatch)
    return [
      `“${hiddenExactMatch.word}” ranks ${formatNumber(hiddenExactMatch.rank)}, but the filters hide it. `,
      clearLink,
    ];
  if (!matches.length) return "No ranked word matches.";
  const countText =
    visibleCount < filteredTerms.length
      ? `The first ${formatNumber(visibleCount)} of ${formatCount(filteredTerms.length, "word")}.`
      : `${formatCount(filteredTerms.length, "word")}.`;
  return [
    countText,
    pageData.has_phrases && filteredTerms.length > 0 && ` Uses are counted${PHRASE_QUALIFIER}.`,
    filteredTerms.length < matches.length && [
      ` The filters hide ${formatNumber(matches.length - filteredTerms.length)}. `,
      clearLink,
    ],
  ];
}

const getRowLimit = () => Number(state.shown) || Number(DEFAULT_STATE.shown);
const hasSelectionChanged = createChangeDetector();
const hasRowLimitChanged = createChangeDetector();
const listState = { filteredTerms: [], currentRow: null, extraRow: null };

const createRankingRow = (term) =>
  createElement(
    "tr",
    { "data-word": term.word, class: term.isNoise && "noise" },
    COLUMNS.map((column) => createElement("td", { class: column.name }, column.renderCell(term))),
  );

function drawList() {
  updateControls();
  const { search, kind, period, least: minUses, significant, sort: sortColumn, order } = state;
  const isNewSelection = hasSelectionChanged(search, kind, period, minUses, significant, sortColumn, order);
  if (!hasRowLimitChanged(state.shown) && !isNewSelection) return;
  const filteredTerms = (listState.filteredTerms = filterAndSortTerms());
  const visibleTerms = filteredTerms.slice(0, getRowLimit());
  setChildren(queryElement("#ranking tbody"), visibleTerms.map(createRankingRow));
  setTabStop(queryElement("#ranking tbody"));
  if (isNewSelection) queryElement("#list .scroll").scrollTop = 0;
  queryElement("#ranking").hidden = filteredTerms.length === 0;
  queryElement("#save-list").hidden = filteredTerms.length === 0;
  queryElement("#more").hidden = filteredTerms.length === visibleTerms.length;
  setChildren(queryElement("#shown"), describeListStatus(filteredTerms, visibleTerms.length));
}

const hasCurrentWordChanged = createChangeDetector();

// Marks the row of `word`, and scrolls to it if the word is new. A row beyond the limit is added after the last one.
function markCurrentRow(word) {
  const [tableBody, scroller] = [queryElement("#ranking tbody"), queryElement("#list .scroll")];
  const isNewWord = hasCurrentWordChanged(word);
  const rowIndex = listState.filteredTerms.findIndex((term) => term.word === word);
  if (isNewWord) listState.extraRow?.remove();
  if (isNewWord && rowIndex >= getRowLimit())
    tableBody.append((listState.extraRow = createRankingRow(listState.filteredTerms[rowIndex])));
  listState.currentRow?.removeAttribute("aria-current");
  const row = (listState.currentRow = [...tableBody.children].find(({ dataset }) => dataset.word === word));
  row?.setAttribute("aria-current", "true");
  if (!isNewWord) return;
  setTabStop(tableBody, row?.querySelector("a"));
  if (!row) return;
  // scrollIntoView would also scroll the window.
  const [rowBox, listBox] = [row.getBoundingClientRect(), scroller.getBoundingClientRect()];
  const visibleBottom = Math.min(listBox.bottom, innerHeight);
  if (rowBox.top < listBox.top + rowBox.height || rowBox.bottom > visibleBottom)
    scroller.scrollTop += rowBox.top - (listBox.top + visibleBottom) / 2;
}
