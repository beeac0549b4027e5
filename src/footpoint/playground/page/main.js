// Connects the sketch to the plane, the readouts, the guide, and the buttons and switches.

import { find } from "./elements.js";
import { connectGuide } from "./guide.js";
import { connectPlane, focusSelected } from "./plane.js";
import { connectReadouts } from "./readouts.js";
import { HEIGHT, MOST_POINTS, Sketch, WIDTH } from "./sketch.js";

const RIDGES = [0, 0.1, 1, 10, 100, 1000, 10000];

const LOSSES = {
  squared: "Minimises Σ r². A far point pulls hardest.",
  huber: "Squares the small residuals, and caps the pull of the large ones.",
  absolute: "Minimises Σ |r|. Every point pulls equally hard, as in a median.",
  total: "Minimises the squared perpendicular distances, for when x is as noisy as y.",
};

const sketch = new Sketch();
const form = find("#switches"), { loss, degree, ridge } = form.elements;

connectPlane(sketch);
connectReadouts(sketch);
const restart = connectGuide(sketch);

form.oninput = () => sketch.set({ loss: loss.value, degree: Number(degree.value), ridge: RIDGES[ridge.value] });
form.onsubmit = (event) => event.preventDefault();

find("#noise").onclick = () => sketch.addNoise();
find("#remove").onclick = () => sketch.remove(sketch.selected);
find("#clear").onclick = () => sketch.load([], sketch.switches);
find("#reset").onclick = () => restart();
find("#add").onclick = () => {
  sketch.add(...[WIDTH, HEIGHT].map((edge) => edge * (Math.random() - 0.5)));
  focusSelected(sketch);
};

sketch.addEventListener("change", () => {
  const { switches, points, selected, answer } = sketch;
  loss.value = switches.loss;
  degree.value = switches.degree;
  ridge.value = RIDGES.indexOf(switches.ridge);
  for (const name of ["degree", "ridge"]) {
    const text = `${switches[name] || "none"}`;
    form.elements[name].setAttribute("aria-valuetext", text);
    find(`#${name}-value`).textContent = text;
    find(`#${name}-value`).classList.toggle("unused", answer?.unused.includes(name) ?? false);
  }
  find("#about-loss").textContent = LOSSES[switches.loss];
  find("#add").disabled = points.length >= MOST_POINTS;
  find("#remove").disabled = !selected;
  find("#noise").disabled = find("#clear").disabled = !points.length;
  find("#points").classList.toggle("crowded", points.length > 15);
});

restart();
