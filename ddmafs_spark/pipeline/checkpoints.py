"""Saving a fit's position, so that the same command can go on from it."""

import dataclasses
import io
import json
import logging
import time
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from ddmafs_spark import __version__
from ddmafs_spark.errors import UserError, without_credentials
from ddmafs_spark.io.folder import Folder
from ddmafs_spark.kernels.lifts import Lifts
from ddmafs_spark.mixture.chain import Chain
from ddmafs_spark.mixture.counts import Counts
from ddmafs_spark.mixture.loop import Run, TraceRow
from ddmafs_spark.mixture.paper import PaperState
from ddmafs_spark.mixture.parameters import Parameters
from ddmafs_spark.mixture.prior import Prior
from ddmafs_spark.search.schedule import Found, Sampling
from ddmafs_spark.search.sweep import Level

log = logging.getLogger(__name__)

_RECORDS = Chain, Counts, Found, Level, Lifts, PaperState, Parameters, Prior, Sampling
_POSITION, _INPUTS = "checkpoint.npz", "inputs.json"


def has_checkpoint(folder: Folder) -> bool:
    """Whether a run has saved its position in this folder."""
    return folder.exists(_POSITION)


def differences(stored: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    """List the settings that differ from those stored as JSON."""
    stored, now = without_credentials((stored, json.loads(json.dumps(now))))
    return ", ".join(sorted(name for name in stored.keys() & now.keys() if stored[name] != now[name]))


class Checkpoints:
    """The latest position of one run: a NumPy archive of the state's fields, with a JSON header and no pickle."""

    def __init__(self, folder: Folder, settings: Mapping[str, Any], every_seconds: float) -> None:
        self.folder, self.settings, self.every_seconds = folder, without_credentials(settings), every_seconds
        self.due = time.monotonic() + every_seconds
        self.resumed_at: int | None = None

    def pinned_versions(self) -> dict[str, int | None]:
        """The version of each Delta input that an interrupted attempt read. Refuses one with other settings."""
        if not self.folder.exists(_INPUTS):
            return {}
        saved = json.loads(self.folder.read(_INPUTS))
        if saved.get("release") != __version__:
            return {}
        changed = differences(saved["settings"], self.settings)
        if changed and has_checkpoint(self.folder):
            raise self._refusal(f"was made with other settings ({changed})")
        return {} if changed else saved["delta_versions"]

    def pin_versions(self, delta_versions: Mapping[str, int | None]) -> None:
        """Record the settings, and the version of each Delta input that this attempt reads."""
        saved = {"release": __version__, "settings": self.settings, "delta_versions": delta_versions}
        self.folder.write(_INPUTS, json.dumps(saved).encode())

    def offer(self, run: Run, fingerprint: str) -> None:
        """Save the run's position if a checkpoint is due."""
        if time.monotonic() < self.due:
            return
        trace = [dataclasses.asdict(row) for row in run.trace]
        header = {"release": __version__, "fingerprint": fingerprint, "trace": trace}
        buffer, arrays = io.BytesIO(), dict[str, Any]()
        text = json.dumps({**header, "state": encode(run.state, arrays)})
        np.savez(buffer, header=np.frombuffer(text.encode(), np.uint8), **arrays)
        self.folder.write(_POSITION, buffer.getvalue())
        self.due = time.monotonic() + self.every_seconds

    def resume(self, fingerprint: str) -> Run:
        """The run from its saved position, or a new one. Another release's method may differ, so its is not used."""
        if not has_checkpoint(self.folder):
            return Run()
        try:
            with np.load(io.BytesIO(self.folder.read(_POSITION)), allow_pickle=False) as arrays:
                header = json.loads(arrays["header"].tobytes())
                if header.get("release") != __version__:
                    log.warning("Another release made the checkpoint in %s. The fit starts again.", self.folder.uri)
                    return Run()
                run = Run(decode(header["state"], arrays), [TraceRow(**row) for row in header["trace"]])
        except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
            raise self._refusal(f"is damaged ({error})") from error
        if header["fingerprint"] != fingerprint:
            raise self._refusal("was made from other data")
        self.resumed_at = len(run.trace)
        log.info("Resuming after iteration %d", self.resumed_at)
        return run

    def _refusal(self, reason: str) -> UserError:
        return UserError(
            f"The checkpoint in {self.folder.uri} {reason}. Repeat the command that made it, "
            "or start afresh: delete that folder."
        )


def encode(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """A state as JSON, whose arrays are added to `arrays`."""
    if isinstance(value, np.ndarray):
        # The finest level is often the recommended one too, and is then stored once.
        arrays[name := next((name for name, one in arrays.items() if one is value), str(len(arrays)))] = value
        return {"array": name}
    if sp.issparse(value):
        return {"csr": encode((value.data, value.indices, value.indptr), arrays), "shape": encode(value.shape, arrays)}
    if isinstance(value, _RECORDS):
        names = value._fields if isinstance(value, Lifts) else [one.name for one in dataclasses.fields(value)]
        return {"record": type(value).__name__, "fields": {one: encode(getattr(value, one), arrays) for one in names}}
    if isinstance(value, tuple):
        return [encode(one, arrays) for one in value]
    return value.item() if isinstance(value, np.generic) else value


def decode(stored: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """The state that `encode` was given."""
    if isinstance(stored, list):
        return tuple(decode(one, arrays) for one in stored)
    if not isinstance(stored, dict):
        return stored
    if "array" in stored:
        return arrays[stored["array"]]
    if "csr" in stored:
        return sp.csr_matrix(decode(stored["csr"], arrays), tuple(stored["shape"]))
    record = {one.__name__: one for one in _RECORDS}[stored["record"]]
    return record(**{name: decode(one, arrays) for name, one in stored["fields"].items()})
