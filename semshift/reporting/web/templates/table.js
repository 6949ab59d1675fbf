// Tables whose rows are one tab stop, and tables that can be searched, sorted and saved.
const MAX_TABLE_ROWS = 300;

// Makes `link`, or else the first link, the only tab stop in `tableBody`.
function setTabStop(tableBody, link) {
  const links = tableBody.querySelectorAll("a");
  for (const otherLink of links) otherLink.tabIndex = otherLink === (link ?? links[0]) ? 0 : -1;
}

function enableArrowKeys(tableBody) {
  tableBody.addEventListener("focusin", ({ target }) => target.matches("a") && setTabStop(tableBody, target));
  tableBody.onkeydown = (event) => {
    const row = event.target.closest("tr");
    const rowLinks = [...row.querySelectorAll("a")];
    const nextLink = {
      ArrowDown: row.nextElementSibling?.querySelector("a"),
      ArrowUp: row.previousElementSibling?.querySelector("a"),
      ArrowRight: rowLinks[rowLinks.indexOf(event.target) + 1],
      ArrowLeft: rowLinks[rowLinks.indexOf(event.target) - 1],
      Home: tableBody.firstElementChild.querySelector("a"),
      End: tableBody.lastElementChild.querySelector("a"),
    }[event.key];
    if (!nextLink || event.altKey || event.metaKey) return;
    event.preventDefault();
    nextLink.focus();
  };
}

function createTable(headings, rows) {
  if (!rows.length) return createMutedParagraph("None.");
  const createRow = (tag, contents) =>
    createElement(
      "tr",
      {},
      contents.map((content) => createElement(tag, {}, content)),
    );
  const tableBody = createElement(
    "tbody",
    {},
    rows.map((row) => createRow("td", row)),
  );
  enableArrowKeys(tableBody);
  setTabStop(tableBody);
  return createElement("table", {}, createElement("thead", {}, createRow("th", headings)), tableBody);
}

const COLUMN_TYPES = {
  word: { order: "up", compareValues: new Intl.Collator().compare, renderCell: createWordLink },
  period: {
    order: "up",
    compareValues: (left, right) => periodIndices.get(left) - periodIndices.get(right),
    renderCell: getPeriodSpan,
  },
  number: {
    order: "down",
    compareValues: (left, right) => left - right,
    renderCell: (value) => formatNumber(Number.isInteger(value) ? value : Number(value.toPrecision(3))),
  },
};

// Each column is [name, title, type], and each row has one value for each column.
// The state's `find` filters the words, and its `table_sort` and `table_order` sort the rows.
function drawSearchableTable(container, title, columns, allRows) {
  const query = foldDiacritics(state.find);
  const types = columns.map(([, , type]) => COLUMN_TYPES[type]);
  const isMatch = (value, index) => types[index] === COLUMN_TYPES.word && foldDiacritics(value).includes(query);
  const rows = allRows.filter((row) => row.some(isMatch));
  const sortIndex = columns.findIndex(([name]) => name === state.table_sort);
  const direction = state.table_order === "down" ? -1 : 1;
  if (sortIndex >= 0)
    rows.sort((left, right) => direction * types[sortIndex].compareValues(left[sortIndex], right[sortIndex]));
  const headings = columns.map(([name, heading], index) => {
    const order = index === sortIndex ? reverseOrder(state.table_order) : types[index].order;
    const sortRows = () => {
      navigateTo({ table_sort: name, table_order: order }, { pushHistory: false });
      container.querySelectorAll("th button")[index].focus();
    };
    return createElement("button", { onclick: sortRows }, heading);
  });
  const saveRows = () => downloadCsv(`${pageData.title} ${title}`, [columns.map(([name]) => name), ...rows]);
  const cells = rows
    .slice(0, MAX_TABLE_ROWS)
    .map((row) => row.map((value, index) => hasValue(value) && types[index].renderCell(value)));
  setChildren(
    container,
    rows.length > 0 &&
      createElement(
        "p",
        { class: "status quiet" },
        `${rows.length > cells.length ? `The first ${cells.length} of ` : ""}${formatCount(rows.length, "row")}.`,
        createElement(
          "button",
          { class: "plain", "aria-label": `Save as CSV: ${title}`, onclick: saveRows },
          "Save as CSV",
        ),
      ),
    createTable(headings, cells),
  );
  container.querySelectorAll("th")[sortIndex]?.setAttribute("aria-sort", direction < 0 ? "descending" : "ascending");
}
