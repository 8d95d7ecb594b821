// What --explain counted for the chosen kernel: totals, annotated source and a roofline.

// Published figures in GB/s and f32 GFLOP/s, for a run that no GPU timed.
const NOMINAL_GPUS = [
  [120, "RTX 5090", 1792, 104800],
  [100, "B200", 7700, 75000],
  [90, "H100 SXM", 3350, 67000],
  [89, "RTX 4090", 1008, 82600],
  [86, "RTX 3090", 936, 35600],
  [0, "A100 SXM", 2039, 19500],
];

function costsTable({ columns, rows }, shares) {
  const kindOf = (i) => (columns[i].isNumber ? "number" : shares ? "code" : "label");
  const heat = (row) =>
    shares ? `background:color-mix(in srgb, var(--worse) ${Math.round(45 * shares[row])}%, transparent)` : null;
  return html("table", {},
    html("thead", {}, html("tr", {}, columns.map(({ title }, i) => html("th", { class: kindOf(i) }, title)))),
    html("tbody", {}, rows.map((cells, row) =>
      html("tr", { style: heat(row) }, cells.map((cell, i) => html("td", { class: kindOf(i) }, cell))))));
}

function roofsOf(costs) {
  const { rates } = costs.sides[0];
  if (rates?.copy_gb_per_s > 0 && rates.peak_f32_gflop_per_s > 0) {
    const about = "The slope is a measured copy of as many bytes. The flat roof is the f32 peak, which tensor cores can pass.";
    return { bandwidth: rates.copy_gb_per_s, peak: rates.peak_f32_gflop_per_s, about };
  }
  const sm = parseInt(costs.arch.slice(3), 10) || 0;
  const [, name, bandwidth, peak] = NOMINAL_GPUS.find(([least]) => sm >= least);
  return { bandwidth, peak, about: `The roofs are the published memory and f32 peaks of the ${name}.` };
}

// Both axes are logarithmic. A side that was not timed has a place on x alone, so it is a line.
function roofline(width, costs) {
  const sides = costs.sides.filter(({ flops, bytes }) => flops > 0 && bytes > 0)
    .map((side) => ({ ...side, intensity: side.flops / side.bytes, speed: side.rates?.gflop_per_s }));
  if (sides.length === 0) return html("p", { class: "quiet" }, "It does no floating-point arithmetic on global memory, so it has no place on a roofline.");
  const { bandwidth, peak, about } = roofsOf(costs);
  const decades = (values) => {
    const logs = values.filter((value) => value > 0).map(Math.log10);
    return [Math.floor(Math.min(...logs) - 0.2), Math.ceil(Math.max(...logs) + 0.2)];
  };
  const [left, right] = decades([peak / bandwidth, 1, ...sides.map((side) => side.intensity)]);
  const [low, high] = decades([peak, bandwidth * 10 ** left, ...sides.map((side) => side.speed)]);
  const [height, start, bottom] = [230, 58, 206];
  const x = (value) => start + ((Math.log10(value) - left) / (right - left)) * (width - start - 18);
  const y = (value) => bottom - ((Math.log10(value) - low) / (high - low)) * (bottom - MARGIN.top);
  const powers = (from, to) => Array.from({ length: to - from + 1 }, (_, i) => Number(`1e${from + i}`));
  const mark = ({ name, intensity, speed }) => {
    const kind = name === "baseline" ? " baseline" : "";
    return speed > 0
      ? svg("path", { class: `dots${kind}`, style: "stroke-width:10", d: `M${x(intensity)} ${y(speed)}h0` })
      : svg("path", { class: `line${kind}`, "stroke-dasharray": "4 4", d: `M${x(intensity)} ${bottom}V${y(Math.min(peak, bandwidth * intensity))}` });
  };
  const label = ({ name, intensity, speed }) =>
    `${name}: ${rounded(intensity, 3)} FLOP a byte, ${speed > 0 ? `${rounded(speed, 3)} GFLOP/s` : "not timed"}`;
  return [
    svg("svg", { width, height, role: "img" },
      powers(low, high).map((tick) => [
        svg("path", { class: "grid", d: `M${start} ${y(tick)}H${width - 18}` }),
        svg("text", { x: start - 7, y: y(tick) + 4, "text-anchor": "end" }, `${tick}`),
      ]),
      powers(left, right).map((tick) => svg("text", { x: x(tick), y: height - 6, "text-anchor": "middle" }, `${tick}`)),
      svg("path", { class: "roof", d: `M${start} ${y(bandwidth * 10 ** left)}L${x(peak / bandwidth)} ${y(peak)}H${width - 18}` }),
      sides.toReversed().map(mark)),
    legend(sides.map((side) => key(side.name === "baseline" ? "skipped" : "accent", label(side)))),
    html("p", { class: "quiet" }, about),
  ];
}

function drawCosts() {
  const costs = view.kernel?.costs;
  const target = byId("costs");
  target.hidden = !costs;
  if (!costs) return;
  const plot = html("div");
  show(
    target,
    html("h3", {}, `Costs of ${view.kernel.name} `,
      html("span", { class: "quiet" }, `as the emulator counted them in the run of ${RUNS[costs.run].date}; no count is a time`)),
    costs.costliest.map(([place, why]) => html("p", { class: "costly" }, html("code", {}, place), why)),
    html("div", { class: "scroll" }, costsTable(costs.lines, costs.shares)),
    costs.caveats.map((text) => html("p", { class: "quiet" }, text)),
    html("div", { class: "pair" }, html("div", { class: "scroll" }, costsTable(costs.totals)), plot),
  );
  show(plot, html("h4", {}, "Roofline: GFLOP/s by FLOP for each distinct byte"), roofline(plot.clientWidth, costs));
}
