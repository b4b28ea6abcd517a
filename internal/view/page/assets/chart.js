const tip = element("div", { id: "tip", hidden: true, role: "status" });

// tell shows some lines near a place in the window, or hides the tip if there are none.
function tell(lines = [], x = 0, y = 0) {
  const text = lines.filter(Boolean).join("\n");
  tip.hidden = !text;
  tip.textContent = text;
  const fitsBelow = y + tip.offsetHeight + 30 <= innerHeight;
  tip.style.left = clamp(x + 14, 0, innerWidth - tip.offsetWidth - 20) + "px";
  tip.style.top = (fitsBelow ? y + 16 : y - tip.offsetHeight - 10) + "px";
}

const chartHelp =
  "Point at a chart for detail. Hold Ctrl and scroll, or pinch, to zoom; drag to move; double-click to see all again. " +
  "With the keyboard: N and P go to the next and the previous item, Enter selects it, + and − zoom, " +
  "the arrows move, and 0 shows all.";

// A Chart is a canvas that can be pointed at, zoomed and moved, also with the keyboard. A subclass sets the extents
// x and y, and has:
//
//   items            what the keyboard steps through
//   paint(pen)       draws it all
//   boxOf(item)      where an item is drawn
//   itemAt(x, y)     what is at a place, if anything
//   describe(item)   lines about an item
class Chart {
  // current is the item that the keyboard is on, and step its place among the items.
  current = undefined;
  step = -1;

  constructor(label, height, margin) {
    this.height = height;
    this.margin = margin;
    this.legend = element("div", { className: "legend" });
    this.canvas = element("canvas", { className: "view", tabIndex: 0, role: "application", ariaLabel: label });
    this.canvas.setAttribute("aria-describedby", "chart-help");
    this.canvas.style.height = height + "px";
    const tools = element(
      "div",
      { className: "tools" },
      button("+", () => this.zoomOnItem(2), { title: "Zoom in" }),
      button("−", () => this.zoomOnItem(0.5), { title: "Zoom out" }),
      button("Reset", () => this.reset(), { title: "Show all" }),
    );
    const bar = element("div", { className: "bar" }, this.legend, tools);
    this.figure = element("figure", {}, bar, this.canvas);
    this.listenToPointer();
    this.listenToKeys();
    repaints.push(() => this.drawSoon());
    new ResizeObserver(() => this.width === this.canvas.clientWidth || this.drawSoon()).observe(this.canvas);
  }

  listenToPointer() {
    const { canvas } = this;
    let pressed = null;
    let last = null;
    canvas.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    canvas.onpointerdown = (event) => {
      pressed = event;
      last = event;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (last) {
        this.pan(last.clientX - event.clientX, last.clientY - event.clientY);
        last = event;
      } else {
        this.pointAt(event);
      }
    };
    canvas.onpointerup = (event) => {
      const isClick = last && Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) < 4;
      last = null;
      if (isClick) {
        this.pointAt(event);
        this.choose(this.itemAt(event.offsetX, event.offsetY));
      }
    };
    canvas.onpointercancel = () => {
      last = null;
    };
    canvas.onpointerleave = () => tell();
    canvas.ondblclick = () => this.reset();
  }

  // onWheel leaves the plain wheel to scroll the page. A pinch on a touchpad comes as the wheel with Ctrl.
  onWheel(event) {
    if (!event.ctrlKey && !event.metaKey) {
      tell();
      return;
    }
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    this.zoom(Math.exp(-clamp(pixels, -300, 300) / 300), event.offsetX, event.offsetY);
  }

  pointAt(event) {
    const item = this.itemAt(event.offsetX, event.offsetY);
    tell(item && this.describe(item), event.clientX, event.clientY);
  }

  listenToKeys() {
    const panBy = (across, down) => () => this.pan((across * this.area.width) / 5, (down * this.area.height) / 5);
    const actions = new Map([
      ["+", () => this.zoomOnItem(2)],
      ["=", () => this.zoomOnItem(2)],
      ["-", () => this.zoomOnItem(0.5)],
      ["0", () => this.reset()],
      ["n", () => this.stepBy(1)],
      ["p", () => this.stepBy(-1)],
      ["enter", () => this.choose(this.current)],
      ["arrowleft", panBy(-1, 0)],
      ["arrowright", panBy(1, 0)],
      ["arrowup", panBy(0, -1)],
      ["arrowdown", panBy(0, 1)],
    ]);
    this.canvas.onkeydown = (event) => {
      const action = actions.get(event.key.toLowerCase());
      const scrollsPage = (event.key === "ArrowUp" || event.key === "ArrowDown") && !this.isZoomed;
      if (action && !scrollsPage && !event.ctrlKey && !event.metaKey && !event.altKey) {
        event.preventDefault();
        action();
      }
    };
    this.canvas.onblur = () => {
      this.current = undefined;
      this.changed();
    };
  }

  // choose is for a subclass whose items can be selected.
  choose() {}

  stepBy(steps) {
    const { items } = this;
    if (items.length === 0) {
      return;
    }
    this.step = this.step < 0 && steps < 0 ? items.length - 1 : (this.step + steps + items.length) % items.length;
    this.current = items[this.step];
    this.bringIntoView(this.current);
    this.changed();
    const { x, y } = this.anchorOf(this.current);
    const corner = this.canvas.getBoundingClientRect();
    tell(this.describe(this.current), corner.left + x, corner.top + y);
  }

  get isZoomed() {
    return this.x.factor > 1.000001;
  }

  get area() {
    const { left, top, right, bottom } = this.margin;
    return { x: left, y: top, width: Math.max(1, this.width - left - right), height: this.height - top - bottom };
  }

  get middle() {
    const { x, y, width, height } = this.area;
    return { x: x + width / 2, y: y + height / 2 };
  }

  // across and down turn values into pixels. y rises upwards.
  across(value) {
    return this.margin.left + this.x.shareOf(value) * (this.width - this.margin.left - this.margin.right);
  }

  down(value) {
    return this.margin.top + (1 - this.y.shareOf(value)) * (this.height - this.margin.top - this.margin.bottom);
  }

  // anchorOf is the point of an item that is nearest to the middle of the view.
  anchorOf(item) {
    const { x, y, width, height } = this.boxOf(item);
    return { x: clamp(this.middle.x, x, x + width), y: y + height / 2 };
  }

  isInView(item) {
    const { x, y } = this.anchorOf(item);
    const { area } = this;
    return x >= area.x && x <= area.x + area.width && y >= area.y && y <= area.y + area.height;
  }

  bringIntoView(item) {
    if (!this.isInView(item)) {
      const { x, y } = this.anchorOf(item);
      this.pan(x - this.middle.x, y - this.middle.y);
    }
  }

  // nearestTo finds the item nearest to a place, if any is within so many pixels.
  nearestTo(place, reach = Infinity) {
    let nearest;
    let least = reach;
    for (const item of this.items) {
      const { x, y } = this.anchorOf(item);
      const distance = Math.hypot(x - place.x, y - place.y);
      if (distance < least) {
        nearest = item;
        least = distance;
      }
    }
    return nearest;
  }

  // zoomOnItem does not zoom on the middle, where there may be nothing.
  zoomOnItem(factor) {
    const item = this.current ?? this.selection ?? this.nearestTo(this.middle);
    if (item) {
      this.bringIntoView(item);
    }
    const { x, y } = item ? this.anchorOf(item) : this.middle;
    this.zoom(factor, x, y);
  }

  zoom(factor, x, y) {
    const { area } = this;
    this.x.zoom(factor, clamp((x - area.x) / area.width, 0, 1));
    this.zoomDown(factor, clamp(y - area.y, 0, area.height));
    this.changed();
  }

  zoomDown(factor, pixels) {
    this.y.zoom(factor, 1 - pixels / this.area.height);
  }

  // pan moves the view by so many pixels.
  pan(across, down) {
    this.x.pan(across / this.area.width);
    this.panDown(down);
    this.changed();
  }

  panDown(pixels) {
    this.y.pan(-pixels / this.area.height);
  }

  reset() {
    this.zoom(1e-9, 0, 0);
  }

  changed() {
    tell();
    this.canvas.dataset.zoom = this.x.factor.toPrecision(3);
    this.canvas.classList.toggle("zoomed", this.isZoomed);
    this.drawSoon();
  }

  drawSoon() {
    this.frameRequest ||= requestAnimationFrame(() => {
      this.frameRequest = 0;
      this.draw();
    });
  }

  draw() {
    this.width = this.canvas.clientWidth;
    if (this.width === 0) {
      return;
    }
    const pen = penOf(this.canvas, this.width, this.height);
    this.paint(pen);
    for (const item of [this.current, this.selection].filter(Boolean)) {
      this.paintRing(pen, this.boxOf(item));
    }
    if (this.isZoomed && !this.items.some((item) => this.isInView(item))) {
      pen.fillStyle = palette.soft;
      pen.textAlign = "center";
      pen.fillText("Nothing here. Press N, or Reset.", this.middle.x, this.middle.y);
    }
  }

  paintRing(pen, { x, y, width, height }) {
    const ring = { x: x - 4, y: y - 4, width: width + 8, height: height + 8 };
    strokeBox(pen, palette.page, 5, ring);
    strokeBox(pen, palette.ink, 2.5, ring);
  }

  clip(pen) {
    const { x, y, width, height } = this.area;
    pen.beginPath();
    pen.rect(x, y, width, height);
    pen.clip();
  }

  // paintMarks draws a line at each mark of the horizontal axis, with its label at each of some heights.
  paintMarks(pen, marks, heights) {
    const { y, height } = this.area;
    pen.textAlign = "center";
    for (const { value, label } of marks) {
      const x = Math.round(this.across(value));
      fillBox(pen, palette.rule, { x, y, width: 1, height });
      pen.fillStyle = palette.soft;
      for (const at of heights) {
        pen.fillText(label, Math.min(x, this.width - pen.measureText(label).width / 2), at);
      }
    }
  }
}
