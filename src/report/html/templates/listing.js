// The table of all shaders. Only one page of it is ever in the document, and only the chosen
// metric is parsed. Names go in as text nodes, never as markup.
"use strict";
{
  const PAGE = 50;
  const [section, metric, filter, changed, back, forward, position] =
    ["all", "metric", "filter", "changed", "back", "forward", "position"].map(id => document.getElementById(id));
  const [head, body] = ["thead", "tbody"].map(tag => section.querySelector(tag));
  const runs = section.dataset.runs.split("\n");
  const names = section.dataset.names.split("\n");
  const searchable = names.map(name => name.toLowerCase());
  let values, riseHelps, sorted, shown, start;
  let sorting = { column: 0, sign: 1 };

  const element = (tag, properties, ...children) => {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  };

  // A rise from zero is infinite, and a missing value gives NaN.
  const change = (run, row) => values[run][row] === values[0][row] ? 0 : values[run][row] / values[0][row] - 1;

  const changeCell = (run, row) => {
    const percent = change(run, row) * 100;
    if (Number.isNaN(percent)) return element("td", {}, "-");
    if (percent === 0) return element("td", {}, element("span", { className: "change" }, "0%"));
    const digits = Math.abs(percent) < 0.005 ? percent.toExponential(1) : percent.toFixed(2);
    const text = percent === Infinity ? "from 0" : `${percent > 0 ? "+" : ""}${digits}%`;
    const effect = (percent > 0) === riseHelps ? "helped" : "hurt";
    return element("td", {}, element("span", { className: `change ${effect}` }, text));
  };

  const columns = [{ title: "Shader", key: row => names[row], cell: row => element("th", { scope: "row" }, names[row]) }];
  runs.forEach((title, run) => {
    const key = row => values[run][row];
    columns.push({ title, key, cell: row => element("td", {}, Number.isNaN(key(row)) ? "-" : key(row)) });
    if (run > 0) columns.push({ title: "Change", key: row => change(run, row), cell: row => changeCell(run, row) });
  });

  function load() {
    const data = metric.selectedOptions[0]?.dataset;
    const lines = (data?.values ?? "").split("\n");
    riseHelps = data?.riseHelps === "true";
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

  function select() {
    const words = filter.value.toLowerCase().split(/\s+/);
    const differs = row => values.some(run => !Object.is(run[row], values[0][row]));
    shown = sorted.filter(row => words.every(word => searchable[row].includes(word)) && (!changed.checked || differs(row)));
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
  load();
}
