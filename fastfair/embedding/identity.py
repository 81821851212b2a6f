"""Everything that decides a run's bytes, for comparing workers with each other or a checkpoint."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from fastfair import _core
from fastfair._base.version import __version__
from fastfair.attributes import Attributes
from fastfair.embedding.distributed.workers import Workers
from fastfair.embedding.settings import TrainSettings
from fastfair.embedding.training_data import Source

Identity = dict[str, Any]

_HASHED = ("graph", "sensitive attributes", "covariates")


def _hash(parts: Iterable[Any]) -> str:
    total = hashlib.sha256()
    for part in parts:
        is_array = isinstance(part, np.ndarray)
        total.update(json.dumps(part.shape if is_array else part, sort_keys=True).encode())
        if is_array:
            total.update(np.ascontiguousarray(part).data)
    return total.hexdigest()[:16]


def _hash_attributes(attributes: Attributes) -> str:
    return _hash(part for a in attributes for part in (a.name, a.groups, a.values, a.applies))


def identify(
    source: Source,
    linked: np.ndarray,
    sensitive: Attributes,
    covariates: Attributes,
    settings: TrainSettings,
) -> Identity:
    """Hashes of the data, and the settings themselves."""
    matrix = source.matrix
    arrays = (matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False))
    graph = _hash([*arrays, matrix.data, linked, *source.reading])
    hashes = (graph, _hash_attributes(sensitive), _hash_attributes(covariates))
    return {
        **dict(zip(_HASHED, hashes, strict=True)),
        "fastfair version": __version__,
        "SIMD level": _core.simd_level(),
        **asdict(settings),
    }


def digest(identity: Identity) -> str:
    """A short name for the run."""
    return _hash([identity])


def difference(other: Identity, own: Identity) -> str:
    """How the other run differs from this one, in words."""
    return "; ".join(
        f"different {name}" if name in _HASHED else f"{name} {other.get(name)}, not {own.get(name)}"
        for name in {**own, **other}
        if other.get(name) != own.get(name)
    )


def require_agreement(workers: Workers, identity: Identity) -> None:
    """Refuse, on every worker, a job that some of them understand differently."""
    identities = workers.gather(identity)
    for rank, other in enumerate(identities):
        if other != identities[0]:
            raise ValueError(
                f"worker {rank} was not given the same job as worker 0: "
                f"{difference(other, identities[0])}"
            )
