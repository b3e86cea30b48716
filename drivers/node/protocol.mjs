// picklock's driver protocol. Copy this file and call serve.

import process from 'node:process'
import { createInterface } from 'node:readline'

/**
 * One worker's handle on one lock in one mode. An exception is an unknown outcome.
 * @typedef {object} Lock
 * @property {(timeoutMs: number | undefined, cancel: AbortSignal) => Promise<boolean>} acquire
 *   False if it was refused or timed out. A timeout of 0 is a try-lock.
 * @property {() => boolean | Promise<boolean>} held
 *   Whether the application would still believe that it holds the lock.
 * @property {() => Promise<boolean | void>} release False if there was nothing to release.
 * @property {number} [token] The last grant's fencing token.
 *
 * @typedef {{ servers: string[], lease_ms: number, permits?: number }} Init
 * @typedef {{ can: string[], lock: (name: string, shared: boolean) => Lock }} Library
 */

/**
 * Answers requests, and exits when they end.
 * @param {(init: Init) => Promise<Library>} connect
 */
export async function serve(connect) {
  /** @type {Library} */
  let library
  /** @type {Map<string, Lock>} */
  const locks = new Map()
  /** @type {Map<number, AbortController>} */
  const open = new Map()

  /** @param {Init & Record<string, any>} request */
  async function perform(request) {
    if (request.op === 'init') {
      library = await connect(request)
      return { result: 'ok', can: library.can }
    }
    if (request.op === 'cancel') {
      open.get(request.of)?.abort()
      return { result: 'ok' }
    }
    const shared = request.mode === 'shared'
    const key = [request.worker, request.lock, shared].join()
    const lock = locks.get(key) ?? library.lock(request.lock, shared)
    const cancel = new AbortController()
    locks.set(key, lock)
    open.set(request.id, cancel)
    try {
      const done = await (request.op === 'acquire'
        ? lock.acquire(request.timeout_ms, cancel.signal)
        : request.op === 'held' ? lock.held() : lock.release())
      return { result: done === false ? 'fail' : 'ok', token: lock.token }
    } catch (error) {
      if (cancel.signal.aborted && error === cancel.signal.reason) return { result: 'fail' }
      throw error
    } finally {
      open.delete(request.id)
    }
  }

  for await (const line of createInterface({ input: process.stdin })) {
    const request = JSON.parse(line)
    perform(request)
      .catch(error => ({ result: 'unknown', error: String(error) }))
      .then(reply => process.stdout.write(JSON.stringify({ id: request.id, ...reply }) + '\n'))
  }
  process.exit()
}
