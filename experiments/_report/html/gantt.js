// The Gantt chart. A job goes by its place in `shared.numbers`, which has its number in the sequence.

const seconds = (value) => `${value.toLocaleString("en", value < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 })} s`;
const moment = (value) => value.toLocaleString("en", { maximumFractionDigits: 3 });

// The first index from `low` up to `high` whose value is above `limit`.
function firstAbove(values, limit, low = 0, high = values.length) {
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] > limit) high = middle;
    else low = middle + 1;
  }
  return low;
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

// The job that a reader means. "report 1" is that job if there is one, and only then "report 10".
function jobCalled(typed, { numbers, jobs, titles }) {
  const text = typed.trim().toLowerCase(), number = text.match(/^\d+(?=:|$)/);
  if (!text) return -1;
  if (number && numbers.includes(Number(number[0]))) return numbers.indexOf(Number(number[0]));
  const words = (name) => ` ${name.toLowerCase().split(/[^\p{L}\p{N}]+/u).filter(Boolean).join(" ")} `;
  const tests = [
    (name, job) => [name, titles[job]].some((each) => each.toLowerCase() === text),
    (name) => words(text).trim() && words(name).includes(words(text)),
    (name) => name.toLowerCase().includes(text),
  ];
  return tests.map((test) => jobs.findIndex(test)).find((job) => job >= 0) ?? -1;
}

// Plotly has the axes, the zoom and the overview. The tasks go on a canvas under it, a pixel at a
// time, so that drawing takes about as long for a million of them as for a thousand.
async function drawGantt(holder) {
  const [canvas, plot] = holder.children, tip = byId("tip");
  const pixel = ([red, green, blue]) => new Uint32Array(Uint8Array.of(red, green, blue, 255).buffer)[0];
  const GREY = pixel([226, 226, 226]), BLACK = pixel([0, 0, 0]);
  const jobName = (job) => `${shared.numbers[job]}: ${shared.jobs[job]}`;
  const stageName = (job, stage) => shared.stages[shared.picks[job]]?.[stage] ?? (stage < 0 ? "" : `stage ${stage}`);
  let shared, schedules, rows, paths, rgb, colours; // of the chosen sequence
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
    const { spans, transfers } = run, path = new Set(paths.get(shared.numbers[followed]));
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
        const isGrey = followed >= 0 && !isFollowed, colour = Math.abs(isFollowed ? stage : shared.numbers[job]) % colours.length;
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
      let text = job === followed || shared.jobs.length === 1 ? stageName(job, spans.stage[at]) : shared.titles[job];
      const room = (wide - 8 * scale) / context.measureText(text).width;
      const letters = Math.floor(text.length * room) - 2;
      if (room < 1) text = letters > 6 ? `${text.slice(0, letters)}…` : text.match(/\d{1,4}/)?.[0] ?? "";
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
    if (!run) return null;
    const area = canvas.getBoundingClientRect(), [from, to] = view.x, [bottom, top] = view.y;
    const across = (clientX - area.x) / area.width, down = (clientY - area.y) / area.height;
    const time = from + across * (to - from), place = top + down * (bottom - top), row = Math.round(place);
    if (Math.min(across, down, row) < 0 || Math.max(across, down) > 1 || row >= rows) return null;
    const slack = ((IS_TOUCH ? 8 : 1) * (to - from)) / area.width, { spans, transfers } = run;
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

  function showTip(found, { pageX, pageY }) {
    tip.hidden = !found;
    if (!found) return;
    const { of, at, row } = found, job = of.job[at], tasks = of.tasks[at];
    const what = of === run.transfers ? "Data on its way" : tasks === 1 ? "1 task" : tasks < 0 ? "Work" : `${tasks} tasks`;
    const when = `${seconds(of.end[at] - of.start[at])}, from ${moment(of.start[at])} s`;
    tip.textContent = `Job ${jobName(job)}\n${stageName(job, of.stage[at])}\n${what}: ${when}\nExecutor ${shared.executors[row]}`;
    tip.style.left = `${Math.max(Math.min(pageX + 12, innerWidth - tip.offsetWidth - 20), 0)}px`;
    tip.style.top = `${pageY - tip.offsetHeight - 10}px`;
  }

  // Lines between machines, shade where tasks were not kept, and the followed job's stay.
  function shapes() {
    const border = (row) => ({ type: "line", xref: "paper", x0: 0, x1: 1, y0: row - 0.5, y1: row - 0.5, line: { width: 1, color: "#333" } });
    const shade = ([x0, x1]) => ({ type: "rect", x0, x1, yref: "y domain", y0: 0, y1: 1, fillcolor: "#c9cdd4", line: { width: 0 } });
    const mark = (x) => ({ type: "line", x0: x, x1: x, y0: 0, y1: 1, yref: "paper", line: { width: 1, dash: "dot" } });
    const gaps = [];
    let covered = 0;
    for (const [start, end] of [...shared.periods, [shared.end, shared.end]]) {
      if (start > covered) gaps.push([covered, start]);
      covered = Math.max(covered, end);
    }
    const stay = followed in run.end ? [run.arrival[followed], run.end[followed]] : [];
    return [...gaps.map(shade), ...shared.borders.map(border), ...stay.map(mark)];
  }

  function follow(job, shouldZoom) {
    followed = job;
    const [arrival, end] = [run.arrival[job], run.end[job]], margin = (end - arrival) / 20 || 1;
    let text = job < 0 ? "" : `Job ${jobName(job)} is not submitted under ${run.name}.`;
    if (job in run.end) {
      const outlined = paths.has(shared.numbers[job]) ? " Those outlined in red decided its end." : "";
      text = `Job ${jobName(job)} arrives at ${moment(arrival)} s, and takes ${seconds(end - arrival)} under ${run.name}. Colours are its stages.${outlined}`;
    }
    byId("followed").textContent = text;
    byId("job").value = job < 0 ? "" : jobName(job);
    const zoom = shouldZoom && job in run.end ? { "xaxis.range": [arrival - margin, end + margin] } : {};
    return Plotly.relayout(plot, { shapes: shapes(), ...zoom });
  }

  async function chooseScheduler(index) {
    const buttons = [...byId("schedulers").children], option = byId("sequence").selectedOptions[0];
    if (!schedules[index]) {
      const stored = await unpack(option.dataset.schedules.split(" ")[index]);
      schedules[index] = { ...stored, index, name: buttons[index].textContent, spans: indexed(stored.spans, rows), transfers: indexed(stored.transfers, rows) };
    }
    run = schedules[index];
    buttons.forEach((button, at) => (button.ariaPressed = String(at === index)));
    await Plotly.restyle(plot, run.overview, [0]);
    // The view stays, for a fair comparison, unless the followed job would leave it.
    const [from, to] = plot.layout.xaxis.range;
    await follow(followed, run.arrival[followed] < from || run.end[followed] > to);
  }

  async function chooseSequence(number, scheduler) {
    byId("sequence").value = number;
    const loaded = await unpack(byId("sequence").selectedOptions[0].dataset.packed);
    [shared, run, schedules, followed] = [loaded, null, [], -1];
    rows = shared.executors.length;
    paths = new Map(shared.paths);
    rgb = shared.colours.map((colour) => colour.match(/\w\w/g).map((part) => parseInt(part, 16)));
    colours = rgb.map(pixel);
    byId("jobs").replaceChildren(...shared.jobs.slice(0, 5000).map((_, job) => new Option("", jobName(job))));
    const whole = [0, shared.end || 1], hasPlaces = shared.ticks.some(([, text]) => isNaN(text));
    const overview = { yaxis: "y2", mode: "lines", line: { shape: "hv", width: 1, color: "#0072b2" }, fill: "tozeroy", hovertemplate: "%{y} jobs at %{x:,.0f} s<extra></extra>" };
    const ticks = { tickvals: shared.ticks.map(([row]) => row), ticktext: shared.ticks.map(([, text]) => escaped(text).replace(/, (?=machine)/, IS_NARROW ? "<br>" : ", ")) };
    await Plotly.react(plot, [overview, { x: [], y: [] }], {
      ...LAYOUT, plot_bgcolor: "#0000", paper_bgcolor: "#0000", margin: { l: 10, r: 18, t: 28, b: 10 },
      height: 260 + Math.min(Math.max(30 * rows, 120), IS_NARROW ? 380 : 520),
      xaxis: { ...AXIS, anchor: "y2", showgrid: false, range: [...whole], ticksuffix: " s", tickformat: ",~f", nticks: IS_NARROW ? 4 : 8, rangeslider: { range: [...whole], thickness: 0.06 } },
      yaxis: { ...AXIS, ...ticks, domain: [0.2, 1], showgrid: false, range: [rows - 0.5, -0.5], fixedrange: rows < 40 || IS_TOUCH, title: { text: hasPlaces ? "" : "Executor" } },
      yaxis2: { ...AXIS, domain: [0, 0.16], rangemode: "tozero", fixedrange: true, nticks: 2, title: { text: "Jobs" } },
    }, { ...CONFIG, doubleClick: "reset" });
    await chooseScheduler(scheduler);
    if (paths.size) await follow(shared.numbers.indexOf(shared.paths[0][0]), true);
    else if (shared.window) await Plotly.relayout(plot, { "xaxis.range": [...shared.window] });
  }

  // Each change waits for the last, since unpacking and drawing take a while.
  let latest = chooseSequence(byId("sequence").value, Number(byId("schedulers").dataset.baseline));
  const inTurn = (change) => (latest = latest.then(change));
  await latest;
  plot.on("plotly_afterplot", () => redraw());
  plot.on("plotly_relayout", () => redraw());
  plot.on("plotly_relayouting", (moved) => plot.layout.dragmode === "pan" || !moved["xaxis.range[0]"] ? redraw(moved) : null);
  redraw();
  holder.addEventListener("pointermove", (event) => event.pointerType === "touch" || showTip(event.buttons ? null : under(event), event));
  holder.addEventListener("pointerleave", () => (tip.hidden = true));
  holder.addEventListener("click", (event) => {
    const found = under(event), job = found ? found.of.job[found.at] : -1;
    showTip(found, event);
    clearTimeout(click);
    if (!found || event.detail > 1) return;
    // A click follows the job, unless it turns out to be half of a double click.
    click = setTimeout(() => inTurn(() => follow(job === followed ? -1 : job, false)), 300);
  });
  document.addEventListener("click", (event) => holder.contains(event.target) || (tip.hidden = true));
  [...byId("schedulers").children].forEach((button, index) => (button.onclick = () => inTurn(() => chooseScheduler(index))));
  byId("sequence").onchange = ({ target: { value } }) => inTurn(() => chooseSequence(value, run.index));
  byId("job").onchange = ({ target: { value } }) => inTurn(async () => {
    await follow(jobCalled(value, shared), true);
    if (value.trim() && followed < 0) byId("followed").textContent = `No job here is called ${value}.`;
  });
  byId("whole").onclick = () => Plotly.relayout(plot, { "xaxis.range": [0, shared.end || 1], "yaxis.range": [rows - 0.5, -0.5] });
  for (const link of document.querySelectorAll(".link")) {
    link.onclick = () => inTurn(async () => {
      await chooseSequence(link.dataset.sequence, Number(link.dataset.scheduler));
      await follow(shared.numbers.indexOf(Number(link.dataset.job)), true);
      byId("timeline").scrollIntoView();
    });
  }
}
