// A Graph has a column for each depth, and splits each box by its tasks' sites. Its items are the nodes.
class Graph extends Chart {
  constructor(graph) {
    const nodes = graph.nodes.map((node, index) => ({
      failed: 0,
      unfinished: 0,
      ...node,
      row: graph.items?.[index],
      parents: [],
    }));
    const columns = [...Map.groupBy(nodes, (node) => node.depth)].sort(([a], [b]) => a - b).map(([, column]) => column);
    const tallest = Math.max(...columns.map((column) => column.length));
    const height = clamp(tallest * (graph.folded_by ? 60 : 30), 90, 640);
    super("The graph of tasks, coloured by site", height, { left: 2, top: 2, right: 2, bottom: 2 });
    this.isFolded = Boolean(graph.folded_by);
    this.edges = graph.edges.map(([from, to]) => [nodes[from], nodes[to]]);
    this.tallest = tallest;
    this.x = new Extent(0, columns.length);
    this.y = new Extent(0, 1);
    this.arrange(columns);
    this.items = columns.flat();
    this.addLegend();
  }

  // arrange puts each node near the mean height of its parents, which keeps most edges from crossing.
  arrange(columns) {
    for (const [parent, child] of this.edges) {
      child.parents.push(parent);
    }
    const pull = (node) => sum(node.parents.map((parent) => parent.y ?? 0.5)) / (node.parents.length || 1);
    for (const column of columns) {
      column.sort((a, b) => pull(b) - pull(a));
      column.forEach((node, index) => {
        node.y = 1 - (index + 0.5) / column.length;
      });
    }
  }

  addLegend() {
    page.work.groups.forEach((name, index) => {
      if (this.items.some((node) => node.tasks[index])) {
        this.legend.append(legendKey(name, (pen, box) => fillBox(pen, colour(index), box)));
      }
    });
    if (this.items.some((node) => node.failed)) {
      this.legend.append(legendKey("failed", paintFailed));
    }
    if (this.items.some((node) => node.unfinished)) {
      this.legend.append(legendKey("not run, or unfinished", paintUnfinished));
    }
  }

  choose(node) {
    if (node?.row !== undefined) {
      selected.set({ listing: "tasks", row: node.row }, this);
    }
  }

  boxOf(node) {
    const width = Math.min(190 * this.x.factor, 0.74 * (this.across(1) - this.across(0)));
    const height = Math.min(this.isFolded ? 40 : 22, (0.8 * (this.down(0) - this.down(1))) / this.tallest);
    return { x: this.across(node.depth + 0.5) - width / 2, y: this.down(node.y) - height / 2, width, height };
  }

  paint(pen) {
    pen.strokeStyle = palette.hop;
    pen.globalAlpha = clamp(60 / this.edges.length, 0.15, 0.8);
    for (const [parent, child] of this.edges) {
      this.paintEdge(pen, parent, child);
    }
    pen.globalAlpha = 1;
    pen.textAlign = "center";
    for (const node of this.items) {
      this.paintNode(pen, node);
    }
  }

  paintEdge(pen, parent, child) {
    const from = this.boxOf(parent);
    const to = this.boxOf(child);
    const [x1, y1] = [from.x + from.width, from.y + from.height / 2];
    const [x2, y2] = [to.x, to.y + to.height / 2];
    pen.beginPath();
    pen.moveTo(x1, y1);
    // An edge that skips columns along one line would hide behind the boxes between.
    if (Math.abs(child.depth - parent.depth) > 1 && Math.abs(y1 - y2) < from.height) {
      const arch = 1.3 * from.height;
      pen.bezierCurveTo(x1 + 10, y1 - arch, x2 - 10, y2 - arch, x2, y2);
    } else {
      pen.bezierCurveTo((x1 + x2) / 2, y1, (x1 + x2) / 2, y2, x2, y2);
    }
    pen.stroke();
  }

  paintNode(pen, node) {
    const box = this.boxOf(node);
    const total = sum(node.tasks) + node.failed + node.unfinished;
    const caption = this.isFolded && box.height > 24 ? box.height * 0.55 : 0;
    fillBox(pen, palette.band, box);
    this.paintShares(pen, node, total, { ...box, y: box.y + caption, height: box.height - caption });
    if (node.failed) {
      strokeBox(pen, palette.bad, 2, box);
    } else if (node.critical && !caption && !node.unfinished) {
      strokeBox(pen, palette.ink, 2, box);
    } else if (caption) {
      strokeBox(pen, palette.rule, 1, box);
    }
    if (box.height <= 11) {
      return;
    }
    const isOnColour = !caption && !node.failed && !node.unfinished;
    const count = total > 1 ? " ×" + total.toLocaleString("en") : "";
    const cross = node.failed && !caption ? box.height : 0;
    const room = box.width - cross - 4;
    const beside = fit(pen, node.label, room - pen.measureText(count).width);
    const label = beside ? beside + count : fit(pen, node.label, room) || count;
    pen.fillStyle = isOnColour ? inkOn(node.tasks.findIndex(Boolean)) : palette.ink;
    pen.fillText(label, box.x + (box.width + cross) / 2, box.y + (caption || box.height) / 2 + 1, box.width);
  }

  paintShares(pen, node, total, box) {
    const shares = [
      ...node.tasks.map((count, index) => [count, (pen, share) => fillBox(pen, colour(index), share)]),
      [node.failed, paintFailed],
      [node.unfinished, paintUnfinished],
    ];
    let { x } = box;
    for (const [count, paint] of shares.filter(([count]) => count > 0)) {
      const width = (box.width * count) / total;
      paint(pen, { ...box, x, width });
      x += width;
    }
  }

  itemAt(x, y) {
    return this.items.find((node) => {
      const box = this.boxOf(node);
      return x >= box.x && x <= box.x + box.width && y >= box.y - 1 && y <= box.y + box.height + 1;
    });
  }

  describe(node) {
    const share = (count, text) => count > 0 && (this.isFolded ? `${count.toLocaleString("en")} ${text}` : text);
    const sites = node.tasks.map((count, index) => share(count, `on ${page.work.groups[index]}`));
    return [
      node.label,
      sites.filter(Boolean).join(", "),
      share(node.failed, "failed"),
      share(node.unfinished, "not run, or unfinished"),
      node.seconds > 0 && show(node.seconds, "seconds"),
      node.critical && "on the critical path",
    ];
  }
}
