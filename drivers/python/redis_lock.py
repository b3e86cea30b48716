"""redis-py's Lock. It does not renew itself, so the application renews it at each check."""

import redis.lock
from redis import Redis
from redis.backoff import ConstantBackoff
from redis.exceptions import LockError
from redis.retry import Retry

from protocol import Init, Library, Lock, serve


class RedisLock(Lock):
    def __init__(self, lock: redis.lock.Lock) -> None:
        self.lock = lock

    def acquire(self, timeout: float | None) -> bool:
        return bool(self.lock.acquire(blocking=timeout != 0, blocking_timeout=timeout))

    def held(self) -> bool:
        try:
            return self.lock.reacquire()
        except LockError:
            return False

    def release(self) -> bool:
        try:
            self.lock.release()
        except LockError:
            return False
        return True


def connect(init: Init) -> Library:
    host, port = init.servers[0].rsplit(":", 1)
    # Well under the lease, or a late reply would grant a lock that has already run out.
    patience = init.lease / 4
    retry = Retry(ConstantBackoff(init.lease / 20), 3)
    client = Redis(host, int(port), socket_timeout=patience, socket_connect_timeout=patience, retry=retry)
    client.ping()
    return ["timeout", "workers"], lambda name, _: RedisLock(client.lock(name, timeout=init.lease))


serve(connect)
