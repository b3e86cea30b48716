"""kazoo's WriteLock and ReadLock, or its Semaphore. WriteLock is Lock, aware of readers."""

from typing import Any

from kazoo.client import KazooClient
from kazoo.exceptions import CancelledError, LockTimeout
from kazoo.protocol.states import KazooState

from protocol import Init, Library, Lock, serve

# kazoo's docs tell a lock's user to listen for SUSPENDED and LOST.
troubles: list[str] = []


class KazooLock(Lock):
    def __init__(self, recipe: Any) -> None:
        self.recipe = recipe
        self.troubles_before = 0

    def acquire(self, timeout: float | None) -> bool:
        self.troubles_before = len(troubles)
        try:
            return bool(self.recipe.acquire(blocking=timeout != 0, timeout=timeout or None))
        except (LockTimeout, CancelledError):
            return False

    def held(self) -> bool:
        return len(troubles) == self.troubles_before

    def release(self) -> bool:
        return bool(self.recipe.release())

    def cancel(self) -> None:
        self.recipe.cancel()


def connect(init: Init) -> Library:
    # The default back-off doubles for up to an hour, which no recovery bound allows.
    retry = {"max_tries": -1, "max_delay": init.lease / 4}
    client = KazooClient(",".join(init.servers), init.lease, connection_retry=retry, command_retry=retry)
    client.add_listener(lambda state: None if state == KazooState.CONNECTED else troubles.append(state))
    client.start()
    can = ["timeout", "workers", "cancel", "permits"]
    if init.permits > 1:
        return can, lambda name, _: KazooLock(client.Semaphore(f"/{name}", max_leases=init.permits))
    return [*can, "shared"], lambda name, shared: KazooLock(
        (client.ReadLock if shared else client.WriteLock)(f"/{name}")
    )


serve(connect)
