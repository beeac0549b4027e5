// The fit in words and numbers: the equation, Aᵀr, and each point's residual and leverage.

import { brief, element, find, fixed } from "./elements.js";

/** A sum under this share of its terms is rounding error. */
const ROUNDING = 1e-9;

const BALANCES = {
  squared: "Every entry is zero: r is perpendicular to each column of A. That is what least squares means.",
  ridge: "The residuals still add up to zero. Each other entry is the ridge times its coefficient.",
  huber: "Huber’s loss balances residuals that are cut off at a threshold, so these need not be zero.",
  absolute: "Absolute loss balances only the signs of the residuals, so these need not be zero.",
  total: "Total loss balances perpendicular distances. Of these vertical ones, only the plain sum is zero.",
};

const power = (exponent) => ["", "x", "x²", "x³", "x⁴", "x⁵", "x⁶", "x⁷"][exponent];
const columns = (degree) => ["1", "x", ...(degree > 2 ? ["…"] : []), ...(degree > 1 ? [power(degree)] : [])].join(", ");
const row = (...cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));

export function connectReadouts(sketch) {
  sketch.addEventListener("answer", () => {
    const { fit, notes, pairs, switches } = sketch.answer;
    const kind = switches.loss === "squared" && switches.ridge ? "ridge" : switches.loss;
    if (find("#notes").textContent !== notes.join(" ")) find("#notes").textContent = notes.join(" ");
    find("#equation").textContent = fit ? equation(fit.coefficients) : "No fit";
    find("#equation").classList.toggle("long", fit?.coefficients.length > 3);
    find("#columns").textContent = fit ? `A = [${columns(fit.coefficients.length - 1)}]` : "";
    find("#rss").textContent = fit ? `Σ r² = ${fixed(fit.rss, 3)}` : "";
    find("#about-balance").textContent = fit ? BALANCES[kind] : "";
    find("#balance tbody").replaceChildren(...(fit ? balanceRows(fit) : []));
    find("#leverage tbody").replaceChildren(...(fit ? pointRows(fit, pairs) : []));
  });
  sketch.addEventListener("change", () => {
    const selected = sketch.answer?.points.indexOf(sketch.selected);
    [...find("#leverage tbody").rows].forEach((line, i) => line.classList.toggle("selected", i === selected));
  });
}

/** No-break spaces keep each term with its sign when the line wraps. */
function equation(coefficients) {
  const terms = coefficients.map((value, exponent) => {
    const shown = Math.abs(value) * 5 ** exponent < ROUNDING ? 0 : value;
    return exponent ? `${shown < 0 ? "−" : "+"}\u00a0${brief(Math.abs(shown))}${power(exponent)}` : brief(shown);
  });
  return `y = ${terms.join(" ")}`;
}

function bar(className, share) {
  const made = element("i", { className });
  made.style.width = `${100 * share}%`;
  return element("span", { className: "track" }, made);
}

function balanceRows({ balance, pulls }) {
  return balance.map((sum, exponent) => {
    const [down, up] = pulls[exponent], noise = ROUNDING * (down + up + 5 ** exponent);
    const side = (name, pull) => bar(name, pull > noise ? pull / Math.max(down, up) : 0);
    const label = (pull) => element("small", {}, pull > noise ? brief(pull) : "0");
    const scale = element("div", { className: "scale" }, label(down), side("down", down), side("up", up), label(up));
    const total = element("b", { title: `As computed: ${sum}` }, Math.abs(sum) > noise ? brief(sum) : "0");
    return row(`Σ ${power(exponent)}${exponent ? "·" : ""}r`, scale, total);
  });
}

function pointRows({ residuals, leverage }, pairs) {
  return pairs.map(([x, y], i) => row(...[x, y, residuals[i], leverage[i]].map((v) => fixed(v)), bar("", leverage[i])));
}
