"""An erasure that is fitted once, and applied to later rows: a scikit-learn transformer."""

import traceback
from collections.abc import Mapping, Sized
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fastfair._base.ids import sample
from fastfair._base.names import IDS, find_any
from fastfair._base.runtime import serial_blas
from fastfair.attributes import Attribute, Attributes, Kinds, codes_among, read_again
from fastfair.erasure.arrays import erase_given
from fastfair.erasure.fitted import Fitted
from fastfair.erasure.given import Given, blank_rows
from fastfair.erasure.protection import Dealing
from fastfair.io.archive import restoring, save_archive
from fastfair.io.outputs import PathLike

_LEAKED = (
    "This eraser was saved by release 0.1.0, whose results leak the attribute. It now protects by "
    "the deal. Erase again everything that it erased then."
)
_ARRAYS = ("prints", "results", "kept", "before")


class Eraser(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """`erase` as a scikit-learn transformer, for rows that arrive later.

    It keeps fitted rows together with their attributes, so it is as private as they are. With
    scikit-learn's metadata routing on, a pipeline passes `sensitive=` to `fit` and `transform`.

    Args:
        strength: The share of the rows that is dealt, from 0 to 1. Only 1 is proved.
        kinds: "groups" or "continuous", or a dict of these by name, to override how it is read.
        seed: The same seed and inputs give the same bytes, on any number of threads.
        threads: By default, every core.
    """

    __metadata_request__fit: ClassVar = {"sensitive": True}
    __metadata_request__transform: ClassVar = {"sensitive": True}

    def __init__(
        self,
        strength: float = 1.0,
        *,
        kinds: Kinds = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        self.strength, self.kinds, self.seed, self.threads = strength, kinds, seed, threads

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: Any = None, *, sensitive: Any = None, nodes: Any = None) -> Self:
        """Learn the erasure. `X`, `sensitive` and `nodes` are as for `erase`.

        Called directly, `fit(X, attribute)` will do. Among a pipeline's steps `y` is the label, so
        `sensitive` is required there.
        """
        self._fit(X, y, sensitive, nodes)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, *, sensitive: Any = None, nodes: Any = None
    ) -> np.ndarray:
        """Learn the erasure, and return the rows that `erase` makes, as an array."""
        return self._fit(X, y, sensitive, nodes)

    def _fit(self, X: Any, y: Any, sensitive: Any, nodes: Any) -> np.ndarray:
        if sensitive is None and _among_other_steps():
            raise ValueError(
                "the eraser was given no attribute, and y is the pipeline's label: pass "
                "eraser__sensitive=..., or sensitive=... with metadata routing"
            )
        attribute = y if sensitive is None else sensitive
        if hasattr(attribute, "__array__") and not isinstance(attribute, Sized):
            attribute = np.asarray(attribute)
        given = self._read(X, reset=True, flat=sensitive is not None or hasattr(X, "to_frame"))
        attributes = given.attributes(attribute, self.kinds, nodes)
        filled = ~blank_rows(given.rows)
        if not (attributes.known & filled).any():
            raise ValueError("no row has both a vector and every attribute: nothing can be fitted")
        erased, self.notes_ = erase_given(given, attributes, self._dealing())
        self.fitted_ = Fitted.of(
            given.rows[filled], erased[filled], attributes.take(filled), self.seed
        )
        return given.as_array(erased)

    def transform(self, X: Any, sensitive: Any = None, *, nodes: Any = None) -> np.ndarray:
        """Erase later rows into the space of the fitted ones.

        A batch of 100 or more rows has the proof. In a smaller one, each row's result is as likely
        to come from any group. A row without `sensitive`, or of a group that fitting did not see,
        goes with the group that it looks like, which protects it less.

        A fitted row gets its result back, if no other row is likely to equal it. Rows that many
        people share, as in a table of flags, are dealt anew; in a small batch that takes fresh
        randomness, whatever the seed.
        """
        check_is_fitted(self)
        given = self._read(X, reset=False, flat=self.n_features_in_ == 1)
        how = self._dealing()
        filled, moved = ~blank_rows(given.rows, self.fitted_.before), given.rows.copy()
        attributes = self._later_attributes(given, sensitive, nodes).take(filled)
        if how.strength and filled.any():
            with serial_blas():
                moved[filled] = self.fitted_.follow(given.rows[filled], attributes, how)
        return given.as_array(moved)

    def _dealing(self) -> Dealing:
        return Dealing.checked(self.strength, self.seed, self.threads)

    def _read(self, X: Any, reset: bool, flat: bool) -> Given:
        """Arrays and frames of numbers go by scikit-learn's rules, and the rest by `erase`'s."""
        if not _is_plain(X):
            given = Given.read(X)
            self._check_columns(given, reset)
            return given
        column = flat and np.ndim(np.asarray(X)) == 1
        rows = validate_data(
            self,
            np.reshape(np.asarray(X), (-1, 1)) if column else X,
            reset=reset,
            accept_sparse="csr",
            dtype=[np.float64, np.float32],
        )
        given = Given.read(rows)._replace(source=X)
        if not hasattr(X, "iloc"):
            return given
        # The index may hold ids. The reader judges it, beside a column that it cannot take for any.
        return given._replace(ids=Given.read(X.index.to_frame()[[]].assign(v0=0.5)).ids)

    def _check_columns(self, given: Given, reset: bool) -> None:
        width, fitted = given.rows.shape[1], getattr(self, "feature_names_in_", None)
        names = (
            given.names if given.names and all(given.names) and len(given.names) == width else None
        )
        if reset:
            validate_data(self, given.rows, skip_check_array=True)
            if names:
                self.feature_names_in_ = np.array(names, object)
        elif width != self.n_features_in_:
            raise ValueError(
                f"these vectors have {width} columns, and the eraser was fitted on "
                f"{self.n_features_in_}"
            )
        elif names and fitted is not None and list(names) != list(fitted):
            raise ValueError(
                f"the columns must be the fitted ones, in the same order: {sample(fitted, 8)}, not "
                f"{sample(names, 8)}"
            )

    def _later_attributes(self, given: Given, sensitive: Any, nodes: Any) -> Attributes:
        """The attributes of the given rows, read as the fitted ones were, and with their codes."""
        fitted = self.fitted_.attributes
        if sensitive is None:
            return Attributes(a.take_or_blank(np.full(len(given.rows), -1)) for a in fitted)
        read = partial(given.attributes, sensitive, nodes=nodes, required=False)
        later = read_again(read, {attribute.name: attribute.kind for attribute in fitted})
        return Attributes(map(_recoded, later, fitted))

    def summary(self) -> str:
        """How the attributes were read, what is proved, and what it cost each group."""
        check_is_fitted(self)
        return "\n".join(self.notes_)

    def save(self, path: PathLike) -> None:
        """Write an .npz file that only its owner can read, since it holds attributes."""
        check_is_fitted(self)
        fitted, how = self.fitted_, self._dealing()
        entries = {
            "strength": how.strength,
            "seed": how.seed,
            "attributes": [[a.name, a.kind, a.groups] for a in fitted.attributes],
            "notes": self.notes_,
            "columns": list(getattr(self, "feature_names_in_", ())),
        }
        entries |= {f"attribute_{at}": a.values for at, a in enumerate(fitted.attributes)}
        entries |= {name: getattr(fitted, name) for name in _ARRAYS}
        save_archive(path, "eraser", entries, private=True)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Open what `save` wrote. One of format 1 is fitted again on the rows that it kept."""
        with restoring(path, "eraser") as saved:
            eraser, before = cls(saved["strength"], seed=saved["seed"]), saved["before"]
            eraser.n_features_in_, eraser.notes_ = before.shape[1], saved["notes"]
            everyone = np.ones(len(before), bool)
            attributes = Attributes(
                Attribute(name, kind, saved[f"attribute_{at}"], tuple(groups), everyone)
                for at, (name, kind, groups) in enumerate(saved["attributes"])
            )
            if saved["version"] == 1:
                eraser.fit(Given.read(before), sensitive=attributes).notes_.append(_LEAKED)
            else:
                eraser.fitted_ = Fitted(**{a: saved[a] for a in _ARRAYS}, attributes=attributes)
                eraser.fitted_.after.reshape(before.shape)
            if saved.get("columns"):
                eraser.feature_names_in_ = np.array(saved["columns"], object)
        return eraser


def _among_other_steps() -> bool:
    """Whether scikit-learn is calling for a pipeline, union or column transformer with more in it.

    It passes the label just as a direct caller passes the attribute, so only the stack can tell.
    """
    return any(
        frame.f_globals.get("__name__") == "sklearn.pipeline"
        and len(getattr(frame.f_locals.get("self"), "steps", ())) != 1
        for frame, _ in traceback.walk_stack(None)
    )


def _is_plain(X: Any) -> bool:
    """Whether X holds features only: an array, or a frame of numbers with no id column."""
    if hasattr(X, "collect") or hasattr(X, "vectors"):  # a lazy frame, or a model
        return False
    if hasattr(X, "columns") or hasattr(X, "to_frame"):
        X = X[:1] if hasattr(X, "columns") else X[:1].to_frame()
        names = getattr(X, "column_names", X.columns)
        numeric = all(np.asarray(X[name]).dtype.kind in "biuf" for name in names)
        return numeric and find_any([str(name) for name in names], IDS) is None
    ours = isinstance(X, Given | Mapping | str) or hasattr(X, "__fspath__")
    return issparse(X) or not (ours or hasattr(X, "detach"))


def _recoded(new: Attribute, fitted: Attribute) -> Attribute:
    """`new` with the fitted groups' codes, and further codes for other groups."""
    if fitted.kind != "groups":
        return new
    groups = (*fitted.groups, *compress(new.groups, codes_among(fitted.groups, new.groups) < 0))
    return replace(new, values=codes_among(groups, new.groups)[new.values], groups=groups)
