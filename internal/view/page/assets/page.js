
function tableOf([header, ...rows]) {
  const row = (cells, tag) => element("tr", "", ...cells.map(cell => element(tag, "", cell)));
  return element("div", "scroll", element("table", "", row(header, "th"), ...rows.map(cells => row(cells, "td"))));
}

function barsOf({title, unit, parts}) {
  const total = parts.reduce((sum, part) => sum + part.value, 0), list = element("div", "parts");
  parts.sort((a, b) => b.value - a.value);
  const rest = parts.splice(11);
  if (rest.length) parts.push({name: rest.length + " more", site: -1, value: rest.reduce((sum, part) => sum + part.value, 0)});
  for (const part of parts) {
    const bar = element("div");
    bar.style.width = 100 * part.value / total + "%";
    redraws.push(() => { bar.style.background = part.site < 0 ? palette.hop : colour(part.site); });
    list.append(Object.assign(element("span", "", part.name), {title: part.name}), bar, element("span", "", `${show(part.value, unit)} · ${Math.round(100 * part.value / total)}%`));
  }
  return element("figure", "", element("h3", "", title), list);
}

function sectionOf(s) {
  return element("section", "", element("h2", "", s.title), ...[
    s.note && element("p", "", s.note),
    s.table && tableOf(s.table),
    s.timeline && new TimelineView(s.title, s.timeline, s.span).figure,
    s.graph?.nodes?.length && new GraphView(s.graph).figure,
    s.bars && element("div", "grid", ...s.bars.map(barsOf)),
    s.plots && element("div", "grid", ...s.plots.map(plot => new PlotView(plot).figure)),
  ].filter(Boolean));
}

function redraw() {
  readPalette();
  for (const draw of redraws) draw();
}

const page = JSON.parse(document.getElementById("data").textContent);
document.body.append(element("h1", "", page.title), element("p", "", page.subtitle), ...(page.sections || []).map(sectionOf),
  element("h2"), element("p", "", "Point at a chart for detail. Scroll over it to zoom, drag to move, and double-click to see all again."), tip);
redraw();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
