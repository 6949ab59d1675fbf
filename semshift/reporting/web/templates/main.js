// The entry point, which renders the view that the URL fragment describes.
const TABS = {
  words: "Words",
  lifespans: pageData.is_dated ? "New and vanished" : "In some groups only",
  ...(pageData.is_served && pageData.new_words && { replacements: "Replacements" }),
  run: "This run",
};
const TAB_RENDERERS = { lifespans: drawLifespans, replacements: drawReplacements, run: drawRun };

function renderView() {
  readStateFromUrl();
  const view = Object.hasOwn(TABS, state.view) ? state.view : DEFAULT_STATE.view;
  for (const tab of queryElement("nav").children) {
    tab.setAttribute("aria-current", tab.dataset.view === view ? "page" : "false");
    queryElement(`#${tab.dataset.view}`).hidden = tab.dataset.view !== view;
  }
  TAB_RENDERERS[view]?.();
  // A narrow viewport shows either the list or one word.
  document.body.dataset.shows = view !== "words" ? view : state.word ? "word" : state.search.trim() ? "search" : "list";
  drawList();
  drawWord();
}

function returnToList() {
  (queryElement("#ranking tr[aria-current] a") ?? queryElement("#search")).focus();
}

function setUpSkipLinks() {
  const createSkipButton = (text, revealTarget) => {
    const skipToTarget = () => {
      navigateTo({ view: "words", word: state.word || (panelState.word ?? "") }, { pushHistory: false });
      revealTarget();
    };
    return createElement("button", { class: "skip", onclick: skipToTarget }, text);
  };
  const createUsesButton = () => canListUses && createSkipButton("Skip to its uses", revealUses);
  const createWordButton = () => createSkipButton("Skip to the word’s page", () => queryElement("#word").focus());
  setChildren(queryElement("#page-skips"), createWordButton(), createUsesButton());
  setChildren(queryElement("#word-skips"), createUsesButton());
}

setChildren(
  queryElement("nav"),
  Object.entries(TABS).map(([view, name]) => createLink({ view }, name, { "data-view": view })),
);
setChildren(
  queryElement("#back"),
  createLink({ word: "", ...CLEARED_USE_SELECTION }, "← All words", { afterNavigation: returnToList }),
);
setUpList();
setUpSkipLinks();
for (const input of document.querySelectorAll("[data-state]"))
  input.oninput = () => navigateTo({ [input.dataset.state]: input.value }, { pushHistory: false });
queryElement("#notes-link")?.replaceWith(
  createLink({ view: "run" }, queryElement("#notes-link").textContent, {
    afterNavigation: () => queryElement("#notes").previousElementSibling.scrollIntoView(),
  }),
);
queryElement("#document").onclose = () => navigateTo({ use: "" }, { pushHistory: false });
queryElement("#document").onclick = (event) =>
  event.target === queryElement("#document") && queryElement("#document").close();
queryElement("#close").onclick = () => queryElement("#document").close();
addEventListener("popstate", renderView);
addEventListener("pageshow", renderView);
renderView();
