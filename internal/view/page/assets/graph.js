
// A GraphView has a column for each depth, and splits each box by its tasks' sites.
class GraphView extends View {
  constructor(graph) {
    const columns = [];
    for (const node of graph.nodes) (columns[node.depth] ||= []).push(node);
    const tallest = Math.max(1, ...columns.map(column => column.length));
    super("The graph of tasks, coloured by site", Math.min(640, Math.max(90, tallest * (graph.folded_by ? 60 : 30))), {left: 2, top: 2, right: 2, bottom: 2});
    Object.assign(this, {graph, tallest, x: new Extent(0, columns.length), y: new Extent(0, 1)});
    // Each node goes near the mean height of its parents, which keeps most edges from crossing.
    for (const node of graph.nodes) node.parents = [];
    for (const [from, to] of graph.edges) graph.nodes[to].parents.push(graph.nodes[from]);
    for (const column of columns) {
      const pull = node => node.parents.reduce((sum, parent) => sum + (parent.y ?? 0.5), 0) / (node.parents.length || 1);
      column.sort((a, b) => pull(b) - pull(a)).forEach((node, i) => { node.y = 1 - (i + 0.5) / column.length; });
    }
    graph.sites.forEach((site, i) => {
      if (graph.nodes.some(node => node.tasks[i]) && this.legend.childNodes.length < 16) {
        this.legend.append(key(site.name, pen => { pen.fillStyle = colour(i); pen.fillRect(1, 1, 18, 10); }));
      }
    });
  }

  box(node) {
    const width = Math.min(190, 0.74 * (this.across(1) - this.across(0)));
    const height = Math.min(this.graph.folded_by ? 40 : 22, 0.8 * (this.down(0) - this.down(1)) / this.tallest);
    return {x: this.across(node.depth + 0.5) - width / 2, y: this.down(node.y) - height / 2, width, height};
  }

  paint(pen) {
    const nodes = this.graph.nodes;
    pen.strokeStyle = palette.hop;
    pen.globalAlpha = Math.max(0.15, Math.min(0.8, 60 / this.graph.edges.length));
    for (const [from, to] of this.graph.edges) {
      const a = this.box(nodes[from]), b = this.box(nodes[to]), [x1, y1, x2, y2] = [a.x + a.width, a.y + a.height / 2, b.x, b.y + b.height / 2];
      // An edge that skips columns along one line would hide behind the boxes between.
      const arch = Math.abs(nodes[to].depth - nodes[from].depth) > 1 && Math.abs(y1 - y2) < a.height ? 1.3 * a.height : 0;
      pen.beginPath();
      pen.moveTo(x1, y1);
      pen.bezierCurveTo(arch ? x1 + 10 : (x1 + x2) / 2, y1 - arch, arch ? x2 - 10 : (x1 + x2) / 2, y2 - arch, x2, y2);
      pen.stroke();
    }
    pen.globalAlpha = 1;
    pen.textAlign = "center";
    for (const node of nodes) this.paintNode(pen, node);
  }

  paintNode(pen, node) {
    const {x, y, width, height} = this.box(node), total = node.tasks.reduce((a, b) => a + b);
    const caption = this.graph.folded_by && height > 24 ? height * 0.55 : 0;
    pen.fillStyle = palette.band;
    pen.fillRect(x, y, width, height);
    let at = x;
    node.tasks.forEach((count, site) => {
      pen.fillStyle = colour(site);
      pen.fillRect(at, y + caption, width * count / total, height - caption);
      at += width * count / total;
    });
    pen.strokeStyle = node.critical && !caption ? palette.ink : palette.rule;
    pen.lineWidth = node.critical && !caption ? 2 : 1;
    pen.strokeRect(x, y, width, height);
    pen.fillStyle = caption ? palette.ink : inkOn(colour(node.tasks.findIndex(Boolean)));
    const count = total > 1 ? " ×" + total.toLocaleString("en") : "";
    if (height > 11) pen.fillText(fit(pen, node.label, width - 6 - pen.measureText(count).width) + count, x + width / 2, y + (caption || height) / 2 + 1, width);
  }

  describe(x, y) {
    const node = this.graph.nodes.find(node => {
      const box = this.box(node);
      return x >= box.x && x <= box.x + box.width && y >= box.y - 1 && y <= box.y + box.height + 1;
    });
    if (!node) return "";
    const sites = node.tasks.map((count, i) => count && `${this.graph.folded_by ? count.toLocaleString("en") + " " : ""}on ${this.graph.sites[i].name}`);
    return [node.label, ...sites.filter(Boolean).slice(0, 12), show(node.seconds, "seconds"), node.critical && "on the critical path"].filter(Boolean).join("\n");
  }
}
