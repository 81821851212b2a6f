"""What each value of `erase` takes out during training, and what it does afterwards."""

import numpy as np
from scipy import sparse

from fastfair.attributes import Attributes
from fastfair.embedding.metadata import Metadata
from fastfair.embedding.settings import TrainSettings


class Removal:
    """The removal of `sensitive` from the trained rows, which are those where `linked` is true.

    Attributes:
        strength: MONET's lambda for the training loop.
        metadata: What the loop models and projects, or None without attributes.
    """

    def __init__(
        self,
        sensitive: Attributes,
        covariates: Attributes,
        linked: np.ndarray,
        links: sparse.csr_array,
        settings: TrainSettings,
        threads: int,
    ) -> None:
        self._sensitive, self._linked, self._links = sensitive, linked, links
        self._settings, self._threads = settings, threads
        self.strength = settings.strength if sensitive and settings.erase != "none" else 0.0
        in_training = sensitive
        if self.strength and (settings.erase == "distribution" or sensitive.unknown.any()):
            from fastfair.erasure import training_attributes

            in_training = training_attributes(sensitive, self._links_of_all_rows())
        self.metadata = self._model(in_training, covariates) if sensitive or covariates else None

    def _model(self, removed: Attributes, kept: Attributes) -> Metadata:
        settings = self._settings
        return Metadata(removed, kept, self._linked, settings.center, settings.metadata_dim)

    def _links_of_all_rows(self) -> sparse.csr_array:
        if self._linked.all():
            return self._links
        links, rows = self._links, np.flatnonzero(self._linked).astype(np.int32)
        starts = links.indptr[np.concatenate([[0], np.cumsum(self._linked)])]
        return sparse.csr_array((links.data, rows[links.indices], starts), (len(self._linked),) * 2)

    def finish(self, vectors: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """The vectors to return, which may overwrite the given ones, and what was removed."""
        settings, sensitive = self._settings, self._sensitive
        if self.strength == 0 or self.metadata is None:
            return vectors, [
                "nothing was removed" + ("" if sensitive else ": no attribute is sensitive")
            ]
        if settings.erase == "distribution":
            return self._match(vectors)

        # Smoothing brings the attribute back along the links, so the output is projected too:
        # MONET's forward pass. The values that are known come last, and so hold exactly.
        self.metadata.remove(vectors, self.strength, self._threads)
        if unknown := int(sensitive.unknown.sum()):
            known = self._model(sensitive, Attributes([], sensitive.row_count))
            known.remove(vectors, self.strength, self._threads)
        measure = "correlation" if settings.center else "inner product"
        notes = [
            f"removed linearly (MONET): no column has any {measure} with the attribute, "
            "but a nonlinear model may still read it"
            if self.strength == 1
            else f"partly removed (MONET with lambda {self.strength:g}): some {measure} remains"
        ]
        if unknown:
            notes.append(f"this is exact only for known values; {unknown:,} nodes have none")
        if any(np.isin(np.bincount(a.values + 1)[1:], (1, 2)).any() for a in sensitive if a.groups):
            notes.append(
                "groups of one or two stand out once centred; the default erasure pools them"
            )
        return vectors, notes

    def _match(self, vectors: np.ndarray) -> tuple[np.ndarray, list[str]]:
        from fastfair.erasure import protect
        from fastfair.erasure.classes import without_tiny_groups

        trained = self._sensitive.take(self._linked)
        vectors, notes = protect(
            vectors,
            trained,
            adjacency=self._links,
            strength=self.strength,
            seed=self._settings.seed,
            threads=self._threads,
        )
        if self.strength == 1 and not self._linked.all():
            # Beside the isolated nodes' zeros, equal means are not enough: they must be zero.
            pooled = without_tiny_groups(self._sensitive)[0]
            known = without_tiny_groups(trained)[0].known
            if known.any():
                vectors -= vectors.mean(0, np.float64, where=known[:, None]).astype(np.float32)
            if len(pooled) > 1 and not known.all():  # then no one mean suits every attribute
                nothing = Attributes([], pooled.row_count)
                Metadata(pooled, nothing, self._linked, True, 0).remove(vectors, 1, self._threads)
        return vectors, notes
