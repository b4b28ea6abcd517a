function rowCount(grid) {
  const [first] = grid.columns;
  return (first?.texts ?? first?.numbers ?? []).length;
}

// cellText is "" for a row that has nothing in a column.
function cellText(column, row, write = (value) => show(value, column.unit)) {
  if (column.texts) {
    return column.texts[row];
  }
  const value = column.numbers[row];
  return value === null ? "" : write(value);
}

// comparerOf orders rows by a column, with the empty cells last in either direction.
function comparerOf(column, direction) {
  const collator = new Intl.Collator("en", { numeric: true });
  const values = column.texts ?? column.numbers;
  const isEmpty = (row) => values[row] === null || values[row] === "";
  let compare = (a, b) => a - b;
  if (column.texts) {
    compare = collator.compare;
  } else if (column.unit === "difference") {
    compare = (a, b) => Math.abs(a) - Math.abs(b);
  }
  return (a, b) => isEmpty(a) - isEmpty(b) || direction * compare(values[a], values[b]);
}

// stackIfWide turns each row of a table into a card while the table is wider than the page.
function stackIfWide(frame) {
  frame.classList.remove("stacked");
  frame.classList.toggle("stacked", frame.scrollWidth > frame.clientWidth);
}

// A GridView is a table that can be sorted. A long one is shown a page at a time, and can be searched.
class GridView {
  static pageSize = 15;

  constructor(grid, isPaged = !grid.is_whole && rowCount(grid) > 2 * GridView.pageSize) {
    this.grid = grid;
    this.columns = grid.columns.filter((column) => column.role !== "detail");
    this.pageSize = isPaged ? GridView.pageSize : Infinity;
    // order has every row, and rows those that match the search.
    this.order = grid.order ?? indexes(rowCount(grid));
    this.rows = this.order;
    this.first = 0;
    this.writers = this.columns.map(({ numbers, unit }) => numbers && writerFor(numbers, unit, grid.tells_apart));

    this.headers = this.columns.map((column) => this.headerOf(column));
    this.body = element("tbody");
    const head = element("thead", {}, element("tr", {}, ...this.headers));
    this.frame = element("div", { className: "frame" }, element("table", {}, head, this.body));
    this.search = element("input", { type: "search", placeholder: "Search", ariaLabel: "Search this table" });
    this.search.oninput = () => this.filter();
    this.status = element("span", { role: "status" });
    this.previous = button("Previous", () => this.turnTo(this.first - this.pageSize));
    this.next = button("Next", () => this.turnTo(this.first + this.pageSize));
    const pager = element("div", { className: "pager" }, this.status, this.previous, this.next);
    const tools = isPaged && element("div", { className: "bar" }, this.search, pager);
    const title = grid.title && element("h3", {}, grid.title);
    this.figure = element("figure", { className: isPaged ? "table paged" : "table" }, title, tools, this.frame);
    addEventListener("resize", () => stackIfWide(this.frame));
    repaints.push(() => stackIfWide(this.frame));
    this.render();
  }

  headerOf(column) {
    const sorter = column.name && button(column.name, () => this.sortBy(column), { title: "Sort by this column" });
    return element("th", { scope: "col", className: classOf(column) }, sorter);
  }

  sortBy(column) {
    const header = this.headers[this.columns.indexOf(column)];
    const usual = column.texts ? "ascending" : "descending";
    const reverse = column.texts ? "descending" : "ascending";
    const sort = header.ariaSort === usual ? reverse : usual;
    for (const other of this.headers) {
      other.ariaSort = other === header ? sort : null;
    }
    this.order = this.order.toSorted(comparerOf(column, sort === "ascending" ? 1 : -1));
    this.filter();
  }

  // filter keeps the rows that have each word of the search in some cell of text.
  filter() {
    const words = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const columns = this.grid.columns.filter((column) => column.texts);
    const holds = (row, word) => columns.some((column) => column.texts[row].toLowerCase().includes(word));
    this.isFiltered = words.length > 0;
    this.rows = this.order.filter((row) => words.every((word) => holds(row, word)));
    this.turnTo(0);
  }

  turnTo(first) {
    this.first = first;
    this.render();
    stackIfWide(this.frame);
  }

  render() {
    const rows = this.rows.slice(this.first, this.first + this.pageSize);
    const last = this.first + rows.length;
    this.body.replaceChildren(...rows.map((row) => this.rowOf(row)));
    const [from, to, total] = [this.first + 1, last, this.rows.length].map((count) => count.toLocaleString("en"));
    this.status.textContent = rows.length > 0 ? `${from}–${to} of ${total}` : "Nothing matches";
    this.previous.disabled = this.first === 0;
    this.next.disabled = last >= this.rows.length;
  }

  rowOf(row) {
    const cells = this.columns.map((column, index) => {
      const cell = element("td", { className: classOf(column) }, this.contentOf(index, row));
      cell.dataset.label = column.name;
      return cell;
    });
    return element("tr", {}, ...cells);
  }

  contentOf(index, row) {
    const column = this.columns[index];
    const text = cellText(column, row, this.writers[index]);
    return column.role === "copyable" ? commandOf(text) : text;
  }
}

function classOf(column) {
  return column.numbers ? "number" : (column.role ?? "text");
}

// A ListingView is the grid of the tasks or of the files. It is tied to the selection.
class ListingView extends GridView {
  static of(listing) {
    const grid = { ...page.work[listing], listing };
    const view = new ListingView(grid, true);
    view.figure.dataset.listing = listing;
    selected.listen((choice) => view.follow(choice));
    return view;
  }

  filter() {
    super.filter();
    if (this.grid.listing === "tasks") {
      sought.set(this.isFiltered ? new Set(this.rows) : null);
    }
  }

  // follow turns to the page that has the selected row. It leaves the rows in place if it can, so that none loses focus.
  follow(choice) {
    const at = choice?.listing === this.grid.listing ? this.rows.indexOf(choice.row) : -1;
    const isOnAnotherPage = at >= 0 && (at < this.first || at >= this.first + this.pageSize);
    if (isOnAnotherPage) {
      this.turnTo(at - (at % this.pageSize));
    }
    for (const line of this.body.rows) {
      line.classList.toggle("selected", this.first + line.sectionRowIndex === at);
    }
  }

  rowOf(row) {
    const line = super.rowOf(row);
    const choice = selected.value;
    line.classList.toggle("selected", choice?.listing === this.grid.listing && choice.row === row);
    return line;
  }

  contentOf(index, row) {
    const text = super.contentOf(index, row);
    if (index === 0) {
      return linkTo(this.grid.listing, row);
    }
    return this.columns[index].name === "state" && text === "failed" ? element("strong", {}, text) : text;
  }
}

// gridOfTable makes a grid of rows of text, the first of which is the header.
function gridOfTable([header, ...rows]) {
  const columns = header.map((name, index) => ({ name, texts: rows.map((cells) => cells[index] ?? "") }));
  return { columns, is_whole: true };
}
