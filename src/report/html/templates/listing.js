// The table of all shaders. Only one page of it is ever in the document, and only the chosen
// metric is parsed. Names go in as text nodes, never as markup.
"use strict";
{
  const PAGE = 50;
  const [section, metric, filter, changed, back, forward, position, title] =
    ["all", "metric", "filter", "changed", "back", "forward", "position", "shown"].map(id => document.getElementById(id));
  const [head, body] = ["thead", "tbody"].map(tag => section.querySelector(tag));
  const runs = section.dataset.runs.split("\n");
  const names = section.dataset.names.split("\n");
  const searchable = names.map(name => name.toLowerCase());
  const links = new Map(section.dataset.links.split("\n").map(line => line.split(" ")).map(([run, row, path]) => [`${run} ${row}`, path]));
  const folds = [...document.querySelectorAll("details")];
  let values, unit, riseHelps, sorted, shown, start;
  let sorting = { column: 0, sign: 1 };

  const element = (tag, properties, ...children) => {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  };

  // A rise from zero is infinite, and a missing value gives NaN.
  const change = (run, row) => values[run][row] === values[0][row] ? 0 : values[run][row] / values[0][row] - 1;

  // As `shader_amount` has it.
  const amount = value => {
    if (Number.isNaN(value)) return "-";
    if (unit === "Nanoseconds") return (value / 1e6).toFixed(3);
    return value.toFixed(unit !== "Cycles" && Number.isInteger(value) ? 0 : 2);
  };

  const linked = (run, row, ...text) => {
    const href = links.get(`${run} ${row}`);
    return href ? element("a", { href }, ...text) : element("span", {}, ...text);
  };

  const changeCell = (run, row) => {
    const percent = change(run, row) * 100;
    if (Number.isNaN(percent)) return element("td", {}, "-");
    if (percent === 0) return element("td", {}, element("span", { className: "change" }, "0%"));
    const digits = Math.abs(percent) < 0.005 ? percent.toExponential(1) : percent.toFixed(2);
    const text = percent === Infinity ? "from 0" : `${percent > 0 ? "+" : ""}${digits}%`;
    const effect = (percent > 0) === riseHelps ? "helped" : "hurt";
    return element("td", {}, element("span", { className: `change ${effect}` }, text));
  };

  const words = name => name.split(/( )/).map(word => word.includes("-") ? element("span", { className: "whole" }, word) : word);

  const nameCell = row => {
    const run = runs.findIndex((_, run) => links.has(`${run} ${row}`));
    return element("th", { scope: "row" }, linked(run, row, ...words(names[row])));
  };

  const columns = [{ title: "Shader", key: row => names[row], cell: nameCell }];
  runs.forEach((title, run) => {
    const key = row => values[run][row];
    columns.push({ title, key, cell: row => element("td", {}, linked(run, row, amount(key(row)))) });
    if (run > 0) columns.push({ title: "Change", key: row => change(run, row), cell: row => changeCell(run, row) });
  });

  function load() {
    const data = metric.selectedOptions[0]?.dataset;
    const lines = (data?.values ?? "").split("\n");
    riseHelps = data?.riseHelps === "true";
    unit = data?.unit;
    title.textContent = data ? `${metric.value}, for each shader.` : "";
    values = [];
    runs.forEach((_, run) => {
      const fields = (lines[run] ?? "").split(",");
      values.push(names.map((_, row) => run > 0 && fields[row] === "" ? values[0][row] : parseFloat(fields[row])));
    });
    sort();
  }

  // Rows without a value come last, in either direction.
  function sort() {
    const keys = names.map((_, row) => columns[sorting.column].key(row));
    const order = (a, b) => Number.isNaN(a) - Number.isNaN(b) || sorting.sign * ((a > b) - (a < b));
    sorted = [...names.keys()].sort((a, b) => order(keys[a], keys[b]));
    [...head.rows[0].cells].forEach((cell, column) => {
      cell.setAttribute("aria-sort", column !== sorting.column ? "none" : sorting.sign > 0 ? "ascending" : "descending");
    });
    select();
  }

  // A word with `*` or `?` must match a whole name or stage, as `--filter` has it. Any other is
  // looked for anywhere.
  function matcher(word) {
    if (!/[*?]/.test(word)) return name => name.includes(word);
    const pattern = word.replace(/[.+^${}()|[\]\\]/g, "\\$&").replaceAll("?", ".").replace(/\*+/g, ".*");
    const expression = new RegExp(`(^| )${pattern}( |$)`);
    return name => expression.test(name);
  }

  function select() {
    const matchers = filter.value.toLowerCase().split(/\s+/).map(matcher);
    const differs = row => values.some(run => !Object.is(run[row], values[0][row]));
    shown = sorted.filter(row => matchers.every(matches => matches(searchable[row])) && (!changed.checked || differs(row)));
    show(0);
  }

  function show(first) {
    start = first;
    const rows = shown.slice(start, start + PAGE);
    body.replaceChildren(...rows.map(row => element("tr", {}, ...columns.map(column => column.cell(row)))));
    position.value = rows.length ? `${start + 1} to ${start + rows.length} of ${shown.length}` : "No shader matches";
    back.disabled = start === 0;
    forward.disabled = start + PAGE >= shown.length;
  }

  // A browser that loads the page anew after Back would refill the controls behind the table's back.
  // So they opt out of that, and the state of both is kept with the page's entry in the history.
  function remember() {
    const controls = { metric: metric.selectedIndex, filter: filter.value, changed: changed.checked };
    history.replaceState({ ...controls, sorting, start, open: folds.map(fold => fold.open) }, "");
  }

  function restore(state) {
    if (!state) return load();
    // The page may have been written again since, with other runs.
    metric.selectedIndex = state.metric < metric.length ? state.metric : 0;
    if (state.sorting.column < columns.length) sorting = state.sorting;
    filter.value = state.filter;
    changed.checked = state.changed;
    folds.forEach((fold, at) => fold.open = state.open[at]);
    load();
    if (state.start < shown.length) show(state.start);
  }

  head.append(element("tr", {}, ...columns.map(({ title }, column) => {
    const onclick = () => {
      sorting = { column, sign: column === sorting.column ? -sorting.sign : column === 0 ? 1 : -1 };
      sort();
    };
    return element("th", { scope: "col" }, element("button", { onclick }, title));
  })));
  metric.onchange = load;
  filter.oninput = changed.onchange = select;
  back.onclick = () => show(start - PAGE);
  forward.onclick = () => show(start + PAGE);
  // Once the browser has acted on an event: a fold opens then, and a link within the page starts a new entry.
  for (const type of ["input", "change", "click", "hashchange"]) addEventListener(type, () => setTimeout(remember));
  restore(history.state);
}
