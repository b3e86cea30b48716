"""picklock's driver protocol. Copy this file, subclass Lock, and call serve."""

import json
import os
import sys
import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any


@dataclass
class Init:
    servers: list[str]
    lease: float  # seconds
    permits: int


class Lock(ABC):
    """One worker's handle on one lock in one mode. An exception is an unknown outcome."""

    token: int | None = None  # the last grant's fencing token

    @abstractmethod
    def acquire(self, timeout: float | None) -> bool:
        """False if it was refused, timed out or was cancelled. A timeout of 0 is a try-lock."""

    @abstractmethod
    def held(self) -> bool:
        """Whether the application would still believe that it holds the lock."""

    @abstractmethod
    def release(self) -> bool:
        """False if there was nothing to release."""

    def cancel(self) -> None:
        """Called from another thread while acquire is open, if the driver offers it."""
        raise NotImplementedError


# What the driver offers, and how to make a lock from its name and whether it is shared.
Library = tuple[list[str], Callable[[str, bool], Lock]]


def serve(connect: Callable[[Init], Library]) -> None:
    """Answers requests, each worker's on a thread of its own, and exits when they end."""
    replies, sys.stdout = sys.stdout, sys.stderr
    writing = threading.Lock()
    workers: dict[int, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(1))
    open_requests: dict[int, Lock] = {}

    def reply(request: dict[str, Any], result: str, **more: object) -> None:
        with writing:
            open_requests.pop(request["id"], None)
            print(json.dumps({"id": request["id"], "result": result, **more}), file=replies, flush=True)

    def perform(request: dict[str, Any], lock: Lock) -> None:
        try:
            if request["op"] == "acquire":
                done = lock.acquire(request["timeout_ms"] / 1000 if "timeout_ms" in request else None)
            else:
                done = lock.held() if request["op"] == "held" else lock.release()
            reply(request, "ok" if done else "fail", token=lock.token)
        except Exception as error:
            reply(request, "unknown", error=repr(error))

    @cache
    def handle(_worker: int, name: str, shared: bool) -> Lock:
        return make(name, shared)

    init = json.loads(input())
    can, make = connect(Init(init["servers"], init["lease_ms"] / 1000, init.get("permits", 1)))
    reply(init, "ok", can=can)
    for request in map(json.loads, sys.stdin):
        if request["op"] == "cancel":
            with writing:
                if request["of"] in open_requests:
                    open_requests[request["of"]].cancel()
            reply(request, "ok")
        else:
            lock = handle(request["worker"], request["lock"], request.get("mode") == "shared")
            open_requests[request["id"]] = lock
            workers[request["worker"]].submit(perform, request, lock)
    # A plain exit would wait for workers that are blocked in an acquire.
    os._exit(0)
