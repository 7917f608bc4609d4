// The charts that come from matplotlib figures, and what they share with the Gantt chart.
// Users' names reach the page only as textContent, or escaped for Plotly's labels.
"use strict";

const IS_NARROW = innerWidth < 600, IS_TOUCH = matchMedia("(pointer: coarse)").matches;
const FONT = { family: "system-ui, sans-serif", size: 12, color: "#333" };
const AXIS = { automargin: true, zeroline: false, showline: true, gridcolor: "#e8e8e8" };
// A finger that drags scrolls the page, so zooming is left to the buttons there.
const LAYOUT = { font: FONT, showlegend: false, dragmode: IS_TOUCH ? false : "zoom", modebar: { bgcolor: "#fff", color: "#888", activecolor: "#333" } };
const CONFIG = {
  responsive: true,
  displayModeBar: IS_TOUCH || "hover",
  modeBarButtons: [[...(IS_TOUCH ? [] : ["zoom2d", "pan2d"]), "zoomIn2d", "zoomOut2d", "resetScale2d"]],
  displaylogo: false,
  showTips: false,
  typesetMath: false,
};
const byId = (id) => document.getElementById(id);
const add = (parent, tag, values) => parent.appendChild(Object.assign(document.createElement(tag), values));
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

// Break a label of Plotly's into lines of at most `width` letters, between words where it can.
function wrapped(label, width) {
  const letter = "(?:&\\w+;|[^&])", piece = new RegExp(`${letter}{1,${width}}(?= |$)|${letter}{1,${width}}`, "gu");
  return label.split("<br>").flatMap((line) => line.match(piece) ?? []).map((line) => line.trim()).join("<br>");
}

// Plotly's own ticks on a logarithmic axis are too dense, and any fixed ones vanish in a zoom.
function logTicks([from, to]) {
  const decades = Math.abs(to - from);
  if (decades < 0.7) return null;
  return decades < (IS_NARROW ? 1.8 : 2.4) ? "D2" : 1 + Math.floor(decades / (IS_NARROW ? 5 : 6));
}

function keepLogTicks(plot) {
  const changes = {};
  for (const name of ["xaxis", "yaxis"]) {
    const axis = plot.layout[name];
    if (axis.type !== "log" || axis.tickvals) continue;
    const dtick = logTicks(axis.range);
    if (dtick !== (axis.dtick ?? null)) Object.assign(changes, { [`${name}.dtick`]: dtick, [`${name}.tickmode`]: dtick ? "linear" : "auto" });
  }
  return Object.keys(changes).length && Plotly.relayout(plot, changes);
}

// Widen the x axis until the notes that start at a point end inside the plot.
function makeRoomForNotes(plot) {
  const area = plot.querySelector(".nsewdrag").getBoundingClientRect(), [from, to] = plot.layout.xaxis.range;
  let end = to;
  for (const note of plot.querySelectorAll(".annotation")) {
    const { x, xshift, xanchor } = plot.layout.annotations[note.dataset.index];
    const share = (note.getBoundingClientRect().width + xshift) / area.width;
    if (xanchor === "left" && share < 0.9) end = Math.max(end, from + (x - from) / (1 - share));
  }
  return end > to && Plotly.relayout(plot, { "xaxis.range": [from, end] });
}

async function drawPanel(holder, { data, layout, title }, keys) {
  add(holder, "h3", { textContent: title });
  const { xaxis, yaxis } = layout, hasNamedRows = yaxis.ticktext?.some((text) => /[^\d.,%-]/.test(text));
  for (const trace of data.filter((each) => each.hoverinfo !== "skip")) {
    trace.name = escaped(keys[trace.key]?.name ?? "");
    trace.meta = layout.meta.map((text) => wrapped(text, 32));
    const lines = [trace.name && "<b>%{fullData.name}</b>", trace.text && "%{text}", "%{meta[0]}: %{x}", !hasNamedRows && "%{meta[1]}: %{y}"];
    trace.hovertemplate = `${lines.filter(Boolean).join("<br>")}<extra></extra>`;
  }
  for (const axis of [xaxis, yaxis]) {
    Object.assign(axis, AXIS, { nticks: IS_NARROW ? 5 : 7 });
    axis.title = { text: wrapped(axis.title.text, axis === yaxis || IS_NARROW ? 30 : 60), standoff: 8 };
    if (IS_NARROW) axis.ticktext &&= axis.ticktext.map((text) => wrapped(text, 16));
  }
  for (const note of IS_NARROW ? layout.annotations : []) Object.assign(note, { text: wrapped(note.text, 16), align: "left" });
  const texts = hasNamedRows ? [...yaxis.ticktext, ...layout.annotations.map((note) => note.text)] : [];
  const rowHeight = 8 + 15 * Math.max(1, ...texts.map((text) => text.split("<br>").length));
  const height = Math.max(320, hasNamedRows ? 90 + rowHeight * yaxis.ticktext.length : 0);
  const plot = await Plotly.newPlot(add(holder, "div"), data, { ...layout, ...LAYOUT, height, margin: { l: 10, r: 18, t: 28, b: 10 } }, CONFIG);
  await makeRoomForNotes(plot);
  await keepLogTicks(plot);
  plot.on("plotly_relayout", () => keepLogTicks(plot));
  return plot;
}

// A sample of the line, or else a square of the colour.
function keySample({ colour, dashes }) {
  const create = (tag, attributes) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return element;
  };
  const sample = create("svg", { class: "key" });
  const shape = dashes ? { d: "M0 5H36", "stroke-width": 2.5, "stroke-dasharray": dashes.join(" ") } : { d: "M13 5H23", "stroke-width": 10 };
  sample.append(create("path", { stroke: colour, ...shape }));
  return sample;
}

async function drawFigure(figure) {
  const { keys, panels } = await unpack(figure.dataset.packed);
  const holders = panels.map(({ isWide }) => add(figure.querySelector(".panels"), "div", { className: isWide ? "wide" : "" }));
  const plots = await Promise.all(panels.map((panel, index) => drawPanel(holders[index], panel, keys)));
  for (const [index, key] of keys.entries()) {
    const button = add(figure.querySelector(".keys"), "button", { textContent: key.name, ariaPressed: "true" });
    button.prepend(keySample(key));
    button.onclick = () => {
      const visible = button.ariaPressed === "false";
      button.ariaPressed = String(visible);
      for (const plot of plots) {
        Plotly.restyle(plot, { visible: plot.data.map((trace) => (trace.key === index ? visible : trace.visible ?? true)) });
      }
    };
  }
}

addEventListener("DOMContentLoaded", async () => {
  if (byId("gantt")) await drawGantt(byId("gantt"));
  for (const figure of document.querySelectorAll("figure")) {
    await new Promise((resume) => setTimeout(resume)); // the page answers in between
    await drawFigure(figure);
  }
  document.body.classList.add("drawn");
});
