function failureOf({ heading, caption, output, blocked }) {
  const blockedBy = blocked && `Because of it, ${counted(blocked.length, "task")} did not run: `;
  return element(
    "div",
    { className: "failure", tabIndex: -1 },
    element("h3", {}, heading),
    caption && element("p", {}, caption),
    output && element("pre", {}, output),
    blocked && element("p", {}, blockedBy, ...links("tasks", blocked)),
  );
}

function sharesOf({ title, unit, parts }) {
  const total = sum(parts.map((part) => part.value));
  const lineOf = ({ name, colour: index, value }) => {
    const bar = element("div");
    const paint = () => {
      bar.style.background = colour(index);
    };
    bar.style.width = `${(100 * value) / total}%`;
    repaints.push(paint);
    paint();
    const amount = element("span", {}, `${show(value, unit)} · ${Math.round((100 * value) / total)}%`);
    return element("div", { className: "part", tabIndex: -1 }, element("span", {}, name), bar, amount);
  };
  const falling = parts.toSorted((a, b) => b.value - a.value);
  const lines = element("div", { className: "parts" }, ...someOf(falling, 11, lineOf));
  return element("figure", {}, element("h3", {}, title), lines);
}

function sideBySide(figures) {
  return element("div", { className: "columns" }, ...figures);
}

function sectionOf({ title, note, failures, table, grids, listing, timeline, graph, shares, plots }) {
  const tables = [...(table ? [gridOfTable(table)] : []), ...(grids ?? [])];
  return element(
    "section",
    {},
    element("h2", {}, title),
    note && element("p", {}, note),
    ...someOf(failures ?? [], 3, failureOf),
    ...tables.map((grid) => new GridView(grid).figure),
    listing && ListingView.of(listing).figure,
    timeline && new Timeline(title, timeline).figure,
    graph && new Graph(graph).figure,
    shares && sideBySide(shares.map(sharesOf)),
    plots && sideBySide(plots.map((plot) => new Plot(plot).figure)),
  );
}

function showPage() {
  repaintAll(); // the sections need the palette
  document.body.append(
    element(
      "header",
      {},
      element("h1", {}, page.title),
      page.answer && element("p", { id: "answer", className: page.is_bad_news ? "bad" : "" }, page.answer),
      page.subtitle && element("p", {}, page.subtitle),
    ),
    element("main", {}, ...(page.sections ?? []).map(sectionOf)),
    tip,
  );
  const notes = [
    page.units.clock && element("p", {}, "Times in tables and charts are hours:minutes:seconds."),
    document.querySelector("canvas.view") && element("p", { id: "chart-help" }, chartHelp),
  ];
  document.body.append(element("footer", {}, ...notes), detailsPanel());
  repaintAll();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaintAll);
}

showPage();
