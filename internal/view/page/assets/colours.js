const palette = {};

// repaints are called when the colours change.
const repaints = [];

function repaintAll() {
  const style = getComputedStyle(document.documentElement);
  const read = (name) => style.getPropertyValue("--" + name).trim();
  for (const name of ["page", "ink", "soft", "rule", "band", "hop", "bad"]) {
    palette[name] = read(name);
  }
  palette.series = indexes(8).map((index) => read("c" + index));
  for (const repaint of repaints) {
    repaint();
  }
}

// colour never repeats. Past the palette, each hue is a golden angle from the last, and pale and deep ones take turns.
function colour(index) {
  if (index < 0) {
    return palette.hop;
  }
  const goldenAngle = 137.508;
  const lightness = isDeep(index) ? 0.43 : 0.87;
  return palette.series[index] ?? `oklch(${lightness} 0.11 ${(index * goldenAngle) % 360})`;
}

function isDeep(index) {
  return index < palette.series.length ? index === 0 || index === 7 : index % 2 === 0;
}

// inkOn is black or white, whichever reads better on a colour.
function inkOn(index) {
  return isDeep(index) ? "#fff" : "#000";
}

// penOf clears a canvas, and gives a context that draws on it in the page's pixels.
function penOf(canvas, width, height) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

function fillBox(pen, style, { x, y, width, height }) {
  pen.fillStyle = style;
  pen.fillRect(x, y, width, height);
}

function strokeBox(pen, style, thickness, { x, y, width, height }) {
  pen.strokeStyle = style;
  pen.lineWidth = thickness;
  pen.strokeRect(x + 0.5, y + 0.5, Math.max(0.5, width - 1), Math.max(0.5, height - 1));
}

// These two mark work that has not succeeded, by shape as well as by colour.
function paintFailed(pen, box) {
  fillBox(pen, palette.page, box);
  strokeBox(pen, palette.bad, 2, box);
  const side = Math.min(box.height, box.width, 22);
  const inset = side / 4;
  pen.beginPath();
  pen.moveTo(box.x + inset, box.y + inset);
  pen.lineTo(box.x + side - inset, box.y + side - inset);
  pen.moveTo(box.x + side - inset, box.y + inset);
  pen.lineTo(box.x + inset, box.y + side - inset);
  pen.stroke();
}

function paintUnfinished(pen, box) {
  fillBox(pen, palette.page, box);
  pen.setLineDash([3, 2]);
  strokeBox(pen, palette.soft, 1, box);
  pen.setLineDash([]);
}

// legendKey is an entry of a legend. paint is given a pen, and the box to draw a sample in.
function legendKey(name, paint) {
  const sample = element("canvas");
  repaints.push(() => paint(penOf(sample, 20, 12), { x: 1, y: 1, width: 18, height: 10 }));
  return element("span", {}, sample, name);
}
