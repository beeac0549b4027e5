// Elements and numbers for display. Strings always go in as text, never as markup.

export const find = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/** With a true minus sign, and none on a zero. */
export function fixed(value, decimals = 2) {
  const size = Math.abs(value).toFixed(decimals);
  return (value < 0 && Number(size) ? "−" : "") + size;
}

/** Three significant digits, or all the whole ones of a moderate number. */
export function brief(value) {
  const size = Number(Math.abs(value).toPrecision(3));
  if (size === 0) return "0";
  if (size < 1e-4 || size >= 1e6) return value.toExponential(2).replace("e+", "e").replaceAll("-", "−");
  return fixed(value, Math.max(0, 2 - Math.floor(Math.log10(size))));
}
