// Makes elements. Text only ever enters the page as a text node.

/** @type {(id: string) => any} */
const byId = (id) => document.getElementById(id);

/** @type {(tag: string, className: string, ...content: (string | Node)[]) => HTMLElement} */
function element(tag, className, ...content) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...content);
  return made;
}

/** @type {(parent: Element, tag: string, attributes: Record<string, string | number>, text?: string) => Element} */
function shape(parent, tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.textContent = text;
  return parent.appendChild(made);
}

/** @type {(parent: Element, kind: string, from: number, to: number, y: number, height: number) => Element} */
const box = (parent, kind, from, to, y, height) =>
  shape(parent, "rect", {
    class: kind,
    x: from,
    y,
    width: Math.max(to - from, 1.5),
    height,
    rx: 2,
  });

/** @type {(parent: Element, kind: string, x: number, y: number, text: string) => Element} */
const label = (parent, kind, x, y, text) => shape(parent, "text", { class: kind, x, y }, text);

/** Generous, so that labels need not be measured. @type {(text: string) => number} */
const widthOf = (text) => text.length * 6.4 + 8;

/**
 * Draws stretches, in order of their starts, as few boxes: those under a pixel apart become one.
 * @type {(parent: Element, kind: string, stretches: number[][], y: number, height: number) => void}
 */
function boxes(parent, kind, stretches, y, height) {
  /** @type {number[][]} */
  const merged = [];
  for (const [from, to] of stretches) {
    const last = merged.at(-1);
    if (last && from - last[1] < 1) last[1] = Math.max(last[1], to);
    else merged.push([from, to]);
  }
  for (const [from, to] of merged) box(parent, kind, from, to, y - height / 2, height);
}

/** Round moments for an axis. @type {(from: number, to: number, most: number) => [number, string][]} */
function ticks(from, to, most) {
  const rough = (to - from) / Math.max(most, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const decimals = Math.max(0, -Math.floor(Math.log10(step / 1e6) + 1e-9));
  const first = Math.ceil(Math.max(from, 0) / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => {
    const time = (first + index) * step;
    return [time, moment(time, decimals)];
  });
}
