// The points and switches, kept in step with the fit that the server computes for them.

/** Half the plane's width and height. Its units are square, so that right angles look right. */
export const WIDTH = 5, HEIGHT = 3.5;
export const MOST_POINTS = 100;
export const PLAIN = { loss: "squared", degree: 1, ridge: 0 };

const NOISE = 0.5;
const MOST_GHOSTS = 100;

const within = (value, edge) => Math.round(100 * Math.max(-edge, Math.min(edge, value))) / 100;

export const gaussian = () => Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random());

/** Fires "change" when it is edited, and "answer" when a fit arrives. */
export class Sketch extends EventTarget {
  /** Each has x, y, and the height `home` about which noise scatters it. */
  points = [];
  selected = null;
  switches = PLAIN;
  /** Curves that stay faintly behind the fit. */
  ghosts = [];
  /** The server's last word, with the points and switches that it is about. */
  answer = null;

  #stale = false;
  #request = null;

  get busy() {
    return this.#request !== null;
  }

  /** Resolves to the fit of the sketch as it now is, or to null if it has none. */
  async fit() {
    await this.#request;
    return this.answer.fit;
  }

  load(pairs, switches = PLAIN) {
    this.points = pairs.map(([x, y]) => place({}, x, y));
    this.selected = null;
    this.set(switches);
  }

  set(switches) {
    this.switches = switches;
    this.ghosts = [];
    this.#refit();
  }

  select(point) {
    this.selected = point;
    this.#fire("change");
  }

  add(x, y) {
    if (this.points.length >= MOST_POINTS) return;
    this.selected = place({}, x, y);
    this.points.push(this.selected);
    this.#refit();
  }

  move(point, x, y) {
    place(point, x, y);
    this.#refit();
  }

  remove(point) {
    const index = this.points.indexOf(point);
    this.points = this.points.filter((other) => other !== point);
    this.selected = this.points[index] ?? this.points.at(-1) ?? null;
    this.#refit();
  }

  keep(...curves) {
    this.ghosts = [...this.ghosts, ...curves].slice(-MOST_GHOSTS);
    this.#fire("change");
  }

  /** Noise replaces earlier noise, so the ghosts are fits to independent samples, not to a random walk. */
  addNoise() {
    if (this.answer?.fit && !this.busy) this.keep(this.answer.fit.curve);
    for (const point of this.points) point.y = within(point.home + NOISE * gaussian(), HEIGHT);
    this.#refit();
  }

  /** One request is out at a time, and the next takes the newest state: a fast drag builds no queue. */
  #refit() {
    this.#stale = true;
    this.#request ??= this.#catchUp();
    this.#fire("change");
  }

  async #catchUp() {
    while (this.#stale) {
      this.#stale = false;
      const { switches } = this, points = [...this.points], pairs = points.map(({ x, y }) => [x, y]);
      this.answer = { ...(await ask({ points: pairs, ...switches })), points, pairs, switches };
      this.#fire("answer");
    }
    this.#request = null;
    this.#fire("change");
  }

  #fire(name) {
    this.dispatchEvent(new Event(name));
  }
}

function place(point, x, y) {
  return Object.assign(point, { x: within(x, WIDTH), y: within(y, HEIGHT), home: within(y, HEIGHT) });
}

async function ask(scene) {
  const failure = (note) => ({ fit: null, notes: [note], unused: [] });
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch("fit", { method: "POST", headers, body: JSON.stringify(scene) });
    return response.ok ? await response.json() : failure(`The server could not fit this (status ${response.status}).`);
  } catch {
    return failure("The server does not answer. Run “footpoint playground” again, and open the address it prints.");
  }
}
