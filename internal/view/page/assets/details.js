// factsOf gives a row's cells after its name, with the names of their columns.
function factsOf(listing, row) {
  const facts = page.work[listing].columns.slice(1).map((column) => [column.name, cellText(column, row)]);
  return facts.filter(([, text]) => text !== "");
}

function factOf(listing, row, name) {
  const column = page.work[listing].columns.find((column) => column.name === name);
  return column ? cellText(column, row) : "";
}

// lineageOf lists a task and all that it builds on, latest first. Parents have the lower rows.
function lineageOf(task) {
  const found = new Set([task]);
  for (const child of found) {
    for (const parent of page.work.parents[child]) {
      found.add(parent);
    }
  }
  return [...found].sort((a, b) => b - a);
}

function links(listing, rows) {
  return rows.length > 0 && someOf(rows, 5, (row) => linkTo(listing, row));
}

// phraseOf joins the different values that some tasks have in a column.
function phraseOf(tasks, name) {
  const mostNamed = 3;
  const values = [...new Set(tasks.map((task) => factOf("tasks", task, name)))].filter(Boolean);
  const more = values.length > mostNamed ? ` and ${values.length - mostNamed} more` : "";
  return values.slice(0, mostNamed).join(", ") + more;
}

// stepOf describes the tasks of one kind that went into a file.
function stepOf([kind, tasks]) {
  const sites = phraseOf(tasks, "site");
  const facts = [
    tasks.length > 1 && counted(tasks.length, "task"),
    sites && `on ${sites}`,
    phraseOf(tasks, "parameters"),
    phraseOf(tasks, "software"),
  ];
  const name = tasks.length === 1 ? linkTo("tasks", tasks[0]) : kind;
  return element("div", { tabIndex: -1 }, name, element("small", {}, " " + facts.filter(Boolean).join("; ")));
}

function fileLinks(file) {
  const { makers, reads } = page.work;
  const readers = indexes(reads.length).filter((task) => reads[task].includes(file));
  const tasks = makers[file] < 0 ? [] : lineageOf(makers[file]);
  const steps = [...Map.groupBy(tasks, (task) => factOf("tasks", task, "kind"))];
  const inputs = new Set(tasks.flatMap((task) => reads[task]).filter((read) => makers[read] < 0));
  return [
    ["comes from", steps.length > 0 && someOf(steps, 8, stepOf)],
    ["from the inputs", links("files", [...inputs])],
    ["read by", links("tasks", readers)],
  ];
}

function taskLinks(task) {
  const { makers, reads, parents } = page.work;
  const outputs = indexes(makers.length).filter((file) => makers[file] === task);
  return [
    ["waits for", links("tasks", parents[task])],
    ["reads", links("files", reads[task])],
    ["writes", links("files", outputs)],
  ];
}

// detailsPanel tells all that is known of what is selected. It stays at the foot of the window.
function detailsPanel() {
  const panel = element("aside", { id: "details", hidden: true, tabIndex: -1, ariaLabel: "Details" });
  let opener = null;

  function close() {
    selected.set(null);
    opener?.focus({ preventScroll: true });
  }

  function contentOf({ listing, row }) {
    const facts = factsOf(listing, row).map(([name, text]) => [name, [text]]);
    const related = (listing === "tasks" ? taskLinks(row) : fileLinks(row)).filter(([, nodes]) => nodes);
    const entryOf = ([name, nodes]) => element("div", {}, element("dt", {}, name), element("dd", {}, ...nodes));
    const chart = timelines.find((timeline) => timeline.selection);
    const tools = element(
      "div",
      { className: "tools" },
      chart && button("Show in the timeline", () => chart.visit()),
      button("Close", close),
    );
    return [
      element("div", { className: "bar" }, element("h3", {}, nameOf(listing, row)), tools),
      element("dl", { className: "facts" }, ...facts.map(entryOf)),
      element("dl", {}, ...related.map(entryOf)),
    ];
  }

  selected.listen((choice, source) => {
    if (!panel.contains(document.activeElement)) {
      opener = document.activeElement;
    }
    panel.hidden = !choice;
    panel.replaceChildren(...(choice ? contentOf(choice) : []));
    // A chart keeps the focus, so that its keys go on working.
    if (choice && !source) {
      panel.focus({ preventScroll: true });
    }
  });
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && selected.value) {
      close();
    }
  });
  return panel;
}
