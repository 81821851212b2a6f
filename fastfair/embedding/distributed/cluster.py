"""Several workers, connected by torch.distributed's gloo backend.

A worker may rightly wait for hours while another computes, so a silent peer cannot be told from a
lost one by a timeout on the data. Each worker collects heartbeats from the one before it instead.
They are queued far ahead, and gloo's own thread hands them over, so a worker that holds the GIL
still answers. When one wait times out, gloo closes all of the group's connections, which ends every
other wait on this worker and on its peers.
"""

import json
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fastfair import _core
from fastfair._base.runtime import optional_library
from fastfair.embedding.distributed.workers import Messages, Workers

torch = optional_library("torch", "torch")
dist = optional_library("torch.distributed", "torch")

_DATA, _HEARTBEAT, _FAREWELL, _NEVER_SENT = range(4)  # message tags
_FOREVER = timedelta(days=365)
_TO_ARRIVE = timedelta(minutes=10)  # as long as torchrun waits for its hosts
_TO_FAIL_TOGETHER = timedelta(seconds=0.5)  # so that each can report its own error
_MOST_SECONDS = 86_400
_BEATS_IN_SILENCE = 4  # so a lost worker is noticed within 5/4 of the timeout
_BEATS_AHEAD = 1000  # four hours' worth at the default timeout


def _longest_silence() -> timedelta:
    text = os.environ.get("FASTFAIR_WORKER_TIMEOUT", "60")
    with suppress(ValueError):
        if 1 <= float(text) <= _MOST_SECONDS:
            return timedelta(seconds=float(text))
    raise ValueError(
        f"FASTFAIR_WORKER_TIMEOUT must be from 1 to {_MOST_SECONDS:,} seconds, not {text!r}"
    )


class Cluster(Workers):
    """The members of a gloo group that nothing else uses."""

    def __init__(self, group: Any, silence: timedelta) -> None:
        self.rank, self.count = dist.get_rank(), dist.get_world_size()
        self._group, self._silence = group, silence
        self._peers = [rank for rank in range(self.count) if rank != self.rank]
        self._lost: int | None = None
        self._beats: list[Any] = []  # a send is cancelled if nothing refers to it
        self._started = time.monotonic()
        self._queue_beats()
        self._closing = threading.Event()
        self._heart = threading.Thread(target=self._listen, daemon=True)
        self._heart.start()

    def exchange(self, sends: Messages, receives: Messages) -> None:
        super().exchange(sends, receives)
        self._transfer(sends, receives, _DATA, _FOREVER)

    def gather_arrays(self, array: np.ndarray) -> list[np.ndarray]:
        everyone = range(self.count)
        own, lengths = np.array([len(array)], np.int64), np.empty((self.count, 1), np.int64)
        self.exchange(dict.fromkeys(everyone, own), dict(enumerate(lengths)))
        arrays = [np.empty((length, *array.shape[1:]), array.dtype) for length in lengths[:, 0]]
        self.exchange(dict.fromkeys(everyone, array), dict(enumerate(arrays)))
        return arrays

    def gather(self, value: Any) -> list[Any]:
        text = np.frombuffer(bytearray(json.dumps(value), "ascii"), np.uint8)
        return [json.loads(part.tobytes()) for part in self.gather_arrays(text)]

    def close(self, wait: timedelta) -> None:
        """Disconnect. A closed socket drops what it has not delivered, so wait for the others."""
        with suppress(ConnectionError):
            self._signal(self._peers, self._peers, _FAREWELL, wait)
        self._closing.set()
        self._cut()
        self._heart.join()

    def _transfer(self, sends: Messages, receives: Messages, tag: int, limit: timedelta) -> None:
        pending = []
        try:
            for start, messages in (dist.irecv, receives), (dist.isend, sends):
                for peer, array in messages.items():
                    if peer != self.rank and array.size:
                        pending.append(
                            (peer, start(torch.from_numpy(array), peer, self._group, tag))
                        )
            for peer, work in pending:  # noqa: B007  (the handler names the peer)
                work.wait(limit)
        except RuntimeError as error:
            self._lost = peer if self._lost is None else self._lost
            raise ConnectionError(
                f"worker {self.rank} lost contact with worker {self._lost}, which has stopped or "
                f"was silent for {self._silence.total_seconds():g} s: start the job again, and it "
                "will resume from its checkpoint if it has one"
            ) from error

    def _signal(self, to: list[int], of: list[int], tag: int, limit: timedelta) -> None:
        sends, receives = ({peer: np.zeros(1, np.uint8) for peer in peers} for peers in (to, of))
        self._transfer(sends, receives, tag, limit)

    def _queue_beats(self) -> None:
        """Stay ahead of the next worker, which cannot have collected more than were due."""
        due = (time.monotonic() - self._started) * _BEATS_IN_SILENCE / self._silence.total_seconds()
        beat, after = torch.zeros(1, dtype=torch.uint8, device="cpu"), (self.rank + 1) % self.count
        with suppress(RuntimeError):  # if it is lost, the worker that listens to it says so
            while len(self._beats) < due + _BEATS_AHEAD:
                self._beats.append(dist.isend(beat, after, self._group, _HEARTBEAT))

    def _listen(self) -> None:
        try:
            while not self._closing.wait(self._silence.total_seconds() / _BEATS_IN_SILENCE):
                self._queue_beats()
                self._signal([], [(self.rank - 1) % self.count], _HEARTBEAT, self._silence)
        except ConnectionError:
            self._cut()

    def _cut(self) -> None:
        """Close every connection, by letting a wait time out."""
        for peer in self._peers:
            with suppress(ConnectionError):
                self._signal([], [peer], _NEVER_SENT, timedelta(milliseconds=1))


@contextmanager
def connected() -> Iterator[Workers]:
    """This process and its peers. If one of them leaves the block early, all the others fail."""
    silence = _longest_silence()
    with _joining():
        group = _new_group(silence)
    cluster, wait, own_level = Cluster(group, silence), _TO_FAIL_TOGETHER, _core.simd_level()
    try:
        hosts, levels = zip(*cluster.gather([socket.gethostname(), own_level]), strict=True)
        cluster.on_this_host = hosts.count(hosts[cluster.rank])
        _core.set_simd_level(min(levels))  # the length of a row of weights depends on it
        yield cluster
        wait = _FOREVER
    finally:
        _core.set_simd_level(own_level)
        cluster.close(wait)
        dist.destroy_process_group(group)


def _new_group(timeout: timedelta) -> Any:
    """A group beside the caller's, whichever backend that has, or else of the launched workers."""
    if dist.is_initialized():
        dist.barrier()  # which waits for the late, and tells at once if a member has died
        return dist.new_group(backend="gloo", timeout=timeout)
    store, rank, count = _launch()
    store = dist.PrefixStore(_name_of_attempt(store, rank, count), store)
    dist.init_process_group("gloo", store=store, rank=rank, world_size=count, timeout=timeout)
    return dist.group.WORLD


class _Launch(NamedTuple):
    store: Any
    rank: int
    size: int


@cache
def _launch() -> _Launch:
    """Kept for later calls: worker 0 may serve the store, and others may be a call ahead of it."""
    return _Launch(*next(dist.rendezvous("env://", timeout=_TO_ARRIVE)))


@contextmanager
def _joining() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise ConnectionError(
            "the workers could not reach each other: check that all have started, and name the "
            f"network interface in GLOO_SOCKET_IFNAME if a host has several ({error})"
        ) from error


def _name_of_attempt(store: Any, rank: int, count: int) -> str:
    """A new name that the living workers agree on, once all of them have arrived.

    torchrun keeps its store across restarts, with the addresses of dead workers in it, and its
    hosts may count restarts differently. So each worker asks rank 0 under a token of its own.
    """
    token = secrets.token_hex(8)
    store.set(f"fastfair/asks/{rank}", token)
    deadline = time.monotonic() + _TO_ARRIVE.total_seconds()
    name = None
    while time.monotonic() < deadline:
        if rank == 0:
            for question in (f"fastfair/asks/{asker}" for asker in range(count)):
                if store.check([question]):
                    store.set(f"fastfair/answers/{store.get(question).decode()}", token)
        if name is None and store.check([f"fastfair/answers/{token}"]):
            name = store.get(f"fastfair/answers/{token}").decode()
            store.add(f"{name}/arrived", 1)
        if name is not None and store.add(f"{name}/arrived", 0) == count:
            return name
        time.sleep(0.02)
    raise RuntimeError(f"not all {count} arrived within {_TO_ARRIVE.total_seconds():g} s")
