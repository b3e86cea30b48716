// Keeps the view: which finding, lock and stretch of time. Every control changes it and redraws.

/** In microseconds. */
const NARROWEST = 200;

/** @type {(root: HTMLElement) => void} */
function startViewer(root) {
  /** @type {any[]} */
  const packed = JSON.parse(root.dataset.cases ?? "");
  delete root.dataset.cases;
  const runs = packed.map(unpack);
  const findings = runs.flatMap((run) => run.findings.map((mark) => ({ run, mark })));
  const [svg, overview, tip] = [byId("lanes"), byId("overview"), byId("tip")];
  /** @type {View} */
  let view;
  /** @type {Cast} */
  let cast;
  let [chosen, gutter, overviewGutter] = [0, 0, 0];

  function draw() {
    cast = castOf(view);
    gutter = drawLanes(svg, view, cast);
    overviewGutter = drawOverview(overview, view);
    drawLog(view, cast);
    byId("lock").selectedIndex = view.lock;
    const left = Object.entries(view.run.leftOut).filter(([, count]) => count > 0);
    const counts = left.map(([what, count]) => `${count.toLocaleString("en")} ${what}`).join(", ");
    byId("left-out").textContent =
      (cast.hidden ? `${cast.hidden} more workers are in view; zoom in to see them. ` : "") +
      (counts && `To keep this page small, it leaves out ${counts}. Grey stretches lack turns.`);
  }

  /** @type {(from: number, width: number) => void} */
  function move(from, width) {
    const end = Math.max(view.run.end, view.mark?.to ?? 0, NARROWEST);
    const span = Math.min(Math.max(width, NARROWEST), end * 1.02);
    view.from = Math.min(Math.max(from, -end * 0.01), end * 1.01 - span);
    view.to = view.from + span;
    if (view.anchor < view.from || view.anchor > view.to) view.anchor = view.from + span / 2;
    draw();
  }

  /** @type {(factor: number, around?: number) => void} */
  function zoom(factor, around = view.anchor) {
    const kept = Math.max(factor, NARROWEST / (view.to - view.from));
    move(around - (around - view.from) * kept, (view.to - view.from) * kept);
  }

  /** @type {(share: number) => void} */
  const pan = (share) => move(view.from + (view.to - view.from) * share, view.to - view.from);

  /** @type {(index: number) => void} */
  function open(index) {
    chosen = Math.min(Math.max(index, 0), Math.max(findings.length - 1, 0));
    const { run, mark } = findings[chosen] ?? { run: runs[0], mark: undefined };
    root.querySelectorAll("article").forEach((card, number) => (card.hidden = number !== chosen));
    root.classList.toggle("excused", Boolean(root.querySelector("article.excused:not([hidden])")));
    byId("finding").selectedIndex = chosen;
    byId("lock").replaceChildren(...run.locks.map(({ name }) => element("option", "", name)));
    const lock = mark?.lock ?? 0;
    // Without a finding: all that the page holds of the first lock.
    const turns = run.locks[lock]?.turns ?? [];
    const last = turns.reduce((latest, turn) => Math.max(latest, turn.done), 0);
    const [from, to] = mark ? [mark.start, mark.to] : [turns[0]?.asked ?? 0, last || run.end];
    const margin = Math.max((to - from) * (mark ? 0.12 : 0.01), 5000);
    view = { run, lock, mark, from, to, anchor: mark?.from ?? from };
    move(from - margin, to - from + 2 * margin);
  }

  const linked = () => Number(/^#finding=(\d+)$/.exec(location.hash)?.[1] ?? 1) - 1;

  /** @type {(index: number) => void} */
  function choose(index) {
    open(index);
    history.replaceState(null, "", `#finding=${chosen + 1}`);
  }

  /** @type {(event: MouseEvent) => number} */
  function timeAt(event) {
    const { left, width } = svg.getBoundingClientRect();
    return view.from + ((event.clientX - left - gutter) / (width - gutter)) * (view.to - view.from);
  }

  /** @type {(event: MouseEvent) => void} */
  function showTip(event) {
    const lane =
      cast.lanes[Math.floor((event.clientY - svg.getBoundingClientRect().top - AXIS) / LANE)];
    const [time, slack] = [timeAt(event), (view.to - view.from) / 300];
    const lines = lane && time >= view.from ? describeAt(lane, time, slack) : [];
    tip.hidden = lines.length === 0;
    if (tip.hidden) return;
    tip.replaceChildren(element("b", "", lane.name), lines.join("\n"));
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24))}px`;
    tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 8)}px`;
  }

  /** @type {{time: number, x: number} | undefined} */
  let grip;
  svg.addEventListener("pointerdown", (/** @type {PointerEvent} */ event) => {
    grip = { time: timeAt(event), x: event.clientX };
  });
  addEventListener("pointermove", (event) => {
    tip.hidden = true;
    if (grip) move(view.from + grip.time - timeAt(event), view.to - view.from);
    else if (svg.contains(event.target)) showTip(event);
  });
  addEventListener("pointerup", (event) => {
    if (grip && Math.abs(event.clientX - grip.x) < 4) {
      view.anchor = grip.time;
      pan(0);
    }
    grip = undefined;
  });
  addEventListener("pointercancel", () => (grip = undefined));
  svg.addEventListener("dblclick", (/** @type {MouseEvent} */ event) => zoom(0.25, timeAt(event)));
  svg.addEventListener("wheel", (/** @type {WheelEvent} */ event) => {
    const zooms = event.ctrlKey || event.metaKey;
    if (!zooms && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
    event.preventDefault();
    if (zooms) zoom(1.01 ** Math.min(Math.max(event.deltaY, -30), 30), timeAt(event));
    else pan(event.deltaX / svg.clientWidth);
  });
  /** @type {Record<string, () => void>} */
  const keys = {
    ArrowLeft: () => pan(-0.2),
    ArrowRight: () => pan(0.2),
    "+": () => zoom(0.5),
    "=": () => zoom(0.5),
    "-": () => zoom(2),
  };
  svg.addEventListener("keydown", (/** @type {KeyboardEvent} */ event) => keys[event.key]?.());
  overview.addEventListener("click", (/** @type {MouseEvent} */ event) => {
    const { left, top, width } = overview.getBoundingClientRect();
    const share = (event.clientX - left - overviewGutter) / (width - overviewGutter);
    const row = Math.floor((event.clientY - top) / STRIP);
    if (row < view.run.locks.length) view.lock = row;
    if (share >= 0) view.anchor = share * view.run.end;
    move(view.anchor - (view.to - view.from) / 2, view.to - view.from);
  });
  byId("lock").onchange = () => {
    view.lock = byId("lock").selectedIndex;
    draw();
  };
  byId("finding").onchange = () => choose(byId("finding").selectedIndex);
  byId("previous").onclick = () => choose(chosen - 1);
  byId("next").onclick = () => choose(chosen + 1);
  byId("zoom-in").onclick = keys["+"];
  byId("zoom-out").onclick = keys["-"];
  byId("home").onclick = () => open(chosen);
  byId("whole").onclick = () => move(-Infinity, Infinity);
  addEventListener("resize", draw);
  addEventListener("hashchange", () => open(linked()));
  for (const link of document.querySelectorAll('a[href^="#finding="]')) {
    link.addEventListener("click", () => root.scrollIntoView());
  }
  open(linked());
}

if (byId("viewer")) startViewer(byId("viewer"));
