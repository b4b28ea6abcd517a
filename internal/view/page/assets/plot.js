
// Series differ in shape and dashes too, so that none depends on its colour alone.
const dashes = [[], [7, 3], [2, 3], [9, 3, 2, 3]];

function mark(pen, index, x, y, radius) {
  const corners = [16, 4, 3, 4, 3][index % 5], turn = [0, 1 / 8, -1 / 4, 0, 1 / 4][index % 5];
  pen.beginPath();
  for (let i = 0; i < corners; i++) {
    const angle = 2 * Math.PI * (i / corners + turn), reach = radius * (corners < 16 ? 1.35 : 1);
    pen.lineTo(x + reach * Math.cos(angle), y + reach * Math.sin(angle));
  }
  pen.fill();
}

function extentOf(axis, values) {
  if (axis.names) return new Extent(-0.5, axis.names.length - 0.5);
  let least = values.reduce((a, b) => Math.min(a, b), axis.from_zero ? 0 : Infinity), most = values.reduce((a, b) => Math.max(a, b), -Infinity);
  if (!values.length || !least && !most) [least, most] = [0, 10];
  const room = 0.06 * (most - least || Math.abs(most) || 1);
  return new Extent(least - (least === 0 ? room / 4 : room), most + room);
}

class PlotView extends View {
  constructor(plot) {
    super([plot.title, plot.y.label + " against " + (plot.x.label || "each")].filter(Boolean).join(": "), 300, {left: 82, top: 6, right: 8, bottom: 42});
    const series = plot.series.map((s, index) => ({...s, index})).filter(s => s.points?.length), points = series.flatMap(s => s.points);
    Object.assign(this, {plot, series, x: extentOf(plot.x, points.map(p => p.x)), y: extentOf(plot.y, points.map(p => p.y))});
    if (plot.title) this.figure.prepend(element("h3", "", plot.title));
    for (const s of series.length > 1 ? series.filter(s => s.name).slice(0, 16) : []) {
      const sample = {band: [[1, 1], [19, 1], [19, 11], [1, 11]], points: [[10, 6]], marked: [[-9, 6], [10, 6], [29, 6]]}[s.style] || [[0, 6], [20, 6]];
      this.legend.append(key(s.name, pen => this.trace(pen, s, sample)));
    }
  }

  trace(pen, s, places) {
    pen.save();
    pen.fillStyle = pen.strokeStyle = s.style === "guide" || s.style === "band" ? palette.hop : colour(s.index);
    pen.lineWidth = s.style === "guide" ? 1 : 2;
    pen.setLineDash(s.style === "guide" ? [4, 3] : dashes[s.index % dashes.length]);
    pen.beginPath();
    if (s.style !== "points") for (const [x, y] of places) pen.lineTo(x, y);
    if (s.style === "band") {
      pen.globalAlpha = 0.2;
      pen.fill();
    } else {
      pen.stroke();
    }
    pen.globalAlpha = places.length > 50 ? 0.55 : 0.95;
    if (s.style === "points" || s.style === "marked") for (const [x, y] of places) mark(pen, s.index, x, y, places.length > 50 ? 2.5 : 4);
    pen.restore();
  }

  paint(pen) {
    const {left, top, width, height} = this.area, {x, y} = this.plot;
    const room = width / (this.x.to - this.x.from) - 4;
    this.rule(pen, x.names
      ? x.names.map((name, i) => [i, fit(pen, name, room)]).filter(([i]) => i >= this.x.from && i <= this.x.to)
      : ticks(this.x.from, this.x.to, width / 85, x.unit));
    pen.fillText(x.label, left + width / 2, top + height + 31);
    pen.textAlign = "right";
    for (const [value, label] of ticks(this.y.from, this.y.to, height / 45, y.unit)) {
      pen.fillStyle = palette.rule;
      pen.fillRect(left, Math.round(this.down(value)), width, 1);
      pen.fillStyle = palette.soft;
      pen.fillText(label, left - 6, this.down(value), left - 24);
    }
    pen.save();
    pen.rotate(-Math.PI / 2);
    pen.textAlign = "center";
    pen.fillText(y.label, -top - height / 2, 8);
    pen.restore();
    this.clip(pen);
    pen.textAlign = "left";
    for (const s of this.series) {
      this.trace(pen, s, s.points.map(p => [this.across(p.x), this.down(p.y)]));
      pen.fillStyle = palette.ink;
      for (const p of s.points) if (p.tag) pen.fillText(p.tag, this.across(p.x) + 7, this.down(p.y) - 8);
    }
  }

  describe(x, y) {
    let nearest = null, least = 24;
    for (const s of this.series.filter(s => s.style !== "band")) {
      for (const p of s.points) {
        const distance = Math.hypot(this.across(p.x) - x, this.down(p.y) - y);
        if (distance < least) [nearest, least] = [{s, p}, distance];
      }
    }
    if (!nearest) return "";
    const value = (axis, v) => axis.names ? axis.names[Math.round(v)] : `${axis.label}: ${show(v, axis.unit, 4)}`;
    return [nearest.s.name, nearest.p.detail, value(this.plot.x, nearest.p.x), value(this.plot.y, nearest.p.y)].filter(Boolean).join("\n");
  }
}
