// For the served page: the dialog that shows an occurrence in its document.
async function loadDocument(term, position, contextSentenceCount, isExpansion = false) {
  const excerpt = await fetchFromApi("document", { term, position, reach: contextSentenceCount });
  if (state.use !== position) return;
  const metadata = new Map([["date", excerpt.date], ...(excerpt.columns ?? [])]);
  const createExpandButton = (text) =>
    createElement("button", { onclick: () => loadDocument(term, position, 4 * contextSentenceCount, true) }, text);
  const getMatchOffset = () => queryElement("#document mark")?.getBoundingClientRect().top;
  const previousOffset = getMatchOffset();
  setChildren(queryElement("#document h2"), excerpt.error ? "No document" : excerpt.document);
  setChildren(
    queryElement("#document dl"),
    [...metadata].map(
      ([name, value]) =>
        value && createElement("div", {}, createElement("dt", {}, name), createElement("dd", {}, value)),
    ),
  );
  setChildren(
    queryElement("#document-text"),
    excerpt.error
      ? createWarning(excerpt.error)
      : [
          excerpt.has_earlier && createExpandButton("Show earlier text"),
          createElement(
            "p",
            { dir: "auto", class: "text" },
            excerpt.before,
            createElement(
              "span",
              { class: "sentence" },
              excerpt.left,
              createElement("mark", { tabindex: -1 }, excerpt.match),
              excerpt.right,
            ),
            excerpt.after,
          ),
          excerpt.has_later && createExpandButton("Show later text"),
        ],
  );
  if (!queryElement("#document").open) queryElement("#document").showModal();
  queryElement("#document mark")?.focus({ preventScroll: true });
  // The text that the reader sees keeps its offset from the match, whichever side grows.
  if (isExpansion) queryElement("#document").scrollTop += getMatchOffset() - previousOffset;
  else queryElement("#document mark")?.scrollIntoView({ block: "center" });
}

const hasSelectedUseChanged = createChangeDetector();

function drawDocument(term) {
  if (!canListUses || !hasSelectedUseChanged(state.use)) return;
  if (state.use) loadDocument(term, state.use, 40);
  else queryElement("#document").close();
}
