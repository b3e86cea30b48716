// The whole run, a strip for each lock, with the findings and the stretch in view.

const STRIP = 17;

/** Gives the width of the locks' names. @type {(svg: SVGElement, view: View) => number} */
function drawOverview(svg, view) {
  const { locks, findings, end } = view.run;
  const names = locks.map(({ name }) => (name.length > 14 ? `…${name.slice(-13)}` : name));
  const gutter = Math.max(28, ...names.map(widthOf)) + 6;
  const width = svg.clientWidth - gutter - 2;
  /** @type {Scale} */
  const x = (time) => gutter + Math.min(Math.max(time / Math.max(end, 1), 0), 1) * width;
  const height = locks.length * STRIP;
  svg.replaceChildren();
  svg.setAttribute("height", String(height + 18));
  locks.forEach(({ grants }, index) => {
    const y = index * STRIP;
    label(svg, index === view.lock ? "name named" : "name", 4, y + 13, names[index]);
    box(svg, "row", gutter, gutter + width, y + 2, STRIP - 3);
    const [most, step] = [Math.max(...grants), width / grants.length];
    const bars = grants.map((count, stretch) => {
      const bar = count && 4 + (count / most) * (STRIP - 8);
      return bar ? `M${gutter + stretch * step} ${y + STRIP - 1}v${-bar}h${step}v${bar}z` : "";
    });
    shape(svg, "path", { class: "grants", d: bars.join("") });
  });
  for (const { lock, from, to } of findings) {
    if (lock !== null) box(svg, "trouble", x(from) - 1, x(to) + 1, lock * STRIP + 2, STRIP - 3);
  }
  box(svg, "window", x(view.from), x(view.to), view.lock * STRIP + 1, STRIP - 1);
  for (const [time, text] of ticks(0, Math.max(end, 1), width / 70)) {
    if (x(time) + widthOf(text) < gutter + width) label(svg, "tick", x(time), height + 13, text);
  }
  return gutter;
}
