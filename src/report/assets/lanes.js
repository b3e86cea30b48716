// The timeline: a lane for each worker of one lock, and for each server.

/**
 * @typedef {{name: string, client?: number, worker?: number, server?: number, named?: boolean,
 *   turns: Turn[], faults: Fault[], messages: Message[]}} Lane
 * @typedef {{lanes: Lane[], hidden: number, messages: Message[], faults: Fault[]}} Cast
 * @typedef {(time: number) => number} Scale
 */

const AXIS = 46;
const LANE = 42;
const MOST_LANES = 32;
/** Up to this many messages in view are drawn from lane to lane. */
const MOST_ARROWS = 40;

/** Who is in view. @type {(view: View) => Cast} */
function castOf({ run, lock, mark, from, to }) {
  const faults = run.faults.filter((fault) => fault.from <= to && fault.to >= from);
  const struck = new Set(faults.flatMap((fault) => fault.clients));
  const named = new Set(mark?.lock === lock ? mark.workers : []);
  /** @type {Map<number, Lane>} */
  const workers = new Map();
  for (const turn of run.locks[lock]?.turns ?? []) {
    const { client, worker } = turn;
    const inView = turn.asked <= to && turn.done >= from;
    if (!inView && !named.has(worker) && !(struck.has(client) && turn.asked <= to)) continue;
    const lane = workers.get(worker) ?? {
      name: nameOf(turn),
      client,
      worker,
      named: named.has(worker),
      turns: [],
      faults: [],
      messages: [],
    };
    workers.set(worker, lane);
    if (inView) lane.turns.push(turn);
  }
  const clients = [...workers.values()]
    .sort((a, b) => Number(b.named) - Number(a.named))
    .slice(0, MOST_LANES)
    .sort((a, b) => Number(a.client) - Number(b.client) || Number(a.worker) - Number(b.worker));
  const ids = new Set(clients.map((lane) => lane.client));
  const messages = run.messages.filter(
    ({ time, client }) => time >= from && time <= to && ids.has(client),
  );
  const servers = run.servers
    .slice(0, MOST_LANES)
    .map((server) => ({ name: `server ${server}`, server, turns: [], faults: [], messages: [] }));
  /** @type {Lane[]} */
  const lanes = [...clients, ...servers];
  for (const lane of lanes) {
    const { client = -1, server = -1 } = lane;
    lane.faults = faults.filter((it) => it.clients.includes(client) || it.servers.includes(server));
    lane.messages = messages.filter((it) => it.client === client || it.server === server);
  }
  return {
    lanes,
    hidden: workers.size - clients.length,
    messages,
    faults: [...new Set(lanes.flatMap((lane) => lane.faults))],
  };
}

/** Gives the width of the lanes' names. @type {(svg: SVGElement, view: View, cast: Cast) => number} */
function drawLanes(svg, view, cast) {
  const { lanes } = cast;
  const gutter = Math.max(84, ...lanes.map((lane) => widthOf(lane.name) + 12));
  const width = svg.clientWidth - gutter;
  const height = AXIS + Math.max(lanes.length, 1) * LANE;
  /** Clamped just outside the plot, since browsers mangle huge coordinates. @type {Scale} */
  const x = (time) =>
    Math.min(Math.max(((time - view.from) / (view.to - view.from)) * width, -9), width + 9);
  svg.replaceChildren();
  svg.setAttribute("height", String(height));
  lanes.forEach((lane, index) => {
    const y = AXIS + index * LANE;
    const kind = lane.server === undefined ? "row" : "row server";
    shape(svg, "rect", { class: kind, y, width: "100%", height: LANE - 1 });
    label(svg, lane.named ? "name named" : "name", 10, y + 25, lane.name);
  });
  const plot = shape(svg, "svg", { x: gutter, width: Math.max(width, 0), height });
  for (const [time, text] of ticks(view.from, view.to, width / 100)) {
    shape(plot, "path", { class: "grid", d: `M${x(time)} ${AXIS - 16}V${height}` });
    if (x(time) + widthOf(text) < width) label(plot, "tick", x(time) + 4, AXIS - 6, text);
  }
  drawGaps(plot, view, x, height);
  view.run.findings.forEach((mark) => {
    if ((mark.lock ?? view.lock) === view.lock && mark.from <= view.to && mark.to >= view.from) {
      drawMark(plot, mark, mark === view.mark, x, width, height);
    }
  });
  if (cast.messages.length <= MOST_ARROWS) drawArrows(plot, cast, x);
  lanes.forEach((lane, index) => drawLane(plot, lane, AXIS + index * LANE, x, width));
  if (view.anchor !== view.mark?.from) {
    shape(plot, "path", { class: "anchor", d: `M${x(view.anchor)} ${AXIS}V${height}` });
  }
  return gutter;
}

/** Stretches whose turns did not fit in the page. @type {(plot: Element, view: View, x: Scale, height: number) => void} */
function drawGaps(plot, { run, lock }, x, height) {
  const counts = run.locks[lock]?.leftOut ?? [];
  const edge = (/** @type {number} */ index) => x((index * run.end) / counts.length);
  const gaps = counts.flatMap((count, index) => (count ? [[edge(index), edge(index + 1)]] : []));
  boxes(plot, "gap", gaps, (AXIS + height) / 2, height - AXIS);
}

/** @type {(plot: Element, mark: Mark, chosen: boolean, x: Scale, width: number, height: number) => void} */
function drawMark(plot, mark, chosen, x, width, height) {
  const [from, to] = [x(mark.from), x(mark.to)];
  const group = shape(plot, "g", { class: chosen ? "mark chosen" : "mark" });
  box(group, "band", from, to, 20, height - 19);
  if (!chosen) return;
  const text = mark.to > mark.from ? `${mark.label} ${lasting(mark.to - mark.from)}` : mark.label;
  const half = widthOf(text) / 2 + 8;
  const middle = Math.min(Math.max((from + to) / 2, half), width - half);
  box(group, "flag", middle - half, middle + half, 1, 20);
  label(group, "flag-text", middle, 15, text);
}

/** @type {(plot: Element, cast: Cast, x: Scale) => void} */
function drawArrows(plot, { lanes, messages }, x) {
  for (const { time, client, server, toServer } of messages) {
    const ends = [
      lanes.findIndex((lane) => lane.client === client),
      lanes.findIndex((lane) => lane.server === server),
    ];
    const [top, bottom] = ends.map((index) => AXIS + index * LANE + 35);
    const [tip, back] = toServer ? [bottom - 3, -5] : [top + 3, 5];
    const d = `M${x(time)} ${top}V${bottom}M${x(time) - 2.5} ${tip + back}l2.5 ${-back}l2.5 ${back}`;
    if (bottom > top) shape(plot, "path", { class: "arrow", d });
  }
}

/** @type {(plot: Element, lane: Lane, top: number, x: Scale, width: number) => void} */
function drawLane(plot, lane, top, x, width) {
  const y = top + 23;
  /** Writes a text if there is room before `to`. @type {(kind: string, from: number, to: number, y: number, text: string) => boolean} */
  const write = (kind, from, to, y, text) => {
    const start = Math.max(from, 0);
    return start + widthOf(text) <= to && Boolean(label(plot, kind, start + 5, y, text));
  };
  for (const fault of lane.faults) {
    box(
      plot,
      fault.missed ? "fault missed" : "fault",
      x(fault.from),
      x(fault.to),
      top + 1,
      LANE - 3,
    );
  }
  const granted = lane.turns.filter((turn) => turn.granted);
  /** @type {[string, Turn[], keyof Turn, keyof Turn, number][]} */
  const layers = [
    ["wait", lane.turns, "asked", "answered", 3],
    ["release", granted.filter((turn) => turn.done > turn.left), "left", "done", 6],
    ["tail", granted.filter((turn) => turn.left > turn.claimed), "claimed", "left", 15],
    ["shared", granted.filter((turn) => turn.shared), "answered", "claimed", 15],
    ["hold", granted.filter((turn) => !turn.shared), "answered", "claimed", 15],
  ];
  for (const [kind, turns, from, to, height] of layers) {
    const stretches = turns.map((turn) => [x(Number(turn[from])), x(Number(turn[to]))]);
    boxes(plot, kind, stretches, y, height);
  }
  let lastCross = -Infinity;
  for (const turn of lane.turns) {
    const token = turn.token === null ? "holds" : `holds, token ${turn.token}`;
    if (turn.granted) write("inside", x(turn.answered), x(turn.claimed), y + 4, token);
    const cutShort = ["refused", "unknown", "lost", "killed"].includes(turn.ending);
    if (cutShort && x(turn.left) > lastCross + 8) {
      lastCross = x(turn.left);
      shape(plot, "path", { class: "cross", d: `M${lastCross - 3.5} ${y - 3.5}l7 7m0 -7l-7 7` });
    }
  }
  const dots = lane.messages.map(({ time }) => [x(time) - 1.5, x(time) + 1.5]);
  boxes(plot, "message", dots, top + 35, 3);
  lane.faults.forEach((fault, index) => {
    const next = lane.faults[index + 1];
    const room = next ? x(next.from) : width;
    const texts = [fault.detail.replace(`client ${lane.client} `, `${fault.name}: `), fault.name];
    texts.some((text) => write("fault-text", x(fault.from), room, top + 12, text));
  });
}

/** What a lane shows within `slack` of a moment. @type {(lane: Lane, time: number, slack: number) => string[]} */
function describeAt(lane, time, slack) {
  /** @type {(from: number, to: number) => boolean} */
  const near = (from, to) => from <= time + slack && to >= time - slack;
  const turn = lane.turns.find((turn) => near(turn.asked, turn.done));
  return [
    ...(turn ? storyOf(turn).map((event) => `${moment(event.time)}  ${event.text}`) : []),
    ...(turn ? [`from line ${turn.line} of the history`] : []),
    ...lane.faults
      .filter((fault) => near(fault.from, fault.to))
      .map(
        (fault) => `${moment(fault.from)}  ${fault.detail}, for ${lasting(fault.to - fault.from)}`,
      ),
    ...lane.messages
      .filter((message) => near(message.time, message.time))
      .slice(0, 6)
      .map((message) => `${moment(message.time)}  ${routeOf(message)}: ${message.name}`),
  ];
}

/** @type {(message: Message) => string} */
const routeOf = ({ client, server, toServer }) =>
  `client ${client} ${toServer ? "→" : "←"} server ${server}`;
