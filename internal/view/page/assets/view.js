
const palette = {};

function readPalette() {
  const style = getComputedStyle(document.documentElement);
  for (const name of ["page", "ink", "soft", "rule", "band", "hop"]) palette[name] = style.getPropertyValue("--" + name);
  palette.series = Array.from({length: 8}, (_, i) => style.getPropertyValue("--c" + i).trim());
}

function colour(index) { return palette.series[index % palette.series.length]; }

// inkOn is black or white, whichever reads better on a colour.
function inkOn(hex) {
  const [r, g, b] = [1, 3, 5].map(i => parseInt(hex.slice(i, i + 2), 16));
  return 0.3 * r + 0.59 * g + 0.11 * b > 110 ? "#000" : "#fff";
}

const tip = element("div");
tip.id = "tip";
tip.hidden = true;
tip.setAttribute("role", "tooltip");

function tell(text, event) {
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)) + "px";
  tip.style.top = (event.clientY + tip.offsetHeight + 30 > innerHeight ? event.clientY - tip.offsetHeight - 10 : event.clientY + 16) + "px";
}

// redraws are called when the colours change.
const redraws = [];

function penOf(canvas, width, height) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

// key is an entry of a legend, whose sample draw paints.
function key(name, draw) {
  const sample = element("canvas");
  redraws.push(() => draw(penOf(sample, 20, 12)));
  return element("span", "", sample, name);
}

// An Extent is the part of an axis that is in view.
class Extent {
  constructor(from, to) {
    this.least = this.from = from;
    this.most = this.to = to > from ? to : from + 1;
  }

  place(from, length) {
    const whole = this.most - this.least;
    length = Math.min(whole, Math.max(length, whole * 1e-7));
    this.from = Math.max(this.least, Math.min(from, this.most - length));
    this.to = this.from + length;
  }

  // zoom keeps what is at a share of the way across where it is.
  zoom(factor, share) {
    const length = this.to - this.from;
    this.place(this.from + share * length * (1 - 1 / factor), length / factor);
  }

  pan(share) { this.place(this.from + share * (this.to - this.from), this.to - this.from); }
  share(value) { return (value - this.from) / (this.to - this.from); }
  value(share) { return this.from + share * (this.to - this.from); }
  get factor() { return (this.most - this.least) / (this.to - this.from); }
}

// A View is a canvas that can be hovered, zoomed and dragged. A subclass sets x and perhaps y, and
// has paint(pen) and describe(x, y).
class View {
  constructor(label, height, margin) {
    Object.assign(this, {height, margin, canvas: element("canvas", "view"), legend: element("div", "legend")});
    const button = (text, title, act) => Object.assign(element("button", "", text), {title, onclick: act});
    const zoom = element("div", "zoom", button("+", "Zoom in", () => this.zoom(2)), button("−", "Zoom out", () => this.zoom(0.5)),
      button("Reset", "Show all", () => this.zoom(1e-9)));
    this.figure = element("figure", "", element("div", "bar", this.legend, zoom), this.canvas);
    Object.assign(this.canvas, {tabIndex: 0, role: "img", ariaLabel: label});
    this.canvas.style.height = height + "px";
    this.listen();
    redraws.push(() => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  listen() {
    const canvas = this.canvas;
    let last = null;
    canvas.addEventListener("wheel", event => {
      const before = this.x.factor;
      this.zoom(Math.exp(-Math.max(-300, Math.min(300, event.deltaY * (event.deltaMode ? 30 : 1))) / 300), event.offsetX, event.offsetY);
      if (Math.abs(this.x.factor - before) > 1e-9) event.preventDefault(); // with all in view, the page scrolls
    }, {passive: false});
    canvas.onpointerdown = event => { last = event; canvas.setPointerCapture(event.pointerId); };
    canvas.onpointerup = canvas.onpointercancel = () => { last = null; };
    canvas.onpointerleave = () => tell("");
    canvas.ondblclick = () => this.zoom(1e-9);
    canvas.onpointermove = event => {
      if (!last) return tell(this.describe(event.offsetX, event.offsetY), event);
      this.pan((last.clientX - event.clientX) / this.area.width, (event.clientY - last.clientY) / this.area.height);
      last = event;
    };
    canvas.onkeydown = event => {
      const act = {"+": () => this.zoom(2), "-": () => this.zoom(0.5), ArrowLeft: () => this.pan(-0.2, 0), ArrowRight: () => this.pan(0.2, 0)}[event.key];
      if (act && !event.ctrlKey && !event.metaKey) { act(); event.preventDefault(); }
    };
  }

  get area() {
    const {left, top, right, bottom} = this.margin;
    return {left, top, width: Math.max(1, this.width - left - right), height: this.height - top - bottom};
  }

  across(value) { return this.margin.left + this.x.share(value) * (this.width - this.margin.left - this.margin.right); }
  down(value) { return this.margin.top + (1 - this.y.share(value)) * (this.height - this.margin.top - this.margin.bottom); }

  zoom(factor, x, y) {
    const area = this.area;
    this.x.zoom(factor, x === undefined ? 0.5 : (x - area.left) / area.width);
    this.y?.zoom(factor, y === undefined ? 0.5 : 1 - (y - area.top) / area.height);
    this.changed();
  }

  pan(across, up) {
    this.x.pan(across);
    this.y?.pan(up);
    this.changed();
  }

  changed() {
    tell("");
    this.canvas.dataset.zoom = digits(this.x.factor);
    this.due ||= requestAnimationFrame(() => { this.due = 0; this.draw(); });
  }

  draw() {
    this.width = this.canvas.clientWidth;
    if (this.width > 0) this.paint(penOf(this.canvas, this.width, this.height));
  }

  clip(pen) {
    const {left, top, width, height} = this.area;
    pen.beginPath();
    pen.rect(left, top, width, height);
    pen.clip();
  }

  // rule draws a line at each mark of the horizontal axis, with its label below.
  rule(pen, marks) {
    const {top, height} = this.area;
    pen.textAlign = "center";
    for (const [value, label] of marks) {
      const x = Math.round(this.across(value));
      pen.fillStyle = palette.rule;
      pen.fillRect(x, top, 1, height);
      pen.fillStyle = palette.soft;
      pen.fillText(label, Math.min(x, this.width - pen.measureText(label).width / 2), top + height + 12);
    }
  }
}
