// Users' names reach the page only as textContent, or escaped for Plotly's labels.
"use strict";

const FONT = { family: "system-ui, sans-serif", size: 12, color: "#333" };
const AXIS = { automargin: true, zeroline: false, showline: true, gridcolor: "#e8e8e8" };
const CONFIG = {
  responsive: true,
  modeBarButtons: [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "resetScale2d"]],
  displaylogo: false,
  showTips: false,
  typesetMath: false,
};
const byId = (id) => document.getElementById(id);
const add = (parent, tag, values) => parent.appendChild(Object.assign(document.createElement(tag), values));
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const seconds = (value) => `${value.toLocaleString("en", { maximumSignificantDigits: 4 })} s`;
const moment = (value) => value.toLocaleString("en", { maximumFractionDigits: 3 });

async function unpack(element) {
  const bytes = Uint8Array.from(atob(element.dataset.packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

// The first index from `low` up to `high` whose value is above `limit`.
function firstAbove(values, limit, low = 0, high = values.length) {
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] > limit) high = middle;
    else low = middle + 1;
  }
  return low;
}

async function drawFigure(figure) {
  const { keys, panels, wide } = await unpack(figure);
  const names = new Map(keys);
  const holders = wide.map((isWide) => add(figure.querySelector(".panels"), "div", { className: isWide ? "wide" : "" }));
  const plots = await Promise.all(panels.map(({ data, layout }, index) => {
    add(holders[index], "h3", { textContent: layout.meta });
    for (const trace of data) trace.name = escaped(names.get(trace.meta) ?? "");
    for (const axis of [layout.xaxis, layout.yaxis]) Object.assign(axis, AXIS, { nticks: innerWidth < 600 ? 5 : 7 });
    if (innerWidth < 600 && layout.annotations.length && layout.xaxis.type === "linear") layout.xaxis.range[1] *= 1.3;
    const look = { font: FONT, height: 320, margin: { l: 10, r: 10, t: 22, b: 10 }, showlegend: false };
    const touch = matchMedia("(pointer: coarse)").matches ? { dragmode: false } : {};
    return Plotly.newPlot(add(holders[index], "div"), data, { ...layout, ...look, ...touch }, CONFIG);
  }));
  for (const [colour, name] of keys) {
    const key = add(figure.querySelector(".keys"), "button", { textContent: name, ariaPressed: "true" });
    key.style.borderLeftColor = colour;
    key.onclick = () => {
      const visible = key.ariaPressed === "false";
      key.ariaPressed = String(visible);
      for (const plot of plots) {
        Plotly.restyle(plot, { visible: plot.data.map((trace) => (trace.meta === colour ? visible : trace.visible ?? true)) });
      }
    };
  }
}

// Spans go by executor and then by time. This adds their times, and where each executor's begin.
function indexed(spans, executors) {
  const { gap = [], length = [], executor = [] } = spans;
  const start = new Float64Array(gap.length), end = new Float64Array(gap.length);
  for (let at = 0, now = 0; at < gap.length; at++) {
    start[at] = (now += gap[at]) / 1e6;
    end[at] = (now += length[at]) / 1e6;
  }
  const first = Array.from({ length: executors + 1 }, (_, row) => firstAbove(executor, row - 1));
  return { ...spans, start, end, first };
}

function jobsInSystem({ arrival, end }) {
  const steps = [...arrival.map((time) => [time, 1]), ...end.map((time) => [time, -1])].sort((a, b) => a[0] - b[0]);
  const stride = Math.ceil(steps.length / 10000);
  let count = 0;
  const points = steps.map(([time, step]) => [time, (count += step)]).filter((_, at) => at % stride === 0);
  return { x: [points.map((point) => point[0])], y: [points.map((point) => point[1])] };
}

// Plotly has the axes, the zoom and the overview. The tasks go on a canvas under it, a pixel at a
// time, so that drawing takes about as long for a million of them as for a thousand.
async function drawGantt(holder) {
  const shared = await unpack(holder), [canvas, plot] = holder.children, tip = byId("tip");
  const rows = shared.executors.length, paths = new Map(shared.paths);
  const rgb = shared.colours.map((colour) => colour.match(/\w\w/g).map((part) => parseInt(part, 16)));
  const pixel = ([red, green, blue]) => new Uint32Array(Uint8Array.of(red, green, blue, 255).buffer)[0];
  const colours = rgb.map(pixel), GREY = pixel([226, 226, 226]), BLACK = pixel([0, 0, 0]);
  const jobName = (job) => `${job}: ${shared.jobs[job]}`;
  const stageName = (job, stage) => shared.stages[shared.picks[job]]?.[stage] ?? (stage < 0 ? "" : `stage ${stage}`);
  let run, view, click, followed = -1, isPending = false;

  function draw() {
    isPending = false;
    const area = plot.querySelector(".nsewdrag").getBoundingClientRect(), frame = holder.getBoundingClientRect();
    const scale = devicePixelRatio, width = Math.round(area.width * scale), height = Math.round(area.height * scale);
    if (!run || !width) return;
    Object.assign(canvas, { width, height });
    Object.assign(canvas.style, { left: `${area.x - frame.x}px`, top: `${area.y - frame.y}px`, width: `${area.width}px` });
    const [from, to] = view.x, [top, bottom] = [...view.y].sort((a, b) => a - b);
    const xOf = (time) => Math.round(((time - from) / (to - from)) * width);
    const yOf = (row) => Math.round(((row - 0.5 - top) / (bottom - top)) * height);
    const context = canvas.getContext("2d"), image = context.createImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer), line = new Uint32Array(width), labels = [];
    const { spans, transfers } = run, path = new Set(paths.get(followed));
    const paint = (y0, y1) => { for (let y = Math.max(y0, 0); y < Math.min(y1, height); y++) pixels.set(line, y * width); };
    for (let row = Math.max(Math.floor(top), 0); row < Math.min(bottom + 1, rows); row++) {
      const y0 = yOf(row), tall = yOf(row + 1) - y0, y1 = y0 + tall - (tall > 4);
      if (!tall) continue;
      const first = firstAbove(spans.end, from, spans.first[row], spans.first[row + 1]);
      const last = firstAbove(spans.start, to, first, spans.first[row + 1]);
      line.fill(0);
      for (let at = first; at < last; at++) {
        const job = spans.job[at], stage = spans.stage[at], isFollowed = job === followed || shared.jobs.length === 1;
        const x0 = Math.max(xOf(spans.start[at]), 0), wide = Math.min(xOf(spans.end[at]), width) - x0;
        const isGrey = followed >= 0 && !isFollowed, colour = Math.abs(isFollowed ? stage : job) % colours.length;
        // A task of under a pixel is drawn where that does not make an idle executor look busy.
        const least = isFollowed || last - first < width / 8 ? 1 : 0;
        line.fill(isGrey ? GREY : colours[colour], x0, x0 + Math.max(wide - (wide > 5), least));
        if (!isGrey && height / (bottom - top) >= 10 * scale && wide > 36 * scale) labels.push([at, colour, x0, wide, (y0 + y1) / 2]);
        if (isFollowed && path.has(stage)) labels.push([-1, y1 - y0, x0, wide, y0]);
      }
      paint(y0, y1);
      if (transfers.first[row] === transfers.first[row + 1]) continue;
      for (let at = transfers.first[row]; at < transfers.first[row + 1]; at++) {
        const x0 = Math.max(xOf(transfers.start[at]), 0), x1 = xOf(transfers.end[at]);
        if (x1 > x0 && (followed < 0 || transfers.job[at] === followed)) line.fill(BLACK, x0, x1);
      }
      paint(y1 - Math.max(Math.min(Math.round(tall / 6), 4 * scale), 1), y1);
    }
    context.putImageData(image, 0, 0);
    Object.assign(context, { font: `${11 * scale}px ${FONT.family}`, textBaseline: "middle", strokeStyle: "#d00", lineWidth: 2 * scale });
    for (const [at, detail, x, wide, y] of labels) {
      if (at < 0) {
        context.strokeRect(x, y, wide, detail);
        continue;
      }
      const job = spans.job[at], [red, green, blue] = rgb[detail];
      let text = job === followed || shared.jobs.length === 1 ? stageName(job, spans.stage[at]) : shared.jobs[job];
      const room = (wide - 8 * scale) / context.measureText(text).width;
      if (room < 1) text = `${text.slice(0, Math.max(Math.floor(text.length * room) - 2, 1))}…`;
      context.fillStyle = 0.3 * red + 0.6 * green + 0.1 * blue > 130 ? "#000" : "#fff";
      context.fillText(text, x + 3 * scale, y, wide - 4 * scale);
    }
  }

  // While a drag lasts, its ranges are only in the event.
  function redraw(moved = {}) {
    const range = (axis) => plot.layout[axis].range.map((end, at) => moved[`${axis}.range[${at}]`] ?? end);
    view = { x: range("xaxis"), y: range("yaxis") };
    if (!isPending) requestAnimationFrame(draw);
    isPending = true;
  }

  function under({ clientX, clientY }) {
    const area = canvas.getBoundingClientRect(), [from, to] = view.x, [bottom, top] = view.y;
    const across = (clientX - area.x) / area.width, down = (clientY - area.y) / area.height;
    const time = from + across * (to - from), place = top + down * (bottom - top), row = Math.round(place);
    if (Math.min(across, down, row) < 0 || Math.max(across, down) > 1 || row >= rows) return null;
    const slack = (to - from) / area.width, { spans, transfers } = run;
    const find = ({ start, end, first }, by) => {
      for (let at = first[row]; at < first[row + 1]; at++) if (start[at] - by <= time && time <= end[at] + by) return at;
      return -1;
    };
    const order = place - row > 0.25 ? [transfers, spans] : [spans, transfers];
    for (const by of [0, slack]) {
      for (const of of order) if (find(of, by) >= 0) return { of, at: find(of, by), row };
    }
    return null;
  }

  function hover(event) {
    const found = event.buttons ? null : under(event);
    tip.hidden = !found;
    if (!found) return;
    const { of, at, row } = found, job = of.job[at], tasks = of.tasks[at];
    const what = of === run.transfers ? "Data on its way" : tasks === 1 ? "1 task" : tasks < 0 ? "Work" : `${tasks} tasks`;
    const when = `${seconds(of.end[at] - of.start[at])}, from ${moment(of.start[at])} s`;
    tip.textContent = `Job ${jobName(job)}\n${stageName(job, of.stage[at])}\n${what}: ${when}\nExecutor ${shared.executors[row]}`;
    tip.style.left = `${Math.max(Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20), 0)}px`;
    tip.style.top = `${event.clientY - tip.offsetHeight - 10}px`;
  }

  function follow(job, shouldZoom) {
    followed = job;
    const [arrival, end] = [run.arrival[job], run.end[job]], margin = (end - arrival) / 20 || 1;
    const outlined = paths.has(job) ? " Those outlined in red decided its end." : "";
    byId("followed").textContent = job < 0 ? "" : `Job ${jobName(job)} arrives at ${moment(arrival)} s, and takes ${seconds(end - arrival)} under ${run.name}. Colours are its stages.${outlined}`;
    const line = (x) => ({ type: "line", x0: x, x1: x, y0: 0, y1: 1, yref: "paper", line: { width: 1, dash: "dot" } });
    const zoom = shouldZoom && job >= 0 ? { "xaxis.range": [arrival - margin, end + margin] } : {};
    return Plotly.relayout(plot, { shapes: job < 0 ? [] : [line(arrival), line(end)], ...zoom });
  }

  async function choose(button) {
    if (!button.run) {
      const stored = await unpack(button);
      button.run = { ...stored, name: button.textContent, spans: indexed(stored.spans, rows), transfers: indexed(stored.transfers, rows) };
    }
    run = button.run;
    for (const other of byId("schedulers").children) other.ariaPressed = String(other === button);
    await Plotly.restyle(plot, jobsInSystem(run), [0]);
    await follow(followed, false);
  }

  const whole = [0, shared.end || 1], ticks = shared.executors.map((_, row) => row).filter((row) => row % Math.ceil(rows / 16) === 0);
  const overview = { yaxis: "y2", mode: "lines", line: { shape: "hv", width: 1, color: "#0072b2" }, fill: "tozeroy", hovertemplate: "%{y} jobs<extra></extra>" };
  await Plotly.newPlot(plot, [overview, { x: [], y: [] }], {
    font: FONT, showlegend: false, modebar: { bgcolor: "#fff", color: "#999", activecolor: "#333" }, plot_bgcolor: "#0000", paper_bgcolor: "#0000", margin: { l: 10, r: 10, t: 26, b: 10 },
    height: 260 + Math.min(Math.max(30 * rows, 120), 520),
    xaxis: { ...AXIS, anchor: "y2", showgrid: false, range: [...whole], title: { text: "Time (s)", standoff: 0 }, tickformat: ",~f", nticks: 8, rangeslider: { range: [...whole], thickness: 0.06 } },
    yaxis: { ...AXIS, domain: [0.2, 1], showgrid: false, range: [rows - 0.5, -0.5], fixedrange: rows < 40, tickvals: ticks, ticktext: ticks.map((row) => escaped(shared.executors[row].slice(0, 16))), title: { text: "Executor" } },
    yaxis2: { ...AXIS, domain: [0, 0.16], rangemode: "tozero", nticks: 2, title: { text: "Jobs" } },
  }, { ...CONFIG, doubleClick: "reset" });
  plot.on("plotly_afterplot", () => redraw());
  plot.on("plotly_relayout", () => redraw());
  plot.on("plotly_relayouting", (moved) => plot.layout.dragmode === "pan" || !moved["xaxis.range[0]"] ? redraw(moved) : null);
  holder.addEventListener("pointermove", hover);
  holder.addEventListener("pointerleave", () => (tip.hidden = true));
  holder.addEventListener("click", (event) => {
    const found = under(event), job = found ? found.of.job[found.at] : -1;
    clearTimeout(click);
    if (!found || event.detail > 1) return;
    click = setTimeout(() => { // unless it turns out to be half of a double click
      follow(job === followed ? -1 : job, false);
      byId("job").value = followed < 0 ? "" : jobName(job);
    }, 300);
  });
  for (const button of byId("schedulers").children) button.onclick = () => choose(button);
  for (const job of shared.jobs.slice(0, 5000).keys()) add(byId("jobs"), "option", { value: jobName(job) });
  byId("job").onchange = ({ target }) => {
    const text = target.value.trim().toLowerCase(), number = Number(text.match(/^\d+(?=:|$)/)?.[0]);
    const named = shared.jobs.findIndex((name) => text && name.toLowerCase().includes(text));
    follow(number < shared.jobs.length ? number : named, true);
    if (text && followed < 0) byId("followed").textContent = "No job has that number or name.";
  };
  byId("whole").onclick = () => Plotly.relayout(plot, { "xaxis.range": [...whole], "yaxis.range": [rows - 0.5, -0.5] });
  await choose(byId("schedulers").firstElementChild);
  if (paths.size) await follow(shared.paths[0][0], true);
  else if (shared.window) await Plotly.relayout(plot, { "xaxis.range": shared.window });
}

(async () => {
  if (byId("gantt")) await drawGantt(byId("gantt"));
  for (const figure of document.querySelectorAll("figure")) {
    await new Promise((resume) => setTimeout(resume)); // the page answers in between
    await drawFigure(figure);
  }
  document.body.classList.add("drawn");
})();
