// Follows a value through the program and the final listings. All that the page says can be read without it.
"use strict";

const EDITS = ["spill", "fill", "copy", "remat"];
const numbers = (text) => (text ? text.split(" ").map(Number) : []);

/** Scrolls a pane, and not the page, so that one of its lines is in the middle. */
function centre(pane, line) {
  pane.scrollTop = line.offsetTop - (pane.clientHeight - line.offsetHeight) / 2;
}

function button(text, action) {
  return Object.assign(document.createElement("button"), { type: "button", textContent: text, onclick: action });
}

class Follower {
  /** The value that is followed, the rows that mention it, and the row that is marked. */
  value = null;
  stops = [];
  current = null;

  constructor(article) {
    this.panes = article.querySelector(".panes");
    this.controls = article.querySelector(".follower").elements;
    this.program = article.querySelector(".program");
    this.names = new Map([...article.querySelectorAll("option")].map((it) => [Number(it.dataset.v), it.textContent]));
    this.listings = [...article.querySelectorAll(".listings .lines")];
    this.rows = [...this.program.querySelectorAll(".lines p")].map((line, number) => {
      const [defined = [], used = [], readAgain = []] = (line.dataset.v ?? "").split(";").map(numbers);
      return { line, number, defined, used, values: [...defined, ...used, ...readAgain], code: [] };
    });
    for (const line of article.querySelectorAll("[data-rows]")) {
      numbers(line.dataset.rows).forEach((row) => this.rows[row].code.push(line));
    }
  }

  /** What a row does with the value. An edit is followed by its allocator's letter, if there are two. */
  role(row) {
    const edit = EDITS.find((kind) => row.line.classList.contains(kind));
    if (row.defined.includes(this.value)) return "definition";
    if (!edit || !row.used.includes(this.value)) return "use";
    const letter = /^ *([AB]) /.exec(row.line.textContent)?.[1];
    return letter ? `${edit} in ${letter}` : edit;
  }

  /** Follows `value`, or nothing if that is null, from `row` or else from its definition. */
  follow(value, row) {
    this.value = value;
    this.stops = this.rows.filter((it) => it.values.includes(value));
    const bars = this.panes.querySelectorAll(`.bars [data-v="${value}"]`);
    this.mark("hit", [...bars, ...this.stops.flatMap((it) => [it.line, ...it.code])]);
    this.controls.value.value = this.names.get(value) ?? "";
    this.controls.previous.disabled = this.controls.next.disabled = value === null;
    this.show(row ?? this.stops.find((it) => it.defined.includes(value)) ?? this.stops[0] ?? null);
  }

  /** Goes to the next of `stops` after the marked row or, with a `direction` of -1, before it. */
  step(direction, stops = this.stops) {
    const ordered = direction > 0 ? stops : stops.toReversed();
    const next = ordered.find((it) => direction * (it.number - this.current?.number) > 0) ?? ordered[0];
    if (next) this.go(next);
  }

  go(row) {
    this.show(row);
    this.reveal();
  }

  /** Brings the marked row into view. */
  reveal() {
    this.panes.scrollIntoView({ block: "nearest" });
    if (this.current) centre(this.program, this.current.line);
  }

  show(row) {
    this.current = row;
    this.mark("current", row ? [row.line, ...row.code] : []);
    const place = this.stops.indexOf(row);
    const name = this.names.get(this.value);
    const status = place < 0 ? (name ?? "") : `${name}: ${this.role(row)}, ${place + 1} of ${this.stops.length}`;
    this.controls.status.value = status;
    this.offerChoices();
    this.alignListings();
  }

  mark(name, elements) {
    this.panes.querySelectorAll(`.${name}`).forEach((it) => it.classList.remove(name));
    elements.forEach((it) => it.classList.add(name));
  }

  /** A button for each thing that is done with the value, and for each other value of the marked row. */
  offerChoices() {
    const choices = this.panes.querySelector(".choices");
    const focused = [...choices.children].indexOf(document.activeElement);
    const roles = [...new Set(this.stops.map((it) => this.role(it)))].map((role) => {
      const stops = this.stops.filter((it) => this.role(it) === role);
      const noun = stops.length === 1 ? role : role.replace(/^\w+/, (word) => (word === "copy" ? "copies" : `${word}s`));
      return button(`${stops.length} ${noun}`, () => this.step(1, stops));
    });
    const values = [...new Set(this.current?.values)].filter((it) => it !== this.value);
    const others = values.map((it) => button(this.names.get(it), () => this.follow(it, this.current)));
    choices.replaceChildren(...roles, ...(others.length ? [" Also on this line: ", ...others] : []));
    if (focused >= 0) (focused < roles.length ? roles[focused] : this.program).focus({ preventScroll: true });
  }

  /** Has each listing show the code of the marked row, or of the row in the middle of the program's pane. */
  alignListings(from = this.current) {
    for (const listing of from ? this.listings : []) {
      const code = (row) => row.code.find((line) => line.parentElement === listing);
      const row = this.rows.find((it) => it.number >= from.number && code(it)) ?? this.rows.findLast(code);
      if (row) centre(listing, code(row));
      else listing.scrollTop = (listing.scrollHeight * from.number) / this.rows.length - listing.clientHeight / 2;
    }
  }

  scrolled() {
    const { scrollTop, clientHeight } = this.program;
    const top = this.current?.line.offsetTop;
    if (top >= scrollTop && top < scrollTop + clientHeight) return;
    this.alignListings(this.rows.find((it) => it.line.offsetTop >= scrollTop + clientHeight / 2));
  }

  /** The row that is `share` of the way through the program. */
  rowAt(share) {
    return this.rows[Math.max(0, Math.min(this.rows.length - 1, Math.floor(share * this.rows.length)))];
  }

  /** Marks a row, and follows its first value unless it has the one that is followed. */
  choose(row) {
    this.follow(row.values.includes(this.value) ? this.value : (row.values[0] ?? null), row);
  }

  clicked(event) {
    const within = (selector) => event.target.closest(selector);
    const [link, plot, bar] = ["a[href^='#']", ".plot", ".picture .bars path"].map(within);
    const [line, code] = [".program .lines p", "[data-rows]"].map(within);
    if (link) {
      event.preventDefault();
      const row = this.rows.find((it) => it.line.id === link.hash.slice(1));
      if (link.dataset.value) this.follow(Number(link.dataset.value));
      else this.choose(row);
      this.reveal();
      this.program.focus({ preventScroll: true });
    } else if (plot) {
      const { left, width } = plot.getBoundingClientRect();
      this.go(this.rowAt((event.clientX - left) / width));
    } else if (bar) {
      const { top, height } = within(".picture").getBoundingClientRect();
      this.follow(Number(bar.dataset.v), this.rowAt((event.clientY - top) / height));
    } else if (line && getSelection().isCollapsed) {
      this.choose(this.rows.find((it) => it.line === line));
    } else if (code && getSelection().isCollapsed) {
      this.choose(this.rows[numbers(code.dataset.rows)[0]]);
      this.reveal();
    }
  }

  pressed(event) {
    if (event.target === this.controls.value || event.ctrlKey || event.metaKey || event.altKey) return;
    const action = { n: () => this.step(1), p: () => this.step(-1), Escape: () => this.follow(null) }[event.key];
    action?.();
  }

  typed() {
    const wanted = this.controls.value.value.trim();
    const [value] = [...this.names].find(([, name]) => name === wanted || name === `%${wanted}`) ?? [null];
    if (value === null) {
      this.controls.status.value = wanted && `There is no value ${wanted}.`;
      return;
    }
    this.follow(value);
    this.reveal();
    this.program.focus({ preventScroll: true });
  }
}

for (const article of document.querySelectorAll("article")) {
  const follower = new Follower(article);
  const { controls, panes, program } = follower;
  article.addEventListener("click", (event) => follower.clicked(event));
  panes.addEventListener("keydown", (event) => follower.pressed(event));
  panes.addEventListener("submit", (event) => {
    event.preventDefault();
    follower.typed();
  });
  // A name that is picked from the list replaces the text, as no typing does.
  controls.value.addEventListener("input", (event) => {
    if ((event.inputType ?? "insertReplacementText") === "insertReplacementText") follower.typed();
  });
  controls.previous.addEventListener("click", () => follower.step(-1));
  controls.next.addEventListener("click", () => follower.step(1));
  program.addEventListener("scroll", () => follower.scrolled(), { passive: true });
  // A narrow window has no room for the picture beside the lines.
  controls.picture.checked = innerWidth > 700;
  const linked = follower.rows.find((row) => row.line.id && row.line.id === location.hash.slice(1));
  if (linked) follower.choose(linked);
}
