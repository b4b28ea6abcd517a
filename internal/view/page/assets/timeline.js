
// A TimelineView has a row for each site: its tasks, and under them the files that reach it.
class TimelineView extends View {
  constructor(title, timeline, span) {
    const rows = [];
    let top = 4;
    const used = timeline.sites.filter(site => site.lanes + site.hop_lanes > 0).length;
    timeline.sites.forEach((site, index) => {
      if (site.lanes + site.hop_lanes === 0) return;
      const tasks = Math.min(site.lanes * 20, Math.max(20, Math.min(180, 1200 / used))), hops = Math.min(site.hop_lanes * 6, 24);
      const height = Math.min(Math.max(tasks + hops, 28) + 10, 16000 / used); // a canvas can be only so tall
      const shrink = Math.min(1, height / (tasks + hops + 10));
      rows[index] = {site, index, top, height, tasks: [], hops: [], strips: {
        tasks: {top: top + 4 * shrink, lane: shrink * tasks / site.lanes}, hops: {top: top + (6 + tasks) * shrink, lane: shrink * hops / site.hop_lanes}}};
      top += height;
    });
    super(title + ": a timeline for each site", Math.ceil(top) + 26, {left: 110, top: 4, right: 10, bottom: 26});
    for (const task of timeline.tasks) rows[task.site].tasks.push(task);
    for (const hop of timeline.hops) rows[hop.site].hops.push(hop);
    Object.assign(this, {timeline, rows, x: new Extent(0, Math.max(span || 0, timeline.time))});

    const sample = paint => pen => { pen.fillStyle = colour(0); pen.fillRect(1, 1, 18, 10); paint?.(pen); };
    this.legend.append(key("task, in its site's colour", sample()));
    if (timeline.hops.length) this.legend.append(key("file arriving", pen => { pen.fillStyle = palette.hop; pen.fillRect(1, 4, 18, 5); }));
    if (timeline.tasks.some(task => task.cold)) this.legend.append(key("cold start", sample(pen => this.hatch(pen, 1, 1, 18, 10))));
    if (timeline.tasks.some(task => task.critical)) this.legend.append(key("critical path", sample(pen => this.outline(pen, 1, 1, 18, 10))));
    if (timeline.tasks.some(task => task.state)) this.legend.append(key("failed or unfinished", sample(pen => this.hollow(pen, 1, 1, 18, 10))));
  }

  hatch(pen, x, y, width, height) {
    pen.fillStyle = palette.page;
    for (let at = Math.max(x, -3) + 1; at < Math.min(x + width, 4000); at += 3) pen.fillRect(at, y, 1.5, height);
  }

  outline(pen, x, y, width, height) {
    pen.strokeStyle = palette.ink;
    pen.lineWidth = Math.min(2, Math.max(1, height / 5));
    pen.strokeRect(x + 0.5, y + 0.5, Math.max(0.5, width - 1), Math.max(0.5, height - 1));
  }

  hollow(pen, x, y, width, height) {
    pen.fillStyle = palette.page;
    pen.fillRect(x + 1.5, y + 1.5, Math.max(0, width - 3), Math.max(0, height - 3));
  }

  paint(pen) {
    let shaded = true;
    this.rows.forEach(row => {
      pen.fillStyle = (shaded = !shaded) ? palette.page : palette.band;
      pen.fillRect(0, row.top, this.width, row.height);
      pen.fillStyle = colour(row.index);
      pen.fillRect(0, row.top + 1, 4, row.height - 2);
      pen.fillStyle = palette.ink;
      pen.fillText(fit(pen, row.site.name, 94), 10, row.top + Math.min(12, row.height / 2));
      pen.fillStyle = palette.soft;
      if (row.height > 32) pen.fillText(row.site.kind, 10, row.top + 27);
    });
    this.rule(pen, ticks(this.x.from, this.x.to, this.area.width / 110, "seconds"));
    this.clip(pen);
    pen.textAlign = "left";
    const critical = [];
    this.rows.forEach(row => {
      this.bars(pen, row.hops, row.strips.hops, palette.hop, critical);
      this.bars(pen, row.tasks, row.strips.tasks, colour(row.index), critical);
    });
    for (const box of critical) this.outline(pen, ...box);
  }

  bars(pen, bars, strip, fill, critical) {
    const height = Math.max(1, strip.lane - (strip.lane > 4 ? 1.5 : 0));
    // reached holds how far each line of pixels has been filled, so that tiny bars share a stroke.
    const reached = [], outlined = [];
    for (const bar of bars) {
      if (bar.start > this.x.to) break;
      if (bar.finish < this.x.from) continue;
      const offset = (bar.lane || 0) * strip.lane, line = Math.floor(offset), y = strip.top + offset;
      const from = this.across(bar.start), x = Math.max(-10, from), end = Math.min(this.width + 10, this.across(bar.finish));
      const width = Math.max(1, end - x - (end - x > 4 ? 1 : 0));
      if (bar.critical && !(end < outlined[line])) { critical.push([x, y, width, height]); outlined[line] = x + width; }
      if (end < reached[line] && width <= 1) continue;
      reached[line] = Math.max(reached[line] || 0, x + width);
      pen.fillStyle = fill;
      pen.fillRect(x, y, width, height);
      if (bar.cold && width > 3) this.hatch(pen, from, y, this.across(bar.start + bar.cold) - from, height);
      if (bar.state) this.hollow(pen, x, y, width, height);
      const left = Math.max(this.margin.left, bar.cold ? this.across(bar.start + bar.cold) : x) + 4;
      if (bar.id !== undefined && height > 12 && x + width - left > 28) {
        pen.fillStyle = bar.state ? palette.ink : inkOn(fill);
        pen.fillText(fit(pen, bar.id, x + width - left - 3), left, y + height / 2 + 1);
      }
    }
  }

  describe(x, y) {
    const row = this.rows.find(row => row && y >= row.top && y < row.top + row.height);
    if (!row || x < this.margin.left) return row ? `${row.site.name}\n${row.tasks.length.toLocaleString("en")} tasks` : "";
    const time = this.x.value((x - this.margin.left) / this.area.width), near = 2 * (this.x.to - this.x.from) / this.area.width;
    const under = (bars, strip) => {
      const inLane = bar => Math.abs(strip.top + ((bar.lane || 0) + 0.5) * strip.lane - y) <= Math.max(1, strip.lane / 2);
      const within = slack => bars.find(bar => bar.start - slack <= time && time <= bar.finish + slack && inLane(bar));
      return within(0) || within(near);
    };
    const task = under(row.tasks, row.strips.tasks), bar = task || under(row.hops, row.strips.hops);
    if (!bar) return "";
    const lines = task
      ? [task.id, `${task.kind} on ${row.site.name}, ${digits(task.cores)} ${task.cores === 1 ? "core" : "cores"}`]
      : [bar.file, `${show(bar.bytes, "bytes")} from ${this.timeline.sites[bar.from].name} to ${row.site.name}`];
    lines.push(`${show(bar.finish - bar.start, "seconds")}, from ${show(bar.start, "seconds", 4)} to ${show(bar.finish, "seconds", 4)}`);
    return [...lines, bar.cold && `cold start: ${show(bar.cold, "seconds")}`, bar.state, bar.critical && "on the critical path"].filter(Boolean).join("\n");
  }
}
