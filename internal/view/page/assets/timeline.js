// timelines has the run's before the plan's.
const timelines = [];

// A Timeline has a row for each site: its tasks, and under them the files that reach it. It is never taller than the
// window, so that its axis stays in view. Its items have a kind, "tasks" or "hops", and an index into those bars.
class Timeline extends Chart {
  static axis = 22;

  constructor(title, timeline) {
    const rows = new Rows(timeline.sites, clamp(0.8 * innerHeight - 2 * Timeline.axis, 200, 760));
    const margin = { left: 110, top: Timeline.axis, right: 10, bottom: Timeline.axis };
    super(`${title}: a timeline for each site`, rows.height + 2 * Timeline.axis, margin);
    this.timeline = timeline;
    this.rows = rows;
    this.x = new Extent(0, timeline.span);
    this.items = timeline.tasks.item.map((_, index) => ({ kind: "tasks", index }));
    this.addLegend();
    timelines.push(this);
    selected.listen((choice, source) => this.follow(choice, source));
    sought.listen(() => this.drawSoon());
  }

  addLegend() {
    const { tasks, hops } = this.timeline;
    const onTask = (paint) => (pen, box) => {
      fillBox(pen, colour(0), box);
      paint?.(pen, box);
    };
    const isUnfinished = (state) => state && state !== "failed";
    const keys = [
      ["task, in its site's colour", true, onTask()],
      ["file arriving", hops.item.length > 0, (pen, box) => fillBox(pen, palette.hop, { ...box, y: 4, height: 5 })],
      ["cold start", tasks.cold.some(Boolean), onTask(paintCold)],
      ["in a queue", tasks.queued.some(Boolean), onTask(paintQueued)],
      ["critical path", tasks.critical.includes(true), onTask(paintCritical)],
      ["failed", tasks.state.includes("failed"), paintFailed],
      ["unfinished", tasks.state.some(isUnfinished), paintUnfinished],
    ];
    for (const [name, isUsed, paint] of keys) {
      if (isUsed) {
        this.legend.append(legendKey(name, paint));
      }
    }
    this.legend.append(element("i", {}, "Ctrl + scroll zooms; N goes to the next task"));
  }

  // follow marks the last attempt of the selected task, and zooms in on it unless it was picked here.
  follow(choice, source) {
    const index = choice?.listing === "tasks" ? this.timeline.tasks.item.lastIndexOf(choice.row) : -1;
    this.selection = this.items[index];
    if (this.selection) {
      this.step = index;
    }
    if (this.selection && source !== this) {
      this.zoomUntilLegible(this.selection);
    }
    this.drawSoon();
  }

  zoomUntilLegible(item) {
    const isLegible = ({ width, height }) => width >= 40 && height >= 12;
    const mostSteps = 12;
    this.reset();
    for (let step = 0; step < mostSteps && !isLegible(this.boxOf(item)); step++) {
      const { x, y } = this.anchorOf(item);
      this.zoom(2, x, y);
    }
    const { x, y, width } = this.boxOf(item);
    this.pan(x + width / 2 - this.middle.x, y - this.middle.y);
  }

  // visit scrolls the page to the timeline, and leaves the keyboard on what is selected.
  visit() {
    this.figure.scrollIntoView({ block: "start" });
    this.canvas.focus({ preventScroll: true });
  }

  choose(item) {
    if (item?.index !== undefined) {
      const listing = item.kind === "tasks" ? "tasks" : "files";
      selected.set({ listing, row: this.timeline[item.kind].item[item.index] }, this);
    }
  }

  // zoomDown has the rows grow faster than time does, so that a step or two brings out the names.
  zoomDown(_, pixels) {
    this.rows.stretchTo(this.x.factor ** 2, pixels);
  }

  panDown(pixels) {
    this.rows.scrollTo(this.rows.scroll + pixels);
  }

  // top is the height on the canvas of something that is so far down the rows.
  top(pixels) {
    return this.margin.top + pixels - this.rows.scroll;
  }

  boxOf({ kind, index }) {
    const bars = this.timeline[kind];
    const { top, lane } = this.rows.bySite[bars.site[index]][kind];
    const x = this.across(bars.start[index]);
    const width = this.across(bars.finish[index]) - x;
    return {
      x,
      y: this.top(top + bars.lane[index] * lane),
      width: Math.max(1, width > 4 ? width - 1 : width),
      height: Math.max(1, lane > 4 ? lane - 1.5 : lane),
    };
  }

  paint(pen) {
    this.margin.left = this.labelWidth(pen);
    const { area } = this;
    pen.save();
    pen.beginPath();
    pen.rect(0, area.y, this.width, area.height);
    pen.clip();
    for (const [index, row] of this.rows.all.entries()) {
      this.paintRow(pen, row, index);
    }
    // The name of a thin row reaches over those below it, so the names go on top of them all.
    for (const [index, row] of this.rows.all.entries()) {
      this.paintName(pen, row, index);
    }
    this.paintScrollBar(pen);
    pen.restore();
    const marks = ticks(this.x, area.width / (this.isZoomed ? 130 : 90), "seconds");
    this.paintMarks(pen, marks, [Timeline.axis / 2, this.height - Timeline.axis / 2]);
    this.clip(pen);
    pen.textAlign = "left";
    const critical = [...this.paintBars(pen, "hops"), ...this.paintBars(pen, "tasks")];
    for (const box of critical) {
      paintCritical(pen, box);
    }
  }

  labelWidth(pen) {
    const widest = Math.max(...this.rows.all.map((row) => pen.measureText(row.site.name).width));
    return clamp(widest + 18, 64, this.width / 3);
  }

  paintRow(pen, { site, top, height }, index) {
    const y = this.top(top);
    fillBox(pen, index % 2 ? palette.page : palette.band, { x: 0, y, width: this.width, height });
    fillBox(pen, colour(site.colour), { x: 0, y: y + height / 20, width: 4, height: height * 0.9 });
  }

  // paintName keeps a site's name in view for as long as any of its row is.
  paintName(pen, { site, top, height }, index) {
    const y = this.top(top);
    const from = Math.max(y, this.margin.top);
    const room = height - (from - y);
    // Rows that are too thin for a name each show every so many.
    const isNamed = index % Math.ceil(14 / height) === 0;
    if (isNamed && room >= Math.min(height, 12)) {
      pen.fillStyle = palette.ink;
      pen.fillText(fit(pen, site.name, this.margin.left - 14), 10, from + clamp(room / 2, 6, 12));
    }
    if (room > 36) {
      pen.fillStyle = palette.soft;
      pen.fillText(site.kind, 10, from + 27);
    }
  }

  paintScrollBar(pen) {
    const { total, height, scroll } = this.rows;
    if (total > height + 1) {
      const y = this.margin.top + (height * scroll) / total;
      fillBox(pen, palette.hop, { x: this.width - 5, y, width: 4, height: Math.max(8, (height * height) / total) });
    }
  }

  // paintBars returns the boxes of those on the critical path, whose outlines go on top.
  paintBars(pen, kind) {
    const bars = this.timeline[kind];
    const { area } = this;
    const critical = [];
    // These say how far each line of pixels has been drawn, so that tiny bars share a stroke.
    const filled = [];
    const outlined = [];
    const matches = [];
    for (let index = 0; index < bars.item.length && bars.start[index] <= this.x.to; index++) {
      if (bars.finish[index] < this.x.from) {
        continue;
      }
      const item = { kind, index };
      const box = this.boxOf(item);
      if (box.y + box.height < area.y || box.y > area.y + area.height) {
        continue;
      }
      const line = Math.max(0, Math.floor(box.y));
      const isHidden = (drawn) => box.width <= 1 && box.x < drawn[line];
      // An outline would hide the red of a failure.
      const isOutlined = bars.critical[index] && bars.state?.[index] !== "failed";
      if (isOutlined && !isHidden(outlined)) {
        critical.push(box);
        outlined[line] = box.x + box.width;
      }
      if (kind === "tasks" && (bars.state[index] || sought.value?.has(bars.item[index]))) {
        matches.push([index, box]);
      } else if (!isHidden(filled)) {
        filled[line] = box.x + box.width;
        pen.globalAlpha = sought.value ? 0.2 : 1;
        this.paintBar(pen, item, box);
      }
    }
    pen.globalAlpha = 1;
    // What has failed or is sought must not be lost among its neighbours.
    for (const [index, box] of matches) {
      this.paintBar(pen, { kind, index }, { ...box, width: Math.max(3, box.width), height: Math.max(3, box.height) });
    }
    return sought.value ? [] : critical;
  }

  paintBar(pen, { kind, index }, box) {
    if (kind === "hops") {
      fillBox(pen, palette.hop, box);
      return;
    }
    const { item, site, start, cold, queued, state } = this.timeline.tasks;
    const shade = this.timeline.sites[site[index]].colour;
    const lead = Math.min(box.width, this.across(start[index] + cold[index] + queued[index]) - box.x);
    const shown = this.withinCanvas(box);
    if (state[index] === "failed") {
      paintFailed(pen, shown);
    } else if (state[index]) {
      paintUnfinished(pen, shown);
    } else {
      fillBox(pen, colour(shade), shown);
    }
    if (lead > 2 && !state[index]) {
      const paintLead = cold[index] > 0 ? paintCold : paintQueued;
      paintLead(pen, this.withinCanvas({ ...box, width: lead }));
    }
    const left = Math.max(this.margin.left, box.x + (state[index] === "failed" ? box.height : lead)) + 4;
    const room = shown.x + shown.width - left - 3;
    if (box.height >= 12 && room > 25) {
      pen.fillStyle = state[index] ? palette.ink : inkOn(shade);
      pen.fillText(fit(pen, nameOf("tasks", item[index]), room), left, box.y + box.height / 2 + 1);
    }
  }

  // withinCanvas cuts a box that a deep zoom has made millions of pixels wide.
  withinCanvas(box) {
    const x = Math.max(box.x, -10);
    return { ...box, x, width: Math.max(0, Math.min(box.x + box.width, this.width + 10) - x) };
  }

  itemAt(x, y) {
    const { area } = this;
    if (y < area.y || y > area.y + area.height) {
      return undefined;
    }
    const row = this.rows.at(y - area.y);
    if (x < area.x) {
      return { row };
    }
    return this.barAt("tasks", x, y, 0) ?? this.barAt("hops", x, y, 0) ?? this.barAt("tasks", x, y, 2);
  }

  barAt(kind, x, y, slack) {
    const { start, finish } = this.timeline[kind];
    const [from, to] = [x - slack - 1, x + slack].map((at) => this.x.valueAt((at - this.area.x) / this.area.width));
    for (let index = 0; index < start.length && start[index] <= to; index++) {
      const box = finish[index] >= from && this.boxOf({ kind, index });
      if (box && y >= box.y - slack && y <= box.y + box.height + slack) {
        return kind === "tasks" ? this.items[index] : { kind, index };
      }
    }
    return undefined;
  }

  describe({ row, kind, index }) {
    if (row) {
      return [row.site.name, row.site.kind];
    }
    const bars = this.timeline[kind];
    const { sites } = this.timeline;
    const site = sites[bars.site[index]].name;
    const length = bars.finish[index] - bars.start[index];
    // Both ends have the digits that it takes to tell them apart.
    const ends = [bars.start[index], bars.finish[index]];
    const [from, to] = ends.map(writerFor(ends, "seconds", true));
    const when = `${show(length, "seconds")}, from ${from} to ${to}`;
    const critical = bars.critical[index] && "on the critical path";
    if (kind === "hops") {
      const route = `${show(bars.bytes[index], "bytes")} from ${sites[bars.from[index]].name} to ${site}`;
      return [nameOf("files", bars.item[index]), route, when, critical];
    }
    const task = bars.item[index];
    const holds = factOf("tasks", task, "holds");
    return [
      nameOf("tasks", task),
      `${factOf("tasks", task, "kind")} on ${site}${holds && ", with " + holds}`,
      when,
      bars.cold[index] && `cold start: ${show(bars.cold[index], "seconds")}`,
      bars.queued[index] && `in the queue: ${show(bars.queued[index], "seconds")}`,
      bars.state[index],
      critical,
    ];
  }
}

function paintCold(pen, { x, y, width, height }) {
  pen.fillStyle = palette.page;
  for (let at = x + 1; at < x + width; at += 3) {
    pen.fillRect(at, y, 1.5, height);
  }
}

// paintQueued leaves only a thin line of a bar.
function paintQueued(pen, box) {
  const height = box.height * 0.4;
  fillBox(pen, palette.page, { ...box, height });
  fillBox(pen, palette.page, { ...box, y: box.y + box.height - height, height });
}

// paintCritical only underlines a bar so narrow that an outline would leave none of its colour.
function paintCritical(pen, box) {
  const thickness = clamp(box.height / 5, 1, 2);
  if (box.width > 3 * thickness) {
    strokeBox(pen, palette.ink, thickness, box);
  } else {
    fillBox(pen, palette.ink, { ...box, y: box.y + box.height - thickness, height: thickness });
  }
}
