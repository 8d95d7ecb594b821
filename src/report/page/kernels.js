// The table of kernels, and the trends of the chosen one.

function countCell(kernel, name) {
  const difference = delta(kernel, name);
  const tone = isFailure(figure(kernel, "verdict")) ? "quiet" : difference > 0 ? "worse" : "better";
  return [figure(kernel, name), html("small", { class: tone }, difference ? signed(difference) : "")];
}

function timeCell(kernel) {
  const [time, change] = [figure(kernel, "time"), figure(kernel, "change")];
  const title = "Since the run before; outside both intervals";
  return time !== null && [
    change !== null && html("span", { class: change > 0 ? "worse" : "better", title }, `${signed(change)}% `),
    timeText(time),
  ];
}

function ratioCell(kernel) {
  const ratio = figure(kernel, "ratio");
  if (ratio === null) return null;
  if (!figure(kernel, "differs")) return html("span", { class: "quiet" }, "same");
  return html("span", { class: ratio > 1 ? "worse" : "better" }, `${ratio.toFixed(3)}×`);
}

const COLUMNS = [
  { title: "Kernel", kind: "name", value: (k) => k.name, cell: (k) => k.name },
  {
    title: "Verdict",
    value: (k) => VERDICTS.indexOf(figure(k, "verdict")),
    cell: (k) => key(figure(k, "verdict"), verdictText(k)),
  },
  { title: "Class", value: (k) => countedClass(k), cell: (k) => countedClass(k) && key(countedClass(k)) },
  { title: "Registers", kind: "number", value: (k) => figure(k, "regs"), cell: (k) => countCell(k, "regs") },
  {
    title: "Instructions",
    kind: "number",
    value: (k) => figure(k, "instructions"),
    cell: (k) => countCell(k, "instructions"),
  },
  { title: "Time", kind: "number", value: (k) => figure(k, "time"), cell: timeCell },
  { title: "vs baseline", kind: "number", value: (k) => figure(k, "ratio"), cell: ratioCell },
  {
    title: "Trend",
    value: (k) => figure(k, "change") ?? 0,
    cell: (k) => sparkline(k, figure(k, "time") === null ? "instructions" : "time"),
  },
];

// Kernels with no value come last, whichever way the column is sorted.
function compareKernels(a, b) {
  const { value } = COLUMNS.find(({ title }) => title === view.sort.column);
  const [left, right] = [value(a), value(b)];
  if (left === null || right === null) return (left === null) - (right === null);
  return ((left > right) - (left < right)) * (view.sort.descending ? -1 : 1);
}

function passesFilter(kernel) {
  const kind = byId("kind").value;
  const verdict = figure(kernel, "verdict");
  return (
    kernel.name.toLowerCase().includes(byId("search").value.trim().toLowerCase()) &&
    (["", verdict, countedClass(kernel)].includes(kind) || (kind === "failed" && isFailure(verdict)))
  );
}

function kernelsOfRun() {
  return KERNELS.filter((kernel) => figure(kernel, "verdict") !== null);
}

function headerCell({ title, kind }) {
  const isSorted = view.sort.column === title;
  const descending = isSorted ? !view.sort.descending : kind === "number";
  const onclick = () => choose({ sort: { column: title, descending } });
  const order = view.sort.descending ? "descending" : "ascending";
  return html("th", { class: kind === "number" ? kind : null, "aria-sort": isSorted ? order : null, onclick },
    html("button", { type: "button" }, title));
}

function drawKernelTable() {
  const all = kernelsOfRun();
  const listed = all.filter(passesFilter).sort(compareKernels);
  const columns = COLUMNS.filter(({ value }) => all.some((kernel) => value(kernel) !== null));
  if (!all.includes(view.kernel)) view.kernel = listed[0] ?? all[0] ?? null;

  const row = (kernel) =>
    html("tr", {
      tabindex: 0,
      "aria-selected": kernel === view.kernel,
      onclick: (event) => chooseRow(event.currentTarget, kernel),
      onkeydown: (event) => event.key === "Enter" && chooseRow(event.currentTarget, kernel),
    }, columns.map(({ kind, cell }) => html("td", { class: kind }, cell(kernel))));
  show(byId("kernels").tHead, html("tr", {}, columns.map(headerCell)));
  show(byId("kernels").tBodies[0], listed.map(row));
  show(byId("kernel-count"), listed.length === all.length ? all.length : `${listed.length} of ${all.length}`);
}

function chooseRow(chosen, kernel) {
  for (const row of chosen.parentNode.rows) row.setAttribute("aria-selected", row === chosen);
  view.kernel = kernel;
  drawDetail();
}

// All that a run says of a kernel, for a tip.
function resultText(kernel, run) {
  const of = (name) => figure(kernel, name, run);
  if (of("verdict") === null) return "not in this run";
  const beside = (name, text = String) => (of(name) === null ? "" : ` (baseline ${text(of(name))})`);
  const interval = of("high") === null ? ", no interval" : `, ${timeText(of("low"))} to ${timeText(of("high"))}`;
  return [
    [verdictText(kernel, run), countedClass(kernel, run)].filter(Boolean).join(" · "),
    of("regs") !== null && `${of("regs")} registers${beside("baseRegs")}`,
    of("regs") !== null && `${of("instructions")} instructions${beside("baseInstructions")}`,
    of("time") !== null && `${timeText(of("time"))}${interval}${beside("baseTime", timeText)}`,
    of("change") !== null && `${signed(of("change"))}% since the run before`,
    of("source") && `source ${of("source")}`,
    of("verdict") !== "PASS" && reasonOf(kernel, run),
  ].filter(Boolean).join("\n");
}

function extraFields(extra) {
  const text = (value) => (typeof value === "number" && !Number.isInteger(value) ? rounded(value, 5) : String(value));
  const fields = Object.entries(extra);
  return fields.length > 0 && [
    html("h4", {}, "In its latest run"),
    html("dl", {}, fields.map(([name, value]) => [html("dt", {}, name), html("dd", {}, text(value))])),
  ];
}

function drawDetail() {
  const { kernel } = view;
  const target = byId("detail");
  drawCosts();
  if (!kernel) return show(target);
  const heading = html("h3", { class: "name" }, html("b", {}, kernel.name));
  const width = show(target, heading).firstChild.clientWidth;
  const trend = (title, options) => {
    const plot = trendPlot(width, kernel, { ...options, describe: (run) => resultText(kernel, run) });
    return plot && [html("h4", {}, title), plot];
  };
  show(
    target,
    heading,
    kernel.display !== kernel.name && html("p", { class: "quiet" }, kernel.display),
    isFailure(figure(kernel, "verdict")) && html("p", { class: "reason bad" }, reasonOf(kernel)),
    trend("Time in µs, with its interval", { name: "time", baseName: "baseTime", withInterval: true }),
    trend("Instructions", { name: "instructions", baseName: "baseInstructions" }),
    trend("Registers", { name: "regs", baseName: "baseRegs" }),
    legend(
      key("accent", "candidate"),
      key("skipped", "baseline"),
      breaks(kernel).size > 0 && html("span", { class: "key" }, "┊ new setup or source"),
    ),
    extraFields(kernel.extra),
  );
}
