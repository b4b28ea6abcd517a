// A Signal holds a value that several parts of the page follow.
class Signal {
  value = null;
  #listeners = [];

  listen(listener) {
    this.#listeners.push(listener);
  }

  // set tells the listeners, with the part of the page that has made the change.
  set(value, source) {
    this.value = value;
    for (const listener of this.#listeners) {
      listener(value, source);
    }
  }
}

// selected is null, or has the listing, "tasks" or "files", and the row of what the reader has picked.
const selected = new Signal();

// sought is null, or the set of the tasks that match the reader's search.
const sought = new Signal();

function nameOf(listing, row) {
  return page.work[listing].columns[0].texts[row];
}

// linkTo selects a task or a file.
function linkTo(listing, row) {
  return button(nameOf(listing, row), () => selected.set({ listing, row }), { className: "link" });
}
