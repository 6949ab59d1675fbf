// For the served page: the controls that rename, merge and split senses, and reassign a use.
const isEditing = () => pageData.is_served && Boolean(state.edit);
let isEditPending = false;

// Sends a command, and redraws the panel so that the section `anchorSelector` stays where it is on the screen.
async function sendEditCommand(detail, endpoint, edit, anchorSelector = "#senses") {
  // Sense numbers can change, so a second edit must wait for the page that the first one returns.
  if (isEditPending) return;
  isEditPending = true;
  const focusedLabel = document.activeElement.getAttribute("aria-label");
  queryElement("#detail").classList.add("pending");
  const response = await fetchFromApi(endpoint, { term: detail.word, edit: JSON.stringify(edit) }, "POST");
  queryElement("#detail").classList.remove("pending");
  isEditPending = false;
  if (panelState.detail !== detail) return;
  if (response.error) {
    setChildren(queryElement("#edit-error"), createWarning(response.error));
    return queryElement("#edit-error").scrollIntoView({ block: "nearest" });
  }
  if (response.senses.length !== detail.senses.length)
    history.replaceState(null, "", buildUrlFragment({ sense: "", page: 1 }));
  await redrawPanel(response, anchorSelector);
  const controls = [...queryElement(anchorSelector).querySelectorAll("[aria-label]:enabled")];
  const focusTarget = controls.find((control) => control.getAttribute("aria-label") === focusedLabel);
  (focusTarget ?? queryElement(`${anchorSelector} h3`)).focus({ preventScroll: true });
}

async function redrawPanel(detail, anchorSelector) {
  const getAnchorOffset = () => queryElement(anchorSelector)?.getBoundingClientRect().top ?? 0;
  const [evidence, previousOffset] = [queryElement("#evidence"), getAnchorOffset()];
  // Without its concordance the panel is shorter, which would move the scroll position.
  evidence.style.minHeight = `${evidence.offsetHeight}px`;
  readStateFromUrl();
  drawEvidence(detail);
  scrollBy(0, getAnchorOffset() - previousOffset);
  await drawWord();
  evidence.style.minHeight = "";
}

function describeEdit(edit) {
  return {
    rename: () => `rename sense ${edit.sense}`,
    merge: () => `merge senses ${edit.senses.join(" and ")}`,
    split: () => `split sense ${edit.sense} into ${edit.count}`,
    reassign: () => `assign a use to sense ${edit.sense}`,
  }[edit.action]();
}

async function downloadSensesFile(detail) {
  const { text, error } = await fetchFromApi("senses-file", { term: detail.word });
  if (error) setChildren(queryElement("#edit-error"), createWarning(error));
  else downloadFile(`${detail.word} senses.yaml`, new Blob([text], { type: "application/yaml" }));
}

function createEditToolbar(detail) {
  if (!pageData.is_served) return null;
  const toggleEditing = () => {
    const scope = isEditing() || detail.senses.length < 2 ? "counted" : "uncertain";
    navigateTo({ word: detail.word, edit: isEditing() ? "" : 1, scope, page: 1 }, { pushHistory: false });
    queryElement("#edit").focus({ preventScroll: true });
  };
  const lastEdit = detail.edits.at(-1);
  const undoEdit = () => sendEditCommand(detail, "undo", null);
  const editingControls = [
    createElement(
      "button",
      { id: "undo", disabled: !lastEdit, onclick: undoEdit },
      lastEdit ? `Undo: ${describeEdit(lastEdit)}` : "Undo",
    ),
    canListUses && [
      createElement(
        "button",
        { id: "save-senses", onclick: () => downloadSensesFile(detail) },
        "Save as a senses file",
      ),
      detail.senses.length > 1 &&
        createUsesLink(detail, { ...CLEARED_USE_SELECTION, scope: "uncertain" }, "Review the most uncertain uses"),
    ],
  ];
  return [
    createElement(
      "div",
      { class: "controls editor" },
      createElement("button", { id: "edit", onclick: toggleEditing }, isEditing() ? "Finish editing" : "Edit senses"),
      isEditing() && editingControls,
      lastEdit &&
        createElement("span", { class: "quiet" }, `${formatCount(detail.edits.length, "edit")} saved in the run`),
    ),
    createElement("div", { id: "edit-error", role: "alert" }),
  ];
}

function createSenseControls(detail, { number, name }) {
  if (!isEditing()) return null;
  const createForm = (control, buttonText, buildEdit) => {
    const submitEdit = (event) => {
      event.preventDefault();
      sendEditCommand(detail, "edit", buildEdit(control.value));
    };
    return createElement(
      "form",
      { class: "controls editor", onsubmit: submitEdit },
      control,
      createElement("button", {}, buttonText),
    );
  };
  const createControl = (tag, label, attributes, ...children) =>
    createElement(tag, { "aria-label": label, required: true, ...attributes }, children);
  const otherSenses = detail.senses.filter((sense) => sense.number !== number);
  return [
    createForm(
      createControl("input", `Name of sense ${number}`, { type: "text", value: name, placeholder: "A name" }),
      "Rename",
      (value) => ({ action: "rename", sense: number, name: value }),
    ),
    otherSenses.length > 0 &&
      createForm(
        createControl(
          "select",
          `Merge sense ${number} with`,
          {},
          createOption("", "Another sense"),
          otherSenses.map((sense) => createOption(sense.number, formatSenseName(sense))),
        ),
        "Merge",
        (value) => ({ action: "merge", senses: [number, Number(value)] }),
      ),
    createForm(
      createControl("input", `Number of parts of sense ${number}`, { type: "number", min: 2, value: 2 }),
      "Split into this many",
      (value) => ({ action: "split", sense: number, count: Number(value) }),
    ),
  ];
}

// Choosing the use's current sense confirms it, which also informs the classifier.
function createReassignButtons(detail, use) {
  const createButton = (sense) => {
    const edit = { action: "reassign", position: use.position, sense: sense.number };
    const attributes = {
      class: "tag",
      style: `--own:${getSenseColour(sense.number)}`,
      title: `Assign this use to ${formatSenseName(sense)}`,
      "aria-pressed": String(sense.number === use.sense),
      onclick: () => sendEditCommand(detail, "edit", edit, "#uses"),
    };
    return createElement("button", attributes, sense.name ?? `sense ${sense.number}`);
  };
  return [detail.senses.map(createButton), hasValue(use.probability) && ` ${formatPercent(use.probability)} certain`];
}
