"""What each value of `erase` takes out during training, and what it does afterwards."""

import numpy as np
from scipy import sparse

from fastfair.attributes import Attributes
from fastfair.embedding.job import Job
from fastfair.embedding.metadata import Metadata
from fastfair.erasure.classes import refuse_ids, without_rare_groups
from fastfair.erasure.guesses import graph_evidence, vector_evidence, with_guesses
from fastfair.erasure.protection import Dealing, protect, zero_row_notes


class Removal:
    """The removal of a job's sensitive attributes from its rows.

    Attributes:
        strength: MONET's lambda for the training loop.
        metadata: What the loop models and projects, or None without attributes.
    """

    def __init__(self, job: Job, links: sparse.csr_array, threads: int) -> None:
        """`links` are those between the trained rows."""
        sensitive, covariates = job.sensitive, job.covariates
        linked, settings = job.linked, job.settings
        self._sensitive, self._linked, self._links = sensitive, linked, links
        self._settings, self._threads = settings, threads
        self.strength = settings.strength if sensitive and settings.erase != "none" else 0.0
        self._guessed, self._sides = sensitive, job.index.sides
        if self.strength and settings.erase == "distribution":
            refuse_ids(sensitive.take(linked))
        if self.strength and sensitive.unknown.any():
            evidence = graph_evidence(self._links_of_all_rows(), threads)
            self._guessed = with_guesses(sensitive, evidence)
        modelled = self._guessed
        if settings.erase == "distribution":  # the deal covers the groups that training leaves out
            modelled = Attributes(map(without_rare_groups, modelled), modelled.row_count)
        self.metadata = (
            self._model(modelled, covariates, linked) if sensitive or covariates else None
        )

    def _model(self, removed: Attributes, kept: Attributes, rows: np.ndarray) -> Metadata:
        settings = self._settings
        return Metadata(removed, kept, rows, settings.center, settings.metadata_dim)

    def _links_of_all_rows(self) -> sparse.csr_array:
        if self._linked.all():
            return self._links
        links, rows = self._links, np.flatnonzero(self._linked).astype(np.int32)
        starts = links.indptr[np.concatenate([[0], np.cumsum(self._linked)])]
        return sparse.csr_array((links.data, rows[links.indices], starts), (len(self._linked),) * 2)

    def from_features(self, features: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The features of `rows` without their linear trace, before they join the vectors.

        Afterwards it would differ between nodes with and without links, and no one map would
        remove it. The features also improve the guesses at unknown values.
        """
        if self._sensitive.unknown.any():
            everyone = np.zeros((len(rows), features.shape[1]), np.float32)
            everyone[rows] = features
            links = graph_evidence(self._links_of_all_rows(), self._threads)
            own = vector_evidence(everyone, self._threads)
            self._guessed = with_guesses(self._sensitive, lambda *ask: links(*ask) + own(*ask))
        model = self._model(self._guessed, Attributes([], len(rows)), rows)
        model.remove(features, self.strength, self._threads)
        return features

    def finish(self, vectors: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """The vectors to return, which may overwrite the given ones, and what was removed.

        They belong to `rows`: the trained ones, and any that have a vector from features alone.
        """
        settings, sensitive = self._settings, self._sensitive
        if self.strength == 0 or self.metadata is None:
            return vectors, [
                "nothing was removed" + ("" if sensitive else ": no attribute is sensitive")
            ]
        if settings.erase == "distribution":
            return self._deal(vectors, rows)

        # Smoothing brings the attribute back along the links, so the output is projected too:
        # MONET's forward pass. The values that are known come last, and so hold exactly.
        nothing, guessed = Attributes([], sensitive.row_count), self.metadata
        if len(vectors) > self._linked.sum() or sensitive.unknown.any():
            guessed = self._model(self._guessed, nothing, rows)
        guessed.remove(vectors, self.strength, self._threads)
        if unknown := int(sensitive.unknown.sum()):
            self._model(sensitive, nothing, rows).remove(vectors, self.strength, self._threads)
        measure = "correlation" if settings.center else "inner product"
        notes = [
            f"removed linearly (MONET): no column has any {measure} with the attribute, "
            "but a nonlinear model may still read it"
            if self.strength == 1
            else f"partly removed (MONET with lambda {self.strength:g}): some {measure} remains"
        ]
        if unknown:
            notes.append(f"this is exact only for known values; {unknown:,} nodes have none")
        if any(np.isin(a.sizes, (1, 2)).any() for a in sensitive if a.groups):
            notes.append(
                "groups of one or two stand out once centred; the default erasure hides them"
            )
        return vectors, notes

    def _deal(self, vectors: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
        # The columns are principal directions, evened out for the cosine. The strong ones hold
        # the communities: a node loses most by leaving those, and the deal keeps them best.
        emphasis = self.strength * self._settings.whitening
        how = Dealing(self.strength, self._settings.seed, self._threads, emphasis)
        sides = None if self._sides is None else self._sides[rows]
        guessed = self._guessed.take(rows)
        vectors, notes = protect(
            vectors, self._sensitive.take(rows), how, sides, guessed, ~self._linked[rows]
        )
        return vectors, notes + zero_row_notes(self._sensitive, ~rows)
