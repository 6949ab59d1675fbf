// The panel for one word or phrase.
const DEBOUNCE_DELAY_MS = 250;
const PLACEHOLDER_DELAY_MS = 300;

// `useCount` includes the uses inside fixed phrases, which `term.count` excludes.
function createTermStatistics(term, useCount) {
  if (!term?.rank) return null;
  const parts = [
    `Rank ${formatNumber(term.rank)} of ${formatNumber(pageData.ranked_count)}`,
    `score ${Number(term.score.toPrecision(3))}`,
    hasValue(term.count) && formatCount(useCount ?? term.count, "use") + (hasValue(useCount) ? "" : PHRASE_QUALIFIER),
    hasValue(term.q_value) && `q ${formatQValue(term.q_value).replace(/^[<>]?/, (sign) => `${sign || "="} `)}`,
  ];
  return createElement(
    "p",
    { class: "facts quiet" },
    parts
      .filter(Boolean)
      .map((part) => part.replaceAll(" ", "\u00a0"))
      .join(" · "),
  );
}

// States how the matches divide into uses, names and duplicates, and the uses by whether they are in a fixed phrase.
function createCountSummary(detail) {
  const { standalone, in_phrases: inPhrases, names, duplicates } = detail.counts;
  if (!hasValue(standalone) || inPhrases + names + duplicates === 0) return null;
  const createCount = (scope, count, ...nouns) =>
    createElement(
      "span",
      { "data-scope": scope },
      createUsesLink(detail, { ...CLEARED_USE_SELECTION, scope }, formatCount(count, ...nouns)),
    );
  const createUseCount = () => createCount("counted", standalone + inPhrases, "use");
  const createEquation = (total, ...terms) => [total, " = ", interleaveSeparator(terms.filter(Boolean), " + "), ". "];
  const createQualifiedCount = (scope, count, text) => createCount(scope, count, text, text);
  return createElement(
    "p",
    { class: "counts quiet" },
    names + duplicates > 0 &&
      createEquation(
        createCount("all", sumValues(Object.values(detail.counts)), "match", "matches"),
        createUseCount(),
        names > 0 && createQualifiedCount("names", names, "in names"),
        duplicates > 0 && createQualifiedCount("duplicates", duplicates, "in duplicates"),
      ),
    inPhrases > 0 &&
      createEquation(
        createUseCount(),
        createQualifiedCount("standalone", standalone, "outside fixed phrases"),
        createQualifiedCount("in_phrases", inPhrases, "inside them"),
      ),
  );
}

function createRelatedTerms(word) {
  const items = findRelatedTerms(word).map((term) => {
    const isName = term.kind === "name" || (pageData.has_phrases && term.word !== term.word.toLowerCase());
    const rankText = term.rank ? `rank\u00a0${formatNumber(term.rank)}` : "unranked";
    return [createWordLink(term.word), ` (${isName ? "name, " : ""}${rankText})`];
  });
  return (
    items.length > 0 && createElement("p", { class: "related quiet" }, "Related terms: ", interleaveSeparator(items))
  );
}

// The list has the screening's estimates for a term whose senses the run did not store.
function createEstimateNote(term, change) {
  if (!term || !change) return null;
  const differences = [
    term.change_period !== change.change_period && `a change point in ${getPeriodSpan(term.change_period)}`,
    hasValue(term.new_share) && term.new_share !== change.new_share && `a new use of ${formatPercent(term.new_share)}`,
  ].filter(Boolean);
  return (
    differences.length > 0 &&
    createElement(
      "p",
      { class: "note", id: "estimate-note" },
      `The list has the run’s estimate: ${differences.join(", and ")}. This page follows the senses below.`,
    )
  );
}

function createHistorySection(detail) {
  const charts = [
    createHistoryChart(detail, "per_million", "Frequency", "Uses per million words"),
    detail.senses.length !== 1 && createChangeCurve(detail),
  ].filter(Boolean);
  return (
    charts.length > 0 &&
    createElement(
      "section",
      { id: "history" },
      createElement("h3", { tabindex: -1 }, pageData.is_dated ? "By period" : "In each group"),
      createElement("div", { class: "pair" }, charts),
    )
  );
}

function createNeighboursSection(detail) {
  const { by_period: neighboursByPeriod, before: earlierNeighbours, after: laterNeighbours } = detail.neighbours;
  if (!Object.keys(neighboursByPeriod).length) return null;
  const sideNames = getSideNames(detail);
  const createWordList = (title, words) =>
    words?.length > 0 &&
    createElement("p", { class: "words" }, createElement("span", { class: "quiet" }, title), createWordLinks(words));
  const createNeighbourSide = (side, neighbours, contextWords, colourIndex) =>
    sideNames[side] &&
    createSide(
      sideNames[side],
      colourIndex,
      createWordList("Used like ", neighbours),
      createWordList("More often beside ", contextWords),
    );
  const rows = pageData.periods
    .filter((period) => Object.hasOwn(neighboursByPeriod, period))
    .map((period) =>
      createElement(
        "tr",
        {},
        createElement("th", { scope: "row" }, getPeriodSpan(period)),
        createElement("td", { class: "words" }, createWordLinks(neighboursByPeriod[period])),
      ),
    );
  return createElement(
    "section",
    { id: "neighbours" },
    createElement("h3", { tabindex: -1 }, "Neighbours"),
    createElement(
      "div",
      { class: "pair" },
      createNeighbourSide("before", earlierNeighbours, detail.lost, 0),
      createNeighbourSide("after", laterNeighbours, detail.gained, 1),
    ),
    detail.path.length > 0 && createTrajectoryChart(detail.word, detail.path, sideNames),
    detail.path.length > 0 &&
      createMutedParagraph("A flat map of the word vectors: words that are used alike lie close together."),
    createElement(
      "details",
      {},
      createElement("summary", {}, `The words used most like it in each ${pageData.is_dated ? "period" : "group"}`),
      createElement("table", {}, createElement("tbody", {}, rows)),
    ),
  );
}

function createEvidenceSections(detail) {
  const term = rankedByWord.get(detail.word);
  const scoreItems = detail.score_steps.map((sentence) => createElement("li", {}, sentence));
  return [
    createTermStatistics(term, detail.counts.standalone + detail.counts.in_phrases || null),
    createElement("p", { class: "headline" }, detail.headline),
    term?.confounded_by && createWarning(describeConfounder(term.confounded_by)),
    detail.senses.length > 1 &&
      detail.change?.have_shares_moved === false &&
      createElement("p", { class: "note" }, "Its contexts changed, but the shares of its senses may be constant."),
    createEstimateNote(term, detail.change),
    createCountSummary(detail),
    createRelatedTerms(detail.word),
    createSensesSection(detail),
    createUsesSection(detail),
    createGroupsSection(detail),
    createHistorySection(detail),
    createMeasuresSection(detail),
    createNeighboursSection(detail),
    scoreItems.length > 0 &&
      createElement(
        "section",
        {},
        createElement("h3", {}, term ? "Why this score" : "How it is counted"),
        createElement("ul", {}, scoreItems),
      ),
  ];
}

function createCommandHints(word) {
  return [
    createMutedParagraph(
      `This file holds the evidence for ${formatCount(detailsByWord.size, "word")}. For this one, run either command in the run directory:`,
    ),
    createCommandBlock(`semshift explain . ${formatTermArgument(word)}`),
    createCommandBlock("semshift serve ."),
  ];
}

function createFallbackSections(query, term, error) {
  const createHeadline = (text) => createElement("p", { class: "headline" }, text);
  if (term && !error) {
    return [
      createTermStatistics(term),
      createHeadline(term.rank ? describeRankedTerm(term) : describeUnrankedTerm(term)),
      term.confounded_by && createWarning(describeConfounder(term.confounded_by)),
      createRelatedTerms(term.word),
      createCommandHints(term.word),
    ];
  }
  const similarWords = term ? [] : findSimilarSpellings(query);
  const mayBeInText = !pageData.is_served && hasColumn("count");
  return [
    createHeadline(error ?? describeAbsentTerm(query)),
    similarWords.length > 0 &&
      createElement("p", { class: "near" }, "Did you mean ", createWordLinks(similarWords), "?"),
    mayBeInText && createCommandHints(query),
  ];
}

const panelState = { query: null, word: null, detail: null, timer: null, isEditing: false };
const isPanelBusy = () => queryElement("#detail").hasAttribute("aria-busy");
const isShowingTerm = () => !isPanelBusy() && Boolean(panelState.detail ?? findTerm(panelState.word ?? ""));

function drawEvidence(detail) {
  [panelState.detail, panelState.isEditing] = [detail, isEditing()];
  setChildren(queryElement("#evidence"), createEvidenceSections(detail));
}

// The server has to encode the uses of a term whose senses are not stored.
function drawPlaceholder(query, term) {
  if (panelState.query !== query) return;
  setChildren(queryElement("#word"), term?.word ?? query);
  setChildren(queryElement("#word-kind"));
  setChildren(
    queryElement("#evidence"),
    createTermStatistics(term),
    createElement("p", { id: "placeholder", role: "status" }, "Reading its uses…"),
  );
}

async function openWord(query) {
  const term = findTerm(query);
  let termDetail = detailsByWord.get(query) ?? detailsByWord.get(term?.word ?? normalizeText(query));
  // Only the server knows whether a phrase in another case is the name, or has uses of its own.
  const serverQuery = !term || (pageData.has_phrases && term.word.includes(" ")) ? query : term.word;
  if (pageData.is_served) {
    const timer = setTimeout(() => drawPlaceholder(query, term), PLACEHOLDER_DELAY_MS);
    termDetail = await fetchFromApi("term", { term: serverQuery });
    clearTimeout(timer);
  }
  if (panelState.query !== query) return;
  panelState.detail = termDetail?.error ? null : termDetail;
  panelState.word = panelState.detail?.word ?? term?.word ?? query;
  const { kind, isNoise } = rankedByWord.get(panelState.word) ?? {};
  setChildren(queryElement("#word"), panelState.word);
  const isRespelled = normalizeText(query) !== normalizeText(panelState.word);
  setChildren(
    queryElement("#word-kind"),
    kind && !isNoise && createKindTag(kind),
    isRespelled && createMutedParagraph(`“${query}” counts as this.`),
  );
  if (panelState.detail) drawEvidence(panelState.detail);
  else setChildren(queryElement("#evidence"), createFallbackSections(query, term, termDetail?.error));
  queryElement("#detail").removeAttribute("aria-busy");
  drawWord();
  const hasUseFilter = state.sense || state.in || (state.scope !== DEFAULT_STATE.scope && !isEditing());
  if (canListUses && hasUseFilter) revealUses();
}

// The result settles when the sections that need the server are drawn.
function drawWord() {
  const query = state.word || state.search.trim() || (listState.filteredTerms[0] ?? rankedTerms[0])?.word;
  if (!query) return;
  if (query !== panelState.query) {
    const isTyping = !state.word && document.activeElement === queryElement("#search");
    const isOpen = query === panelState.word && !isPanelBusy();
    clearTimeout(panelState.timer);
    panelState.query = query;
    if (!isOpen) {
      queryElement("#detail").setAttribute("aria-busy", "true");
      panelState.timer = setTimeout(() => openWord(query), isTyping ? DEBOUNCE_DELAY_MS : 0);
    }
  }
  if (isPanelBusy()) return;
  markCurrentRow(panelState.word);
  document.title = `${panelState.word} · ${pageData.title}`;
  if (!panelState.detail) return;
  if (panelState.isEditing !== isEditing()) return redrawPanel(panelState.detail, "#senses");
  drawDocument(panelState.word);
  // The server answers in order, and the concordance comes first on the page.
  return Promise.all([drawUses, drawGroups, drawMeasure].map((drawSection) => drawSection(panelState.detail)));
}

// Focus stays in the list, so that the arrow keys keep working. Any other focused link is about to be removed.
function revealWord() {
  const isInList =
    queryElement("#list").contains(document.activeElement) && queryElement("#list").offsetParent !== null;
  if (!isInList) queryElement("#word").focus({ preventScroll: true });
  if (queryElement("#detail").getBoundingClientRect().top < 0) queryElement("#words").scrollIntoView();
}
