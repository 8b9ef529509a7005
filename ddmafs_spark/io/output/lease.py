"""One writer at a time for an OUTPUT, on any file system, with no atomic create or rename.

A run writes a file of its own into LEASES, and then lists that folder. It holds the lease if it is alone there. Of two
runs, the later one to list sees the other, so both cannot hold it. The holder also rewrites a heartbeat file. A lease
whose heartbeat has stopped is a killed run's, and is deleted. No two machines' clocks are compared.
"""

import json
import logging
import os
import random
import socket
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from ddmafs_spark.errors import UserError
from ddmafs_spark.io.folder import Folder
from ddmafs_spark.io.output.layout import LEASES, to_json

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 3.0
# Longer lets a run live through a longer freeze or outage, and keeps the retry of a killed run waiting longer.
EXPIRY_SECONDS = 60.0

_HOLDER, _HEARTBEAT = ".json", ".beat"
_live_here: set[str] = set()


class Lease:
    """The right to change an OUTPUT."""

    def __init__(self, out: Folder, run_id: str) -> None:
        self._uri, self._folder, self._token = out.uri, out.child(LEASES), uuid.uuid4().hex
        self._holder = {"run_id": run_id, "host": socket.gethostname(), "pid": os.getpid(), "pids_of": _pid_space()}
        self._stopped = threading.Event()
        self._heart = threading.Thread(target=self._beat, name="ddmafs-lease", daemon=True)

    def acquire(self) -> None:
        """Take the lease, or refuse if a live run has it."""
        _live_here.add(self._token)
        try:
            while rivals := self._rivals():
                self._remove(self._token)
                for token in rivals:
                    self._outlast(token)
                time.sleep(random.SystemRandom().uniform(0, HEARTBEAT_SECONDS / 30))  # Parts runs that came together.
        except BaseException:
            _live_here.discard(self._token)
            raise
        self._heart.start()

    def is_held(self) -> bool:
        """Whether no other run has taken this one for dead."""
        return self._folder.exists(self._token + _HOLDER)

    def stop(self) -> None:
        """Stop the heartbeat."""
        self._stopped.set()
        self._heart.join()
        _live_here.discard(self._token)

    def release(self) -> None:
        """Give the lease up, once it is stopped."""
        self._remove(self._token)

    def _rivals(self) -> list[str]:
        """Ask for the lease, and list the others that have asked."""
        try:
            self._folder.write(self._token + _HOLDER, to_json(self._holder))
        except FileNotFoundError:  # A run that has just ended is removing the empty folders.
            time.sleep(HEARTBEAT_SECONDS / 10)
            self._folder.write(self._token + _HOLDER, to_json(self._holder))
        tokens = [name.removesuffix(_HOLDER) for name in self._folder.names() if name.endswith(_HOLDER)]
        return [token for token in tokens if token != self._token]

    def _beat(self) -> None:
        while not self._stopped.wait(HEARTBEAT_SECONDS):
            try:
                if self.is_held():
                    self._folder.write(self._token + _HEARTBEAT, uuid.uuid4().bytes)
            except Exception as error:  # The store may be back for the next beat.
                log.debug("No heartbeat reached %s: %s", self._uri, error)

    def _outlast(self, token: str) -> None:
        """Return when another run's lease is gone, having removed it if that run is dead."""
        holder, first = self._holder_of(token), self._read(token + _HEARTBEAT)
        start, has_told = time.monotonic(), False
        while not _has_ended(holder, token) and time.monotonic() - start < EXPIRY_SECONDS:
            if not self._folder.exists(token + _HOLDER):
                return
            if self._read(token + _HEARTBEAT) not in (first, None):
                raise UserError(
                    f"Another run ({holder['run_id']}, process {holder['pid']} on {holder['host']}) is writing to "
                    f"{self._uri}. Nothing was changed. Run this again when it has finished."
                )
            if not has_told and time.monotonic() - start > 2 * HEARTBEAT_SECONDS:
                log.info("Run %s seems to have been killed. Making sure takes %.0f s", holder["run_id"], EXPIRY_SECONDS)
                has_told = True
            time.sleep(HEARTBEAT_SECONDS / 10)
        self._remove(token)

    def _holder_of(self, token: str) -> dict[str, Any]:
        try:
            return json.loads(self._read(token + _HOLDER) or b"")
        except ValueError:  # Gone already, or emptied by a power cut.
            return dict.fromkeys(self._holder, "unknown")

    def _read(self, name: str) -> bytes | None:
        try:
            return self._folder.read(name)
        except OSError:
            return None

    def _remove(self, token: str) -> None:
        self._folder.delete(token + _HEARTBEAT)
        self._folder.delete(token + _HOLDER)


def _has_ended(holder: dict[str, Any], token: str) -> bool:
    """Whether the holder is known to be gone. Only a process on the same machine can know."""
    if holder["pids_of"] != _pid_space():
        return False
    if holder["pid"] == os.getpid():
        return token not in _live_here
    try:
        os.kill(holder["pid"], 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def _pid_space() -> str:
    """Names the machine and container within which a process id means one process."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip() + os.readlink("/proc/self/ns/pid")
    return f"{socket.gethostname()} {uuid.getnode()}"
