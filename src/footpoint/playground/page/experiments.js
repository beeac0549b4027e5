// Five guided experiments. A step edits the sketch, and reports what the server's fits then show.

import { fixed } from "./elements.js";
import { PLAIN, gaussian } from "./sketch.js";

const SCATTER = [
  [-4.2, -1.5], [-3.2, -2.2], [-2.1, -0.2], [-1.1, -1.1], [0.1, 0.9], [1, 0], [2.2, 1.9], [3.1, 0.8], [4.2, 2.4],
];
const CLUSTERS = [
  [-4, -1.9], [-3.7, -1], [-3.2, -2.1], [-3, -1.2], [3, 1.7], [3.2, 0.8], [3.7, 2], [4, 1.3], [0, -0.5],
];
const SLOPE = 0.3, LIFT = 3, GUESSES = 60, SAMPLES = 20;

const sum = (values) => values.reduce((total, value) => total + value, 0);
const slope = (fit) => fit.coefficients[1];
const onLine = (count) => [...Array(count).keys()].map((i) => (8 * i) / (count - 1) - 4).map((x) => [x, SLOPE * x]);

/** Lines near the solved one, which gives the search every advantage. */
async function guess(sketch, fitted) {
  sketch.set(PLAIN);
  const { coefficients, rss } = await fitted();
  const lines = Array.from({ length: GUESSES }, () => {
    const [height, tilt] = [coefficients[0] + 0.7 * gaussian(), coefficients[1] + 0.2 * gaussian()];
    return (x) => height + tilt * x;
  });
  sketch.keep(...lines.map((line) => [[-5, line(-5)], [5, line(5)]]));
  const best = Math.min(...lines.map((line) => sum(sketch.points.map(({ x, y }) => (y - line(x)) ** 2))));
  return `The best of ${GUESSES} guesses has Σ r² = ${fixed(best, 3)}. The solved line has ${fixed(rss, 3)}.`;
}

async function toss(sketch, fitted) {
  sketch.set(PLAIN);
  sketch.keep((await fitted()).curve);
  const point = sketch.points[Math.floor(Math.random() * sketch.points.length)];
  sketch.move(point, point.x, -Math.sign(point.y || 1) * (1.5 + 1.5 * Math.random()));
  sketch.select(point);
  const [[below, above], [clockwise, anticlockwise]] = (await fitted()).pulls.map((pair) => pair.map((v) => fixed(v)));
  return `The points pull up by ${above} and down by ${below}. ` +
    `They twist the line by ${anticlockwise} one way and ${clockwise} the other.`;
}

/** A step that loads the points, lifts one, and describes the fits before and after. */
const lift = (pairs, index, describe) => async (sketch, fitted) => {
  sketch.load(pairs);
  const before = await fitted(), point = sketch.points[index];
  sketch.keep(before.curve);
  sketch.move(point, point.x, point.y + LIFT);
  sketch.select(point);
  return describe(before, await fitted(), index);
};

function movement(before, after, index) {
  const moved = after.feet[index][1] - before.feet[index][1];
  return `The point rose by ${LIFT}, and the line under it by ${fixed(moved)}. ` +
    `Its leverage is ${fixed(after.leverage[index])}.`;
}

const slopes = (before, after) => `The slope was ${fixed(slope(before), 3)}, and is now ${fixed(slope(after), 3)}.`;

const resample = (count) => async (sketch, fitted) => {
  sketch.load(onLine(count));
  await fitted();
  const found = [];
  while (found.length < SAMPLES) {
    sketch.addNoise();
    await new Promise(requestAnimationFrame);
    found.push(slope(await fitted()));
  }
  const mean = sum(found) / SAMPLES, deviation = Math.sqrt(sum(found.map((s) => (s - mean) ** 2)) / (SAMPLES - 1));
  return `The slopes average ${fixed(mean, 3)}, with a standard deviation of ${fixed(deviation, 3)}.`;
};

export const EXPERIMENTS = [
  {
    name: "Solved",
    title: "The line is solved, not searched for",
    text: "The best line has the least sum of squared residuals, Σ r². Its height and slope come straight from " +
      "two linear equations, Σ r = 0 and Σ x·r = 0. Move the points as you like, and see if a search does better.",
    points: SCATTER,
    steps: { [`Guess ${GUESSES} lines`]: guess },
  },
  {
    name: "Balance",
    title: "Residuals balance",
    text: "Think of each residual as a spring between a point and a stiff rod. The rod rests where the pulls " +
      "cancel, Σ r = 0, and the twists cancel too, Σ x·r = 0. Drag any point and try to tip the balance.",
    points: SCATTER,
    steps: { "Throw a point across": toss },
  },
  {
    name: "Outliers",
    title: "An outlier at the edge moves the line more than one in the middle",
    text: "A point in the middle can only lift the line. One at the edge has a long lever, and turns it too. " +
      "Afterwards, choose Huber or absolute loss and see the line let go.",
    points: onLine(9),
    steps: {
      "Lift the middle point": lift(onLine(9), 4, movement),
      "Lift the edge point": lift(onLine(9), 0, movement),
    },
  },
  {
    name: "Noise",
    title: "Noise makes the estimate vary",
    text: `These points lie on a line of slope ${SLOPE}. Measure them again with simulated noise, and each sample ` +
      "gives another line. The lines are right on average, and more points draw them together.",
    points: onLine(6),
    steps: { [`${SAMPLES} samples of 6 points`]: resample(6), [`${SAMPLES} samples of 60 points`]: resample(60) },
  },
  {
    name: "Clusters",
    title: "A point between two clusters has no say in the slope",
    text: "The line pivots about the mean of x. A point right there has no lever: it can raise the whole line, " +
      "but never tilt it. Away from the mean it has a say again.",
    points: CLUSTERS,
    steps: {
      "Lift it in the middle": lift(CLUSTERS, 8, slopes),
      "Lift it off centre": lift(CLUSTERS.with(8, [-2, -0.5]), 8, slopes),
    },
  },
];
