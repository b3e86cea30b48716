// redis-semaphore: a holder that cannot reach Redis stays `isAcquired` after its lock has run out.
// Exits with 1 if two mutexes are acquired at once. Needs redis-server.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import process from 'node:process'
import { setTimeout as sleep } from 'node:timers/promises'
import { Redis } from 'ioredis'
import { Mutex } from 'redis-semaphore'

const lockTimeout = 1000

/** @param {import('node:net').Server} server */
async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return /** @type {import('node:net').AddressInfo} */ (server.address()).port
}

const free = createServer()
const port = await listen(free)
await once(free.close(), 'close')
const server = spawn('redis-server', ['--bind', '127.0.0.1', '--port', `${port}`, '--save', ''])
process.on('exit', () => server.kill())
await new Promise(ready => server.stdout.on('data', text => text.includes('Ready to accept') && ready(0)))

let isCut = false
const link = await listen(createServer(near => {
  const far = connect(port, '127.0.0.1')
  near.on('data', bytes => isCut || far.write(bytes))
  far.pipe(near)
}))

const holder = new Mutex(new Redis(link, '127.0.0.1'), 'a', { lockTimeout, onLockLost: console.log })
const rival = new Mutex(new Redis(port, '127.0.0.1'), 'a', { lockTimeout })
await holder.acquire()
isCut = true
await rival.acquire()
await sleep(5 * lockTimeout)
console.log('five leases after the rival was granted:', { holder: holder.isAcquired, rival: rival.isAcquired })
process.exit(holder.isAcquired && rival.isAcquired ? 1 : 0)
