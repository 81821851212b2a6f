"""Several workers, connected by torch.distributed's gloo backend.

A worker may rightly wait for hours while another computes, so a silent peer cannot be told from a
lost one by a timeout on the data. A thread trades heartbeats instead. It relies on a rule of
gloo's: when one wait times out, all of the group's connections close, which ends every other wait
on this worker and on its peers.
"""

import json
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import timedelta
from typing import Any

import numpy as np

from fastfair import _core
from fastfair._base.runtime import optional_library
from fastfair.embedding.distributed.workers import Messages, Workers

torch = optional_library("torch", "torch")
dist = optional_library("torch.distributed", "torch")

_DATA, _HEARTBEAT, _FAREWELL, _NEVER_SENT = range(4)  # message tags
_FOREVER = timedelta(days=365)
_TO_ARRIVE = timedelta(minutes=10)
_TO_FAIL_TOGETHER = timedelta(seconds=0.5)
_MOST_SECONDS = 86_400


def _longest_silence() -> timedelta:
    text = os.environ.get("FASTFAIR_WORKER_TIMEOUT", "60")
    with suppress(ValueError):
        if 1 <= float(text) <= _MOST_SECONDS:
            return timedelta(seconds=float(text))
    raise ValueError(
        f"FASTFAIR_WORKER_TIMEOUT must be from 1 to {_MOST_SECONDS:,} seconds, not {text!r}"
    )


class Cluster(Workers):
    """The workers that meet in `store`, on connections that nothing else uses."""

    def __init__(self, store: Any, rank: int, count: int) -> None:
        self.rank, self.count = rank, count
        self._peers = [rank for rank in range(self.count) if rank != self.rank]
        self._silence = _longest_silence()
        self._lost: int | None = None
        with _joining():
            store = dist.PrefixStore(_name_of_attempt(store, rank, count), store)
            self._group = dist.ProcessGroupGloo(store, rank, count, self._silence)
        self._closing = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)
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
            for start, messages in (self._group.recv, receives), (self._group.send, sends):
                for peer, array in messages.items():
                    if peer != self.rank and array.size:
                        pending.append((peer, start([torch.from_numpy(array)], peer, tag)))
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

    def _beat(self) -> None:
        before, after = (self.rank - 1) % self.count, (self.rank + 1) % self.count
        try:
            while not self._closing.wait(0.25):
                self._signal([after], [before], _HEARTBEAT, self._silence)
        except ConnectionError:
            self._cut()

    def _cut(self) -> None:
        """Close every connection, by letting a wait time out."""
        for peer in self._peers:
            with suppress(ConnectionError):
                self._signal([], [peer], _NEVER_SENT, timedelta(milliseconds=1))


def in_process_group() -> AbstractContextManager[Workers]:
    """The members of the default process group, whichever backend it has."""
    with _joining():
        dist.barrier()  # which tells at once if a member has already died
    store = dist.distributed_c10d._get_default_store()
    return _connected(store, dist.get_rank(), dist.get_world_size())


def launched() -> AbstractContextManager[Workers]:
    """The workers that the launcher's variables describe."""
    with _joining():
        return _connected(*next(dist.rendezvous("env://", timeout=_TO_ARRIVE)))


@contextmanager
def _connected(store: Any, rank: int, count: int) -> Iterator[Workers]:
    """If one worker leaves this block early, all the others fail."""
    cluster, wait, own_level = Cluster(store, rank, count), _TO_FAIL_TOGETHER, _core.simd_level()
    try:
        hosts, levels = zip(*cluster.gather([socket.gethostname(), own_level]), strict=True)
        cluster.on_this_host = hosts.count(hosts[cluster.rank])
        _core.set_simd_level(min(levels))  # the length of a row of weights depends on it
        yield cluster
        wait = _FOREVER
    finally:
        _core.set_simd_level(own_level)
        cluster.close(wait)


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
