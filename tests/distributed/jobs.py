"""Small jobs that every process can make for itself."""

import hashlib
import os
import signal

import numpy as np

import fastfair as ff
from fastfair.synthetic import planted_graph

GRAPH, GROUPS, COMMUNITIES = planted_graph(4099, degree=8)  # 8 blocks, some with an empty row


def embed(**changes):
    job = {"graph": GRAPH, "sensitive": GROUPS, "dim": 16, "epochs": 3, "erase": "linear"}
    return ff.embed(**job | {"distributed": True} | changes)


def fingerprint(model):
    arrays = [model.vectors, *([*model.transforms, model.importance] if model.transforms else [])]
    return hashlib.sha256(b"".join(map(np.ndarray.tobytes, arrays))).hexdigest(), model.summary()


def at_epoch(epoch, action):
    """A callback."""
    return lambda state: action() if state.epoch == epoch else None


def die():
    os.kill(os.getpid(), signal.SIGKILL)
