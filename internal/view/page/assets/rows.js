// Rows lays out the sites of a timeline, one below the other. At first they are squeezed to fit its height. They grow
// as it is zoomed, until a task's name fits in each lane.
class Rows {
  static taskLane = 18;
  static hopLane = 6;
  static padding = 8;
  // named is the height that a site's name needs.
  static named = 24;

  // stretch is how far the rows are enlarged, and scroll how many pixels of them are above the view.
  stretch = 1;
  scroll = 0;

  constructor(sites, mostHeight) {
    this.bySite = sites.map((site) => (site.lanes + site.hop_lanes > 0 ? Rows.rowOf(site) : undefined));
    this.all = this.bySite.filter(Boolean);
    const first = Rows.shareOut(
      this.all.map((row) => Math.min(row.full, 240)),
      mostHeight,
    );
    this.all.forEach((row, index) => {
      row.first = first[index];
    });
    this.height = Math.ceil(sum(first));
    this.layOut();
  }

  static rowOf(site) {
    const lanes = site.lanes * Rows.taskLane + site.hop_lanes * Rows.hopLane;
    return { site, full: Math.max(Rows.named, lanes + Rows.padding) };
  }

  // shareOut cuts the tallest of some heights down alike, until all fit.
  static shareOut(heights, total) {
    let left = total;
    const rising = heights.toSorted((a, b) => a - b);
    for (const [index, height] of rising.entries()) {
      const share = left / (rising.length - index);
      if (height > share) {
        return heights.map((wanted) => Math.min(wanted, share));
      }
      left -= height;
    }
    return heights;
  }

  // layOut gives each row its top and height, and a strip of lanes each for its tasks and its hops.
  layOut() {
    let top = 0;
    for (const row of this.all) {
      const { lanes, hop_lanes: hopLanes } = row.site;
      row.top = top;
      row.height = Math.min(row.full, row.first * this.stretch);
      const padding = Math.min(Rows.padding, row.height / 6);
      const room = row.height - padding;
      // Many hops at once must not crowd the tasks out.
      const hopsRoom = lanes === 0 ? room : Math.max(room / 5, room - lanes * Rows.taskLane);
      const hops = Math.min(hopLanes * Rows.hopLane, hopsRoom);
      const tasks = Math.min(lanes * Rows.taskLane, room - hops);
      row.tasks = { top: top + padding / 2, lane: tasks / lanes };
      row.hops = { top: top + padding / 2 + tasks, lane: hops / hopLanes };
      top += row.height;
    }
    this.total = top;
  }

  // at is the row at so many pixels from the top of the view.
  at(pixels) {
    return this.all.findLast((row) => row.top <= pixels + this.scroll);
  }

  // stretchTo keeps what is so many pixels from the top of the view where it is.
  stretchTo(stretch, pixels) {
    const row = this.at(pixels);
    const share = (pixels + this.scroll - row.top) / row.height;
    this.stretch = stretch;
    this.layOut();
    this.scrollTo(row.top + share * row.height - pixels);
  }

  scrollTo(pixels) {
    this.scroll = clamp(pixels, 0, Math.max(0, this.total - this.height));
  }
}
