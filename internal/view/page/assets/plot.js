// Series differ in shape and dashes too, so that none depends on its colour alone.
const dashes = [[], [7, 3], [2, 3], [9, 3, 2, 3]];
const shapes = [
  { corners: 16, turn: 0, reach: 1 },
  { corners: 4, turn: 1 / 8, reach: 1.35 },
  { corners: 3, turn: -1 / 4, reach: 1.35 },
  { corners: 4, turn: 0, reach: 1.35 },
  { corners: 3, turn: 1 / 4, reach: 1.35 },
];

function paintMark(pen, index, { x, y }, radius) {
  const { corners, turn, reach } = shapes[index % shapes.length];
  pen.beginPath();
  for (const corner of indexes(corners)) {
    const angle = 2 * Math.PI * (corner / corners + turn);
    pen.lineTo(x + radius * reach * Math.cos(angle), y + radius * reach * Math.sin(angle));
  }
  pen.fill();
}

// paintSeries draws a series through some places on the canvas.
function paintSeries(pen, { style, index }, places) {
  const isCrowded = places.length > 50;
  const ink = style === "guide" || style === "band" ? palette.hop : colour(index);
  pen.save();
  pen.fillStyle = ink;
  pen.strokeStyle = ink;
  pen.lineWidth = style === "guide" ? 1 : 2;
  pen.setLineDash(style === "guide" ? [4, 3] : dashes[index % dashes.length]);
  pen.beginPath();
  for (const { x, y } of style === "points" ? [] : places) {
    pen.lineTo(x, y);
  }
  if (style === "band") {
    pen.globalAlpha = 0.2;
    pen.fill();
  } else {
    pen.stroke();
  }
  pen.globalAlpha = isCrowded ? 0.55 : 0.95;
  for (const place of style === "points" || style === "marked" ? places : []) {
    paintMark(pen, index, place, isCrowded ? 2.5 : 4);
  }
  pen.restore();
}

// samplePlaces are those through which a legend draws a series.
function samplePlaces(style) {
  const along = (...xs) => xs.map((x) => ({ x, y: 6 }));
  switch (style) {
    case "band":
      return [1, 19, 19, 1].map((x, index) => ({ x, y: index < 2 ? 1 : 11 }));
    case "points":
      return along(10);
    case "marked":
      return along(-9, 10, 29);
    default:
      return along(0, 20);
  }
}

function extentOf(axis, values) {
  if (axis.names) {
    return new Extent(-0.5, axis.names.length - 0.5);
  }
  const least = values.reduce((a, b) => Math.min(a, b), axis.from_zero ? 0 : Infinity);
  const most = values.reduce((a, b) => Math.max(a, b), -Infinity);
  if (values.length === 0 || (least === 0 && most === 0)) {
    return new Extent(-0.15, 10);
  }
  const room = 0.06 * (most - least || Math.abs(most));
  return new Extent(least - (least === 0 ? room / 4 : room), most + room);
}

function overlap(a, b) {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

// A Plot has series over two axes. Its items are their points, each with its series.
class Plot extends Chart {
  // foot is the height of the horizontal axis.
  static foot = 42;

  constructor(plot) {
    const label = [plot.title, `${plot.y.label} against ${plot.x.label || "each"}`].filter(Boolean).join(": ");
    super(label, 300, { left: 82, top: 6, right: 8, bottom: Plot.foot });
    this.plot = plot;
    this.series = plot.series.map((series, index) => ({ ...series, index })).filter((series) => series.points?.length);
    const points = this.series.flatMap((series) => series.points.map((point) => ({ ...point, series })));
    const data = points.filter(({ series }) => series.style !== "band" && series.style !== "guide");
    this.items = data.sort((a, b) => a.x - b.x);
    this.x = extentOf(
      plot.x,
      points.map((point) => point.x),
    );
    this.y = extentOf(
      plot.y,
      points.map((point) => point.y),
    );
    if (plot.title) {
      this.figure.prepend(element("h3", {}, plot.title));
    }
    for (const series of this.series.filter(({ name }) => name)) {
      this.legend.append(legendKey(series.name, (pen) => paintSeries(pen, series, samplePlaces(series.style))));
    }
  }

  placeOf(point) {
    return { x: this.across(point.x), y: this.down(point.y) };
  }

  boxOf(point) {
    const { x, y } = this.placeOf(point);
    return { x: x - 4, y: y - 4, width: 8, height: 8 };
  }

  anchorOf(point) {
    return this.placeOf(point);
  }

  paint(pen) {
    this.paintAxes(pen);
    this.clip(pen);
    for (const series of this.series) {
      const places = series.points.map((point) => this.placeOf(point));
      paintSeries(pen, series, places);
    }
    this.paintTags(pen);
  }

  paintAxes(pen) {
    const { x, y } = this.plot;
    if (x.names) {
      this.paintNames(pen);
    } else {
      this.paintMarks(pen, ticks(this.x, this.area.width / 85, x.unit), [this.height - Plot.foot + 12]);
    }
    const { area } = this;
    pen.fillText(x.label, this.middle.x, area.y + area.height + 31);
    pen.textAlign = "right";
    for (const { value, label } of ticks(this.y, area.height / 45, y.unit)) {
      fillBox(pen, palette.rule, { ...area, y: Math.round(this.down(value)), height: 1 });
      pen.fillStyle = palette.soft;
      pen.fillText(label, area.x - 6, this.down(value), area.x - 24);
    }
    pen.save();
    pen.rotate(-Math.PI / 2);
    pen.textAlign = "center";
    pen.fillText(y.label, -this.middle.y, 8);
    pen.restore();
  }

  // paintNames turns the names of the horizontal axis upright if they do not fit side by side, and makes room for that.
  paintNames(pen) {
    const longest = 100;
    const all = this.plot.x.names.map((name, value) => ({ value, label: fit(pen, name, longest) }));
    const marks = all.filter(({ value }) => value >= this.x.from && value <= this.x.to);
    const widest = Math.max(...all.map(({ label }) => pen.measureText(label).width));
    const isUpright = widest > this.area.width / this.x.length - 4;
    this.margin.bottom = isUpright ? widest + 12 : Plot.foot;
    const base = this.height - this.margin.bottom;
    this.paintMarks(pen, marks, isUpright ? [] : [base + 12]);
    if (!isUpright) {
      return;
    }
    pen.save();
    pen.rotate(-Math.PI / 2);
    pen.textAlign = "right";
    for (const { value, label } of marks) {
      pen.fillText(label, -base - 6, this.across(value));
    }
    pen.restore();
  }

  // tags gives points that are too near to tell apart one tag, such as "4, 5".
  tags() {
    const tags = [];
    for (const point of this.items.filter((point) => point.tag && this.isInView(point))) {
      const { x, y } = this.placeOf(point);
      const near = tags.find((tag) => Math.hypot(tag.x - x, tag.y - y) < 9);
      if (near) {
        near.text += ", " + point.tag;
      } else {
        tags.push({ x, y, text: point.tag });
      }
    }
    return tags;
  }

  // paintTags puts each in the first place around its point where it covers nothing.
  paintTags(pen) {
    const tags = this.tags();
    const taken = tags.map(({ x, y }) => ({ x: x - 5, y: y - 5, width: 10, height: 10 }));
    const { area } = this;
    const isWithin = ({ x, y, width, height }) =>
      x >= area.x && x + width <= area.x + area.width && y >= area.y && y + height <= area.y + area.height;
    pen.textAlign = "left";
    pen.fillStyle = palette.ink;
    for (const { x, y, text } of tags) {
      const { width } = pen.measureText(text);
      const rises = [-16, 4, -30, 18, -44, 32, -58, 46];
      const places = rises.flatMap((rise) =>
        [x + 6, x - 6 - width].map((x) => ({ x, y: y + rise, width, height: 13 })),
      );
      const box = places.find((place) => isWithin(place) && !taken.some((other) => overlap(place, other))) ?? places[0];
      taken.push(box);
      pen.fillText(text, box.x, box.y + box.height / 2);
    }
  }

  itemAt(x, y) {
    return this.nearestTo({ x, y }, 24);
  }

  describe({ series, detail, x, y }) {
    const along = (axis, value) =>
      axis.names ? axis.names[Math.round(value)] : `${axis.label}: ${show(value, axis.unit, 4)}`;
    return [series.name, detail, along(this.plot.x, x), along(this.plot.y, y)];
  }
}
