// The events and messages in view, nearest to a moment, as a table.

const MOST_ROWS = 300;
const ROWS_ABOVE = 8;

/** @type {(view: View, cast: Cast) => void} */
function drawLog({ from, to, anchor, mark, lock }, { lanes, messages, faults }) {
  const operations = lanes.flatMap(({ name, turns }) =>
    turns.flatMap(storyOf).map((event) => ({ ...event, who: name, kind: "is-operation" })),
  );
  const events = [
    ...operations,
    ...messages.map((it) => ({
      time: it.time,
      who: routeOf(it),
      text: it.name,
      kind: "is-message",
    })),
    ...faults.flatMap((fault) => [
      { time: fault.from, who: fault.name, text: fault.detail, kind: "is-fault" },
      { time: fault.to, who: fault.name, text: "is over", kind: "is-fault" },
    ]),
    ...(mark && (mark.lock ?? lock) === lock
      ? [{ time: mark.from, who: mark.label, text: "begins", kind: "is-finding" }]
      : []),
  ]
    .filter(({ time }) => time >= from && time <= to)
    .sort((a, b) => a.time - b.time);
  const next = events.findIndex(({ time }) => time >= anchor);
  const nearest = next < 0 ? events.length - 1 : next;
  const first = Math.max(0, Math.min(nearest - MOST_ROWS / 2, events.length - MOST_ROWS));
  const rows = events.slice(first, first + MOST_ROWS).map(({ time, who, text, kind }) => {
    const cells = [moment(time, 4), who, text].map((cell) => element("td", "", cell));
    return element("tr", kind, ...cells);
  });
  byId("log-rows").replaceChildren(...rows);
  const some = rows.length < events.length ? `${rows.length} of the ${events.length}` : "those";
  byId("log-about").textContent = `${some} in view, around ${moment(anchor)}`;
  const log = byId("log");
  log.scrollTop = rows[nearest - first - ROWS_ABOVE]?.offsetTop ?? 0;
}
