// The panel that offers the experiments and runs their steps.

import { element, find } from "./elements.js";
import { EXPERIMENTS } from "./experiments.js";

class Interruption extends Error {}

/** Counts the user's presses. A step gives way to whatever they do next. */
let presses = 0;

/** Keeps each formula on one line. */
const unbroken = (text) => text.replace(/Σ | = /g, (gap) => gap.replaceAll(" ", "\u00a0"));

/** Returns a function that starts the chosen experiment afresh. */
export function connectGuide(sketch) {
  let chosen = EXPERIMENTS[0];
  const buttons = EXPERIMENTS.map((each) => element("button", { onclick: () => start(each) }, each.name));

  function start(experiment = chosen) {
    chosen = experiment;
    buttons.forEach((button, i) => button.setAttribute("aria-pressed", EXPERIMENTS[i] === chosen));
    const steps = Object.entries(chosen.steps).map(([label, step]) => stepRow(label, step, sketch));
    const text = element("p", {}, unbroken(chosen.text));
    find("#guide").replaceChildren(element("h3", {}, chosen.title), text, ...steps);
    sketch.load(chosen.points);
  }

  for (const name of ["click", "input"]) document.addEventListener(name, () => presses++, { capture: true });
  find("#chooser").append(...buttons);
  return start;
}

function stepRow(label, step, sketch) {
  const result = element("output");
  let runs = 0;

  async function onclick() {
    const began = presses, run = ++runs;
    const fitted = async () => {
      const fit = await sketch.fit();
      if (presses !== began) throw new Interruption("");
      if (!fit) throw new Interruption(sketch.answer.notes.join(" "));
      return fit;
    };
    result.value = "…";
    const text = await step(sketch, fitted).catch((error) => {
      if (error instanceof Interruption) return error.message;
      throw error;
    });
    if (run === runs) result.value = unbroken(text);
  }

  return element("div", { className: "step" }, element("button", { onclick }, label), result);
}
