"use strict";

function followCursor(plot) {
  const columns = JSON.parse(document.getElementById("columns").textContent);
  const cursor = document.getElementById("cursor");
  const [words, node] = document.getElementById("readout").children;
  let at = 0;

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
  function rest() {
    describe(Number(plot.dataset.start));
    cursor.setAttribute("visibility", "hidden");
  }

  // A peak may be thinner than a pixel, so the pointer takes the highest column near it.
  function follow(event) {
    const box = plot.getBoundingClientRect();
    const under = (x) => Math.max(0, Math.min(columns.length - 1, Math.floor(((x - box.left) / box.width) * columns.length)));
    let best = under(event.clientX);
    for (let i = under(event.clientX - 3); i <= under(event.clientX + 3); i++) {
      if (columns[i].live > columns[best].live) best = i;
    }
    point(best);
  }
  plot.addEventListener("pointermove", follow);
  plot.addEventListener("pointerdown", follow);
  plot.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && rest());
  plot.addEventListener("blur", rest);
  plot.addEventListener("keydown", (event) => {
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

function openLinkedSegment() {
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

const plot = document.getElementById("plot");
if (plot) followCursor(plot);
for (const button of document.querySelectorAll(".copy")) {
  button.hidden = false;
  button.addEventListener("click", () => copy(button));
}
addEventListener("hashchange", openLinkedSegment);
openLinkedSegment();
