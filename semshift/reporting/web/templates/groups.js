// For the served page: a term's change within the groups of documents that the user chooses.
function createGroupsSection(detail) {
  if (!pageData.is_served || !pageData.group_columns.length || !detail.senses.length) return null;
  const columnSelect = createElement(
    "select",
    { id: "by", onchange: () => navigateTo({ by: columnSelect.value, groups: "" }, { pushHistory: false }) },
    createOption("", "choose a column"),
    pageData.group_columns.map((name) => createOption(name, name)),
  );
  return createElement(
    "section",
    { id: "groups" },
    createElement("h3", { tabindex: -1 }, detail.senses.length > 1 ? "Senses by group" : "Change by group"),
    createElement("div", { class: "controls" }, createElement("label", {}, "Divide the documents by", columnSelect)),
    createElement("div", { id: "group-charts" }),
  );
}

// The state's `groups` has one name on each line.
function createGroupChooser(names, offeredGroups) {
  const chooseGroups = (nextNames) => navigateTo({ groups: nextNames.join("\n") }, { pushHistory: false });
  const options = offeredGroups
    .filter(([name]) => !names.includes(name))
    .map(([name, count]) => createOption(name, `${name} (${formatCount(count, "use")})`));
  const createRemoveButton = (name) =>
    createElement(
      "button",
      {
        class: "chip",
        "aria-label": `Remove ${name}`,
        disabled: names.length === 1,
        onclick: () => chooseGroups(names.filter((otherName) => otherName !== name)),
      },
      `${name} ×`,
    );
  return createElement(
    "div",
    { class: "controls" },
    names.map(createRemoveButton),
    options.length > 0 &&
      names.length < pageData.most_groups &&
      createElement(
        "select",
        {
          id: "add-group",
          "aria-label": "Add a group",
          onchange: ({ target }) => chooseGroups([...names, target.value]),
        },
        createOption("", "Add a group"),
        options,
      ),
  );
}

function createGroupCharts(detail, { offered: offeredGroups, groups }) {
  if (!groups.length) return createMutedParagraph("These groups have no uses of it.");
  const isShare = detail.senses.length > 1;
  const charts = groups.map((group) =>
    createLineChart({
      subject: detail.word,
      title: `${state.by}: ${group.name}`,
      unit: `${isShare ? "Share" : "Mean position"} of ${formatCount(sumValues(group.uses), "use")}`,
      series: isShare
        ? buildShareSeries(detail, group)
        : [{ name: "position", colour: getSeriesColour(0), ...group.series[0] }],
      ...getBinOptions(group),
      isShare,
      // Positions share one axis, so that the groups can be compared.
      axisValues: groups.flatMap((otherGroup) => getSeriesValues(otherGroup.series[0])),
      changePoint: getChangePoint(detail),
    }),
  );
  return [
    createGroupChooser(
      groups.map((group) => group.name),
      offeredGroups,
    ),
    isShare && createLegend(buildShareSeries(detail, groups[0])),
    createElement("div", { class: "pair" }, charts),
    createMutedParagraph(
      !isShare && "A position is the offset from the earlier uses toward the later ones, in standard deviations. ",
      "The bands are 90% intervals.",
      pageData.is_dated && " Periods with few uses or documents are pooled.",
    ),
  ];
}

async function drawGroups(detail) {
  const container = queryElement("#group-charts");
  const parameters = {
    term: detail.word,
    by: state.by,
    group: state.groups.split("\n").filter(Boolean),
    change_period: detail.change?.change_period ?? "",
  };
  if (!container || !updateRequestKey(container, parameters)) return;
  queryElement("#by").value = state.by;
  if (!state.by) return setChildren(container);
  if (!container.hasChildNodes()) setChildren(container, createMutedParagraph("Counting…"));
  const response = await fetchForContainer(container, "groups", parameters);
  if (!response) return;
  const hadFocus = container.contains(document.activeElement);
  setChildren(container, response.error ? createWarning(response.error) : createGroupCharts(detail, response));
  if (hadFocus) (queryElement("#add-group") ?? queryElement("#by")).focus();
}
