// Making a number format is slow, so there is one for each count of significant digits.
const numberFormats = indexes(12).map(
  (index) => new Intl.NumberFormat("en", { maximumSignificantDigits: index + 1, signDisplay: "negative" }),
);

// decimal keeps so many significant digits, and all those before the point.
function decimal(value, digits) {
  const whole = Math.floor(Math.log10(Math.abs(value))) + 1;
  return numberFormats[clamp(Math.max(digits, whole), 1, numberFormats.length) - 1].format(value);
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

// clock writes seconds as 1:02:03.
function clock(seconds, decimals) {
  const rounded = Number(seconds.toFixed(decimals));
  const hours = Math.floor(rounded / 3600);
  const minutes = String(Math.floor((rounded % 3600) / 60)).padStart(2, "0");
  const rest = rounded % 60;
  return `${hours}:${minutes}:${rest < 10 ? "0" : ""}${rest.toFixed(decimals)}`;
}

// time has the decimals that it takes to give its peer so many digits, or one fewer on a clock.
function time(seconds, digits, peer) {
  const whole = Math.floor(Math.log10(Math.abs(peer) || 1000)) + 1;
  const decimals = clamp(digits - whole - (page.units.clock ? 1 : 0), 0, 6);
  const size = Math.abs(seconds);
  return (seconds < 0 ? "−" : "") + (page.units.clock ? clock(size, decimals) : `${size.toFixed(decimals)} s`);
}

const byteUnits = ["B", "kB", "MB", "GB", "TB", "PB"];

// bytePower picks the unit for a size.
function bytePower(size) {
  return clamp(Math.floor(Math.log10(Math.abs(size)) / 3), 0, byteUnits.length - 1);
}

// money has cents, and more digits where it is small.
function money(value, digits) {
  const hasOnlyCents = value >= 0.1 && digits <= 3;
  const text = hasOnlyCents ? value.toFixed(2) : decimal(value, digits);
  return "$" + text.replace(/\.\d$/, "$&0");
}

// show writes a figure. Those that stand side by side have one peer, which gives a size its unit and a time its decimals.
function show(value, unit, digits = 3, peer = value) {
  switch (unit) {
    case "seconds":
      return time(value, digits, peer);
    case "difference":
      return (value > 0 ? "+" : "") + time(value, digits, peer);
    case "solving":
      return `${decimal(value, digits)} s`;
    case "bytes":
      return `${decimal(value / 1000 ** bytePower(peer), digits)} ${byteUnits[bytePower(peer)]}`;
    case "joules":
      return `${decimal(value / page.units.joules, digits)} ${page.units.energy}`;
    case "grams":
      return `${decimal(value, digits)} g`;
    case "money":
      return money(value, digits);
    case "percent":
      return `${decimal(100 * value, digits)}%`;
    default:
      return decimal(value, digits + 1);
  }
}

// writerFor gives the function that writes each of some figures, so that times line up. If they are to be told apart,
// it adds digits until those that differ are written differently.
function writerFor(values, unit, tellsApart = false) {
  const isTime = unit === "seconds" || unit === "difference";
  const small = Math.max(page.units.clock ? 0.01 : 0.1, lowerQuartile(values)); // milliseconds are enough
  const withDigits = (digits) => (value) => show(value, unit, digits, isTime ? small : value);
  const distinct = (digits) => new Set(values.filter(Number.isFinite).map(withDigits(digits))).size;
  const mostDigits = 6;
  let digits = 3;
  while (tellsApart && distinct(digits) < distinct(mostDigits)) {
    digits++;
  }
  return withDigits(digits);
}

// lowerQuartile is that of the sizes above 0, from a sample. It is infinite if there are none.
function lowerQuartile(values) {
  const stride = Math.ceil(values.length / 1000);
  const sizes = values.filter((value, index) => index % stride === 0 && value).map(Math.abs);
  return sizes.sort((a, b) => a - b)[Math.floor(sizes.length / 4)] ?? Infinity;
}

const clockSteps = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600];

// roundStep is the least round step that is no less than a rough one.
function roundStep(rough, unit) {
  const isClock = unit === "seconds" && page.units.clock && rough > 1;
  if (isClock && rough <= clockSteps.at(-1)) {
    return clockSteps.find((step) => step >= rough);
  }
  let scale = isClock ? 3600 : 1;
  if (unit === "joules") {
    scale = page.units.joules;
  }
  const power = scale * 10 ** Math.floor(Math.log10(rough / scale));
  return power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough * 0.999);
}

// timeTick has just the decimals of its step.
function timeTick(seconds, step) {
  return time(seconds, page.units.clock ? 2 : 1, step * 1.001);
}

// ticks gives about so many round values of an extent, with their labels. It takes two to show a scale.
function ticks({ from, to }, wanted, unit) {
  const step = roundStep((to - from) / Math.max(1, wanted), unit);
  const peer = Math.max(Math.abs(from), Math.abs(to));
  const first = Math.ceil(from / step - 1e-9);
  const count = Math.floor(to / step + 1e-9) - first + 1;
  if (count < 2 && wanted < 10) {
    return ticks({ from, to }, Math.max(1, wanted) * 1.2, unit);
  }
  return indexes(clamp(count, 0, 50)).map((index) => {
    const value = (first + index) * step + 0; // adding 0 takes the sign off a zero
    const label = unit === "seconds" ? timeTick(value, step) : show(value, unit, 10, peer);
    return { value, label };
  });
}

// fit cuts a text to a width on a canvas. It takes out the middle, since the tasks of a step differ only at the end.
function fit(pen, text, width) {
  const fits = (line) => pen.measureText(line).width <= width;
  if (fits(text)) {
    return text;
  }
  const narrowestLetter = 3;
  const letters = [...text];
  const most = Math.min(letters.length - 1, Math.ceil(width / narrowestLetter));
  for (let kept = most; kept > 3; kept = Math.floor(kept * 0.9)) {
    const head = letters.slice(0, Math.floor(kept / 2));
    const tail = letters.slice(head.length - kept);
    const cut = [...head, "…", ...tail].join("");
    if (fits(cut)) {
      return cut;
    }
  }
  return "";
}
