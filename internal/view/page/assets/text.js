"use strict";

// element makes a node whose children are nodes, or strings that stay text.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function digits(x, count = 3) { return String(Number(x.toPrecision(count))); }

const scales = {
  seconds: [[3600, " h", 7200], [60, " min", 120], [1, " s", 0.1], [0.001, " ms", 0]],
  bytes: [[1e12, " TB"], [1e9, " GB"], [1e6, " MB"], [1e3, " kB"], [1, " B", 0]],
  joules: [[1e6, " MJ"], [1e3, " kJ"], [1, " J", 0]],
  percent: [[0.01, "%", 0]],
};

// scaleOf gives the divisor and the suffix for amounts of about this size.
function scaleOf(unit, size) {
  return (scales[unit] || [[1, "", 0]]).find(([divisor, , from = divisor]) => Math.abs(size) >= from);
}

function show(x, unit, count = 3, size = x) {
  if (unit === "money") return "$" + x.toLocaleString("en", {maximumSignificantDigits: count});
  const [divisor, suffix] = scaleOf(unit, size || 1);
  return (unit ? digits(x / divisor, count) : x.toLocaleString("en", {maximumSignificantDigits: count + 1})) + suffix;
}

// ticks gives about so many round values between two others, with their labels.
function ticks(from, to, wanted, unit) {
  const size = Math.max(Math.abs(from), Math.abs(to));
  const [divisor] = scaleOf(unit, size);
  const rough = (to - from) / Math.max(1, wanted) / divisor, power = 10 ** Math.floor(Math.log10(rough));
  const step = divisor * power * [1, 2, 5, 10].find(m => m * power >= rough * 0.999);
  const marks = [];
  for (let i = Math.ceil(from / step - 1e-9); i * step <= to + step * 1e-9 && marks.length < 50; i++) {
    marks.push([i * step, show(i * step + 0, unit, 10, size)]);
  }
  return marks;
}

// fit cuts a text to a width on the canvas.
function fit(pen, text, width) {
  let kept = text.slice(0, Math.ceil(width / 3));
  if (kept.length === text.length && pen.measureText(text).width <= width) return text;
  while (kept && pen.measureText(kept + "…").width > width) kept = kept.slice(0, Math.floor(kept.length * 0.9));
  return kept.length > 3 ? kept + "…" : "";
}
