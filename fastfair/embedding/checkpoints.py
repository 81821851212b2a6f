"""The weights after an epoch, in a folder, so that a run that was killed can resume.

Each block has a file, written by the worker that holds it. An epoch counts once every block is in
some worker's folder, so hosts need not share a disk, and the number of workers may change. The
metadata columns spell out the attribute, which is why the files are owner-only.
"""

import os
import re
from pathlib import Path

import numpy as np

from fastfair._base.parallel import ordered_map
from fastfair.embedding.distributed.workers import Workers
from fastfair.embedding.identity import Identity, difference, digest
from fastfair.embedding.trainer import Trainer
from fastfair.io.archive import load_archive, save_archive
from fastfair.io.outputs import PathLike, check_writable

_KIND = "checkpoint"
_NAME = re.compile(r"checkpoint-(?P<run>[0-9a-f]+)-epoch-(?P<epoch>\d+)-block-(?P<block>\d+)\.npz")


class Checkpoint:
    """A folder of checkpoint files. Other files in it are left alone.

    Attributes:
        resumed: How many epochs `restore` found done.
    """

    def __init__(self, folder: PathLike, workers: Workers) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise ValueError(f"checkpoint must be the path of a folder, not {folder!r}")
        self._folder, self._workers = Path(folder), workers
        if self._folder.is_file():
            raise NotADirectoryError(f"the checkpoint needs a folder, and {folder} is a file")
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        check_writable(self._folder / "checkpoint-probe")
        self.resumed = 0

    def restore(self, identity: Identity, trainer: Trainer) -> int:
        """Give the trainer the last whole epoch, and return how many are done, or 0."""
        self._identity, self._run = identity, digest(identity)
        files = [name for path in self._folder.iterdir() if (name := _NAME.fullmatch(path.name))]
        self._refuse_other_runs([name[0] for name in files if name["run"] != self._run])
        holders: dict[int, dict[int, list[int]]] = {}
        own = [(int(name["epoch"]), int(name["block"])) for name in files]
        for rank, found in enumerate(self._workers.gather(own)):
            for epoch, block in found:
                holders.setdefault(epoch, {}).setdefault(block, []).append(rank)
        whole = [epoch for epoch in holders if len(holders[epoch]) == len(trainer.share.nodes)]
        if whole:
            self.resumed = max(whole)
            self._load(self.resumed, holders[self.resumed], trainer)
        return self.resumed

    def save(self, epoch: int, trainer: Trainer, threads: int) -> None:
        """Write this worker's blocks, and drop the last epoch once everyone has done so."""

        def write(block: int) -> None:
            entries = {"centers": trainer.centers[block], "contexts": trainer.contexts[block]}
            if block == 0 and trainer.transforms is not None:
                entries["transforms"] = np.stack(trainer.transforms)
            path = self._path(epoch, block)
            save_archive(path, _KIND, {"identity": self._identity, **entries}, private=True)

        list(ordered_map(write, trainer.share.blocks, threads))
        self._remove_before(epoch)

    def remove(self) -> None:
        """Delete this run's files, once every worker has asked to."""
        self._remove_before(self._identity["epochs"] + 1)

    def _path(self, epoch: int, block: int) -> Path:
        return self._folder / f"checkpoint-{self._run}-epoch-{epoch}-block-{block}.npz"

    def _remove_before(self, epoch: int) -> None:
        self._workers.barrier()
        for path in self._folder.iterdir():
            name = _NAME.search(path.name)  # the drafts that a killed run left behind match too
            if name and name["run"] == self._run and int(name["epoch"]) < epoch:
                path.unlink(missing_ok=True)

    def _refuse_other_runs(self, names: list[str]) -> None:
        found = names and load_archive(self._folder / names[0], _KIND)["identity"]
        for other in filter(None, self._workers.gather(found)):
            raise ValueError(
                f"{self._folder} holds the checkpoint of another run "
                f"({difference(other, self._identity)}): choose another folder, or empty this one"
            )

    def _load(self, epoch: int, holders: dict[int, list[int]], trainer: Trainer) -> None:
        rank, transforms = self._workers.rank, None
        trainer.allocate()
        for block, ranks in sorted(holders.items()):
            owner = trainer.share.owner(block)
            reader = owner if owner in ranks else ranks[0]
            saved = self._read(epoch, block) if rank == reader else {}
            for name, weights in ("centers", trainer.centers), ("contexts", trainer.contexts):
                self._workers.exchange(
                    {owner: saved[name]} if rank == reader else {},
                    {reader: weights[block]} if rank == owner else {},
                )
            if "transforms" in saved:
                transforms = saved["transforms"].tolist()
        for first, second in filter(None, self._workers.gather(transforms)):
            trainer.transforms = np.array(first), np.array(second)

    def _read(self, epoch: int, block: int) -> dict[str, np.ndarray]:
        try:
            return load_archive(self._path(epoch, block), _KIND)
        except ValueError as error:
            raise ValueError(f"{error}: delete it, and the run will start again") from None
