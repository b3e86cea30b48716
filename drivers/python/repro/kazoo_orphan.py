"""kazoo: an acquire that gives up leaves its node if the connection drops at its clean-up.

Exits with 1 if the node blocks the lock. Needs Java and Debian's libzookeeper-java.
"""

import logging
import socket
import subprocess
import sys
import tempfile
import threading
from typing import Any

from kazoo.client import KazooClient
from kazoo.exceptions import CancelledError, LockTimeout


def connect(port: int) -> Any:
    client = KazooClient(f"127.0.0.1:{port}")
    client.start(timeout=60)
    return client


def cut_before_the_next_delete(client: Any) -> None:
    def delete(path: str) -> None:
        del client.delete
        client._connection._socket.shutdown(socket.SHUT_WR)
        client.delete(path)

    client.delete = delete


def is_blocked(port: int, way: str) -> bool:
    holder, quitter = connect(port).Lock(f"/{way}"), connect(port).Lock(f"/{way}")
    holder.acquire()
    if way != "control":
        cut_before_the_next_delete(quitter.client)
    if way == "cancel":
        threading.Timer(0.5, quitter.cancel).start()
    try:
        quitter.acquire(blocking=way in ("timeout", "cancel"), timeout=0.5 if way == "timeout" else None)
    except (LockTimeout, CancelledError):
        pass
    holder.release()
    try:
        return not holder.acquire(timeout=15)  # longer than a session
    except LockTimeout:
        return True


logging.disable(logging.WARNING)
with tempfile.TemporaryDirectory() as data:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with open(f"{data}/zoo.cfg", "w") as config:
        config.write(f"dataDir={data}\nclientPort={port}\nclientPortAddress=127.0.0.1\nadmin.enableServer=false\n")
    main = "org.apache.zookeeper.server.ZooKeeperServerMain"
    server = subprocess.Popen(["java", "-cp", "/usr/share/java/zookeeper.jar", main, config.name])
    try:
        blocked = [way for way in ["control", "try-lock", "timeout", "cancel"] if is_blocked(port, way)]
    finally:
        server.kill()
        server.wait()
print("the free lock cannot be had after:", ", ".join(blocked) or "nothing")
sys.exit(bool(blocked))
