// The URL fragment holds the whole view state, so a reload, a shared link and the Back button all restore the view.
const DEFAULT_STATE = {
  view: "words",
  word: "",
  search: "",
  kind: "",
  period: "",
  least: "",
  significant: "",
  sort: "rank",
  order: "up",
  shown: "100",
  by: "",
  groups: "",
  sense: "",
  in: "",
  to: "",
  scope: "counted",
  page: "1",
  use: "",
  edit: "",
  measure: "",
  measure_by: "",
  negative: "",
  positive: "",
  covariates: "",
  unit: "",
  find: "",
  table_sort: "",
  table_order: "up",
  corpus: "",
};
const CLEARED_FILTERS = { kind: "", period: "", least: "", significant: "" };
const CLEARED_USE_SELECTION = { sense: "", in: "", to: "", scope: "counted", page: "1", use: "" };
const reverseOrder = (order) => (order === "up" ? "down" : "up");
const state = { ...DEFAULT_STATE };

function readStateFromUrl() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  for (const name of Object.keys(DEFAULT_STATE)) state[name] = parameters.get(name) ?? DEFAULT_STATE[name];
}

function buildUrlFragment(stateChanges) {
  const entries = Object.entries({ ...state, ...stateChanges }).filter(
    ([name, value]) => String(value) !== DEFAULT_STATE[name],
  );
  return `#${new URLSearchParams(entries)}`;
}

// With pushHistory, the Back button undoes the change. Typing and filtering replace the current history entry instead.
function navigateTo(stateChanges, { pushHistory = true } = {}) {
  const nextFragment = buildUrlFragment(stateChanges);
  if (nextFragment !== buildUrlFragment({}))
    history[pushHistory ? "pushState" : "replaceState"](null, "", nextFragment);
  renderView();
}

function createLink(stateChanges, content, { afterNavigation, ...attributes } = {}) {
  const handleClick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    navigateTo(stateChanges);
    afterNavigation?.();
  };
  // The state can change after the link is created, so update href before it is copied or opened in a new tab.
  const updateHref = (event) => event.currentTarget.setAttribute("href", buildUrlFragment(stateChanges));
  return createElement(
    "a",
    {
      href: buildUrlFragment(stateChanges),
      onclick: handleClick,
      onpointerenter: updateHref,
      onfocus: updateHref,
      ...attributes,
    },
    content,
  );
}

const createWordLink = (word) =>
  createLink({ view: "words", word, ...CLEARED_USE_SELECTION }, word, { dir: "auto", afterNavigation: revealWord });
const createWordLinks = (words) => interleaveSeparator(words.map(createWordLink));

// Returns a function that reports whether its arguments differ from those of its previous call.
function createChangeDetector() {
  let lastKey = null;
  return (...values) => {
    const previousKey = lastKey;
    lastKey = JSON.stringify(values);
    return lastKey !== previousKey;
  };
}

// An array in `parameters` becomes a repeated query parameter.
async function fetchFromApi(endpoint, parameters, method = "GET") {
  const token = new URLSearchParams(location.search).get("token");
  const entries = Object.entries({ ...parameters, token }).flatMap(([name, values]) =>
    [values].flat().map((value) => [name, value]),
  );
  let response;
  try {
    response = await fetch(`api/${endpoint}?${new URLSearchParams(entries)}`, { method });
  } catch {
    return { error: "The server does not answer. Start semshift serve again, and open the address that it prints." };
  }
  if (response.status === 403) return { error: await response.text() };
  return response.json().catch(() => ({ error: "The server failed. Its terminal gives the cause." }));
}

// Records the request that `container` is to show, and returns whether it differs from the previous one.
function updateRequestKey(container, parameters) {
  const previousKey = container.dataset.key;
  container.dataset.key = JSON.stringify(parameters);
  if (container.dataset.key === previousKey) return false;
  container.removeAttribute("aria-busy");
  return true;
}

// Returns null if the container was removed, or got another request key, before the response arrived.
async function fetchForContainer(container, endpoint, parameters) {
  const requestKey = container.dataset.key;
  container.setAttribute("aria-busy", "true");
  const response = await fetchFromApi(endpoint, parameters);
  if (!container.isConnected || container.dataset.key !== requestKey) return null;
  container.removeAttribute("aria-busy");
  return response;
}
