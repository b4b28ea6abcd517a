"use strict";

const page = JSON.parse(document.getElementById("data").textContent);

// element makes a node. Its children are nodes, or strings that stay text; any that is false or absent is left out.
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

function button(text, onclick, properties = {}) {
  return element("button", { type: "button", onclick, ...properties }, text);
}

// someOf shows the first few items, and opens to show the others. Those are made only then, since they can be many.
function someOf(items, most, render) {
  const shown = items.slice(0, most).map(render);
  const rest = items.slice(most);
  if (rest.length === 0) {
    return shown;
  }
  const more = button(`${rest.length.toLocaleString("en")} more`, open, { className: "more" });
  function open() {
    const opened = someOf(rest, 500, render);
    more.replaceWith(...opened);
    opened[0].focus();
  }
  return [...shown, more];
}

// commandOf shows a line for a shell, with a button that copies it.
function commandOf(line) {
  const code = element("code", {}, line);
  const copy = button("Copy", async () => {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(line);
      copy.textContent = "Copied";
    } catch {
      copy.textContent = "Selected";
    }
  });
  copy.onblur = () => {
    copy.textContent = "Copy";
  };
  return element("span", { className: "command" }, code, copy);
}

function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}

// indexes counts from 0 to below a length.
function indexes(length) {
  return Array.from({ length }, (_, index) => index);
}
