// Unpacks what excerpt.rs wrote. Times are in microseconds.
// The page joins the scripts of this folder into one module.

/**
 * @typedef {{client: number, worker: number, line: number, asked: number, answered: number,
 *   claimed: number, left: number, done: number, ending: string, granted: boolean,
 *   shared: boolean, error?: string, token: string | null}} Turn
 * @typedef {{name: string, turns: Turn[], grants: number[], leftOut: number[]}} Sheet
 * @typedef {{from: number, to: number, name: string, detail: string, clients: number[],
 *   servers: number[], missed: boolean}} Fault
 * @typedef {{time: number, client: number, server: number, name: string, toServer: boolean}} Message
 * @typedef {{lock: number | null, workers: number[], label: string, from: number, to: number,
 *   start: number}} Mark
 * @typedef {{end: number, locks: Sheet[], faults: Fault[], messages: Message[], servers: number[],
 *   findings: Mark[], leftOut: Record<string, number>}} Case
 * @typedef {{run: Case, lock: number, mark?: Mark, from: number, to: number, anchor: number}} View
 */

const ENDINGS = ["waiting", "refused", "unknown", "holding", "released", "lost", "killed"];

/** @type {(row: any[], texts: string[]) => Turn} */
function unpackTurn(row, texts) {
  const [client, offset, line, asked, waited, held, trailed, released, code, error, token] = row;
  const answered = asked + waited;
  const left = answered + held + trailed;
  return {
    client,
    worker: client + offset,
    line,
    asked,
    answered,
    claimed: answered + held,
    left,
    done: left + released,
    ending: ENDINGS[code >> 1],
    granted: code >> 1 >= ENDINGS.indexOf("holding"),
    shared: code % 2 === 1,
    error: texts[error - 1],
    token,
  };
}

/** @type {(packed: {locks: any[], faults: any[][], messages: any[][], texts: string[]} & Case) => Case} */
function unpack(packed) {
  const { texts } = packed;
  const faults = packed.faults.map(([from, to, name, detail, clients, servers, missed]) => ({
    from,
    to,
    name: texts[name],
    detail: (texts[detail] ?? texts[name]) + (missed ? " (it had no effect)" : ""),
    clients,
    servers,
    missed: missed === 1,
  }));
  const messages = packed.messages.map(([time, client, server, name, code]) => ({
    time,
    client,
    server,
    name: (code & 2 ? "reply to " : "") + texts[name],
    toServer: code % 2 === 1,
  }));
  const servers = new Set([
    ...messages.map((message) => message.server),
    ...faults.flatMap((fault) => fault.servers),
  ]);
  const locks = packed.locks.map((/** @type {any} */ lock) => ({
    ...lock,
    turns: lock.turns.map((/** @type {any[]} */ row) => unpackTurn(row, texts)),
  }));
  // Servers are numbered from 0, and one that nobody talked to still has a lane.
  for (const server of servers) if (server > 0 && server < 9) servers.add(server - 1);
  return { ...packed, locks, faults, messages, servers: [...servers].sort((a, b) => a - b) };
}

/** @type {(turn: {client: number, worker: number}) => string} */
const nameOf = ({ client, worker }) =>
  worker === client ? `client ${client}` : `client ${client}, worker ${worker}`;

/** @type {(time: number, decimals?: number) => string} */
const moment = (time, decimals = 3) => `${(time / 1e6).toFixed(decimals)} s`;

/** @type {(time: number) => string} */
function lasting(time) {
  if (time < 1e3) return `${Math.round(time)} µs`;
  return time < 1e6 ? `${+(time / 1e3).toPrecision(3)} ms` : `${+(time / 1e6).toPrecision(3)} s`;
}

/** A turn's events in words. @type {(turn: Turn) => {time: number, text: string}[]} */
function storyOf(turn) {
  const story = [{ time: turn.asked, text: `asks${turn.shared ? " for the shared mode" : ""}` }];
  /** @type {(time: number, text: string) => void} */
  const tell = (time, text) => void story.push({ time, text });
  const waited = `after ${lasting(turn.answered - turn.asked)}`;
  if (turn.ending === "refused") tell(turn.answered, `is refused ${waited}`);
  if (turn.ending === "unknown") tell(turn.answered, `gives up ${waited}, the outcome unknown`);
  if (turn.granted) {
    const token = turn.token === null ? "" : `, with token ${turn.token}`;
    tell(turn.answered, `is granted the lock ${waited}${token}`);
    if (turn.claimed > turn.answered) tell(turn.claimed, "claims it for the last time");
  }
  if (turn.ending === "released") tell(turn.left, "releases");
  if (turn.ending === "lost") tell(turn.left, "no longer believes that it holds");
  if (turn.ending === "killed") tell(turn.left, "dies with the lock");
  if (turn.error !== undefined) tell(turn.done, `reported: ${turn.error}`);
  return story;
}
