// The plane: drawing on it, and editing its points by mouse, touch and keyboard.

import { element, find, fixed, shape } from "./elements.js";
import { HEIGHT, WIDTH } from "./sketch.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const STEP = 0.1, STRIDE = 0.5;
/** The radius of the halo at a leverage of one. Its area is in proportion. */
const HALO = 0.6;
/** Heights are cut off here, far out of sight, since browsers misdraw enormous coordinates. */
const FAR = 1e4;

const plane = find("#plane");
/** Points are real buttons above the drawing: they take focus, and keep their size on a small screen. */
const buttons = new WeakMap();

const path = (pairs) => "M" + pairs.map(([x, y]) => [x, Math.max(-FAR, Math.min(FAR, y))]).join("L");

export function connectPlane(sketch) {
  drawGrid();
  followPointers(sketch);
  sketch.addEventListener("change", () => drawPoints(sketch));
  sketch.addEventListener("change", ghostPainter(sketch));
  sketch.addEventListener("answer", () => drawFit(sketch.answer));
}

export function focusSelected(sketch) {
  (buttons.get(sketch.selected) ?? find("#add")).focus({ preventScroll: true });
}

function position(node, x, y) {
  node.style.left = `${50 + (50 * x) / WIDTH}%`;
  node.style.top = `${50 - (50 * y) / HEIGHT}%`;
  return node;
}

function drawGrid() {
  const inside = (edge) => Array.from({ length: 2 * Math.ceil(edge) - 1 }, (_, i) => i + 1 - Math.ceil(edge));
  const columns = inside(WIDTH), rows = inside(HEIGHT);
  const lines = [...columns.map((x) => `M${x} ${-HEIGHT}V${HEIGHT}`), ...rows.map((y) => `M${-WIDTH} ${y}H${WIDTH}`)];
  find("#grid").setAttribute("d", lines.join(""));
  find("#ticks").append(
    ...columns.map((x) => position(element("span", { className: "x" }, fixed(x, 0)), x, -HEIGHT)),
    ...rows.map((y) => position(element("span", { className: "y" }, fixed(y, 0)), -WIDTH, y)),
  );
}

function drawPoints(sketch) {
  const layer = find("#points"), wanted = new Set(sketch.points.map((point) => buttonOf(point, sketch)));
  for (const button of [...layer.children]) if (!wanted.has(button)) button.remove();
  sketch.points.forEach((point, index) => {
    const button = position(buttons.get(point), point.x, point.y);
    button.setAttribute("aria-label", `Point ${index + 1} at ${fixed(point.x)}, ${fixed(point.y)}`);
    button.classList.toggle("selected", point === sketch.selected);
    button.classList.toggle("leftmost", point.x < 1.1 - WIDTH);
    if (!button.isConnected) layer.append(button);
  });
  plane.setAttribute("aria-busy", sketch.busy);
}

function ghostPainter(sketch) {
  let drawn;
  return () => {
    if (drawn === sketch.ghosts) return;
    drawn = sketch.ghosts;
    find("#ghosts").replaceChildren(...drawn.map((curve) => shape("path", { d: path(curve) })));
  };
}

function drawFit({ fit, points, pairs }) {
  const halo = ([cx, cy], i) => shape("circle", { cx, cy, r: HALO * Math.sqrt(fit.leverage[i]) });
  find("#curve").setAttribute("d", fit ? path(fit.curve) : "");
  find("#residuals").setAttribute("d", fit ? pairs.map((pair, i) => path([pair, fit.feet[i]])).join("") : "");
  find("#halos").replaceChildren(...(fit ? pairs.map(halo) : []));
  points.forEach((point, i) => {
    buttons.get(point).dataset.leverage = fit ? fixed(fit.leverage[i]) : "";
  });
}

function buttonOf(point, sketch) {
  if (!buttons.has(point)) {
    const onfocus = () => sketch.select(point), onkeydown = (event) => press(event, point, sketch);
    buttons.set(point, element("button", { className: "point", onfocus, onkeydown }));
  }
  return buttons.get(point);
}

function press(event, point, sketch) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key in ARROWS) {
    const [right, up] = ARROWS[event.key], step = event.shiftKey ? STRIDE : STEP;
    sketch.move(point, point.x + step * right, point.y + step * up);
  } else if (event.key === "Delete" || event.key === "Backspace") {
    sketch.remove(point);
    focusSelected(sketch);
  } else {
    return;
  }
  event.preventDefault();
}

function coordinates({ clientX, clientY }) {
  const box = plane.getBoundingClientRect();
  return [WIDTH * ((2 * (clientX - box.left)) / box.width - 1), HEIGHT * (1 - (2 * (clientY - box.top)) / box.height)];
}

/** Buttons are as wide as a finger and so overlap: the one on top may not be the one that was meant. */
function nearest(points, [x, y]) {
  const distance = (point) => Math.hypot(point.x - x, point.y - y);
  return points.reduce((best, point) => (distance(point) < distance(best) ? point : best));
}

function followPointers(sketch) {
  const drags = new Map();
  let pressed = null, pressedBefore = null;

  plane.onpointerdown = (event) => {
    const [x, y] = coordinates(event);
    const onPoint = event.button === 0 && event.target.matches(".point");
    [pressedBefore, pressed] = [pressed, onPoint ? nearest(sketch.points, [x, y]) : null];
    if (!pressed) return;
    drags.set(event.pointerId, { point: pressed, dx: pressed.x - x, dy: pressed.y - y });
    plane.setPointerCapture(event.pointerId);
    sketch.select(pressed);
    focusSelected(sketch);
  };
  plane.onmousedown = (event) => event.preventDefault(); // it would give the focus to the button on top
  plane.onpointermove = (event) => {
    const drag = drags.get(event.pointerId), [x, y] = coordinates(event);
    if (drag) sketch.move(drag.point, x + drag.dx, y + drag.dy);
  };
  plane.onlostpointercapture = (event) => drags.delete(event.pointerId);
  // A click and not a press, so that a finger can still scroll the page from the empty plane.
  plane.onclick = (event) => {
    if (pressed || event.detail === 0) return;
    sketch.add(...coordinates(event));
    focusSelected(sketch);
  };
  plane.ondblclick = () => {
    if (pressed && pressed === pressedBefore) sketch.remove(pressed);
  };
}
