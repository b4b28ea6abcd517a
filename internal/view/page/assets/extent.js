// An Extent is the part of an axis that is in view. It never leaves the whole axis.
class Extent {
  constructor(from, to) {
    this.least = from;
    this.most = to > from ? to : from + 1;
    this.from = this.least;
    this.to = this.most;
  }

  get length() {
    return this.to - this.from;
  }

  // factor is how far it is zoomed in.
  get factor() {
    return (this.most - this.least) / this.length;
  }

  // shareOf says how far across the view a value is, and valueAt is the reverse.
  shareOf(value) {
    return (value - this.from) / this.length;
  }

  valueAt(share) {
    return this.from + share * this.length;
  }

  // place shows so much of the axis, with a value at a share of the way across.
  place(value, share, length) {
    const whole = this.most - this.least;
    const kept = clamp(length, whole * 1e-7, whole);
    this.from = clamp(value - share * kept, this.least, this.most - kept);
    this.to = this.from + kept;
  }

  // zoom keeps what is at a share of the way across where it is.
  zoom(factor, share) {
    this.place(this.valueAt(share), share, this.length / factor);
  }

  pan(share) {
    this.place(this.valueAt(share), 0, this.length);
  }
}
