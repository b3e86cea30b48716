// redis-semaphore's Mutex or Semaphore, used as in its README's example with lost lock handling.

import { Redis } from 'ioredis'
import { Mutex, Semaphore } from 'redis-semaphore'
import { serve } from './protocol.mjs'

// Older releases take no abort signal.
const cancels = Mutex.prototype.tryAcquire.length > 0

await serve(async ({ servers, lease_ms, permits = 1 }) => {
  const client = new Redis(`redis://${servers[0]}`)
  await client.ping()
  return {
    can: ['timeout', 'workers', 'permits', ...(cancels ? ['cancel'] : [])],
    lock(name) {
      /** @type {Mutex} */
      let lock
      return {
        acquire(timeoutMs, cancel) {
          const options = {
            lockTimeout: lease_ms,
            acquireTimeout: timeoutMs || Infinity,
            acquireAttemptsLimit: timeoutMs === 0 ? 1 : Infinity,
            // The default of 10 ms would spend the machine on polling.
            retryInterval: lease_ms / 40,
            onLockLost: console.error
          }
          lock = permits > 1 ? new Semaphore(client, name, permits, options) : new Mutex(client, name, options)
          return lock.tryAcquire(cancel)
        },
        held: () => lock.isAcquired,
        release: () => lock.release()
      }
    }
  }
})
