"use strict";

function followCursor(plot) {
  const columns = JSON.parse(document.getElementById("columns").textContent);
  const cursor = document.getElementById("cursor");
  const [words, node, hint] = document.getElementById("readout").children;
  let at = 0;
  let pinned = false;

  function describe(column) {
    at = Math.max(0, Math.min(columns.length - 1, column));
    words.textContent = columns[at].words;
    node.textContent = columns[at].node;
  }
  function point(column) {
    describe(column);
    const x = `${(100 * (at + 0.5)) / columns.length}%`;
    for (const [name, value] of [["x1", x], ["x2", x], ["visibility", "visible"]]) cursor.setAttribute(name, value);
  }
  function pin(state) {
    pinned = state;
    hint.textContent = pinned ? "(pinned; click again to free it)" : "";
  }
  function rest() {
    if (pinned) return;
    describe(Number(plot.dataset.start));
    cursor.setAttribute("visibility", "hidden");
  }

  // A peak may be thinner than a pixel, so the pointer takes the highest column near it.
  function follow(event) {
    const box = plot.getBoundingClientRect();
    const under = (x) => Math.max(0, Math.min(columns.length - 1, Math.floor(((x - box.left) / box.width) * columns.length)));
    let best = under(event.clientX);
    for (let i = under(event.clientX - 3); i <= under(event.clientX + 3); i++) {
      if (columns[i].counted > columns[best].counted) best = i;
    }
    point(best);
  }
  plot.addEventListener("pointermove", (event) => pinned || follow(event));
  plot.addEventListener("click", (event) => {
    const before = at;
    follow(event);
    pin(!pinned || at !== before);
  });
  plot.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && rest());
  plot.addEventListener("blur", rest);
  plot.addEventListener("keydown", (event) => {
    if (event.key === "Escape") pin(false);
    const stride = event.shiftKey ? 25 : 1;
    const target = { ArrowLeft: at - stride, ArrowRight: at + stride, Home: 0, End: columns.length }[event.key];
    if (target === undefined) return;
    event.preventDefault();
    point(target);
  });
  rest();
}

async function copy(button) {
  const code = button.parentElement.querySelector("code");
  let outcome = "Copied";
  try {
    await navigator.clipboard.writeText(code.textContent);
  } catch {
    getSelection().selectAllChildren(code);
    if (!document.execCommand("copy")) outcome = "Selected";
  }
  button.textContent = outcome;
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

function openSegment(fragment) {
  const target = document.getElementById(fragment.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

// A long list of names is shortened, with a button that says so. Without this script it shows whole.
function clipLongText(segment) {
  const mostPixels = 200;
  for (const code of segment.querySelectorAll("code:not([data-measured])")) {
    code.dataset.measured = "";
    if (code.scrollHeight <= mostPixels) continue;
    code.classList.add("clipped");
    const button = Object.assign(document.createElement("button"), { type: "button", className: "unclip", textContent: "Show all" });
    button.addEventListener("click", () => {
      button.textContent = code.classList.toggle("clipped") ? "Show all" : "Show less";
    });
    code.after(button);
  }
}

function noteClippedWiring() {
  const diagrams = [...document.querySelectorAll(".scroll")];
  const note = document.getElementById("more-wiring");
  if (note) note.hidden = !diagrams.some((diagram) => diagram.scrollWidth > diagram.clientWidth + 1);
}

const plot = document.getElementById("plot");
if (plot) followCursor(plot);
for (const button of document.querySelectorAll(".copy")) {
  button.hidden = false;
  button.addEventListener("click", () => copy(button));
}
// The address does not change when the same box is clicked twice, so that is not enough to listen to.
for (const box of document.querySelectorAll(".wiring a")) {
  box.addEventListener("click", () => openSegment(box.getAttribute("href")));
}
for (const segment of document.querySelectorAll("details")) {
  segment.addEventListener("toggle", () => segment.open && clipLongText(segment));
}
addEventListener("hashchange", () => openSegment(location.hash));
addEventListener("resize", noteClippedWiring);
openSegment(location.hash);
noteClippedWiring();
