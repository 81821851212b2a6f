"""A removal that is fitted once, and applied to later vectors."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fastfair._base.runtime import serial_blas
from fastfair.attributes import Attribute, Attributes, Kinds
from fastfair.erasure.arrays import Table, Units, checked, erase_table
from fastfair.erasure.extension import extend_scores, extend_vectors
from fastfair.io.archive import PathLike, load_archive, save_archive

# Every new vector is compared with the fitted rows of its class, so their number is bounded.
_MOST_KEPT = 32_768


class Eraser(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """`erase` as a scikit-learn transformer, for vectors that arrive later.

    It keeps fitted rows together with their attributes, so it is as private as they are.

    Args:
        strength: From 0 (nothing removed) to 1.
        kinds: "groups" or "continuous", or a dict of these by name, to override how it is read.
        seed: The same seed gives the same bytes, on any number of threads.
        threads: By default, every core.
    """

    def __init__(
        self,
        strength: float = 1.0,
        *,
        kinds: Kinds = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        self.strength, self.kinds, self.seed, self.threads = strength, kinds, seed, threads

    def fit(self, X: Any, y: Any = None, *, sensitive: Any = None, nodes: Any = None) -> Self:
        """Learn the removal. The attribute is `sensitive` or, without it, `y`.

        In a pipeline `y` is the label, so pass `sensitive` by name. `X`, `sensitive` and `nodes`
        are as for `erase`.
        """
        self.fit_transform(X, y, sensitive=sensitive, nodes=nodes)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, *, sensitive: Any = None, nodes: Any = None
    ) -> np.ndarray:
        """Learn the removal, and return what `erase` returns."""
        strength, seed, threads = checked(self.strength, self.seed, self.threads)
        table = Table.read(X)
        attributes = table.attributes(y if sensitive is None else sensitive, self.kinds, nodes)
        kept = np.flatnonzero(attributes.known & table.filled)
        if not len(kept):
            raise ValueError(
                "no row has both a vector and every attribute, so nothing can be fitted"
            )
        erased, self.notes_ = erase_table(table, attributes, strength, seed, threads)
        self.n_features_in_ = table.rows.shape[1]
        if len(kept) > _MOST_KEPT and self.n_features_in_ > 1:
            kept = np.sort(np.random.default_rng(seed).choice(kept, _MOST_KEPT, replace=False))
        self.before_, self.after_ = table.rows[kept], erased[kept]
        self.attributes_ = attributes.take(kept)
        return table.towards(erased, strength)

    def transform(self, X: Any, sensitive: Any = None, *, nodes: Any = None) -> np.ndarray:
        """Move new rows as the fitted rows that they resemble were moved.

        A row without `sensitive`, or of a group that fitting did not see, goes with the group
        that it looks like, which protects it less. The exact guarantee is for fitted rows only.
        """
        check_is_fitted(self)
        strength, seed, threads = checked(self.strength, self.seed, self.threads)
        table = Table.read(X)
        if table.rows.shape[1] != self.n_features_in_:
            raise ValueError(
                f"these vectors have {table.rows.shape[1]} columns, "
                f"and the eraser was fitted on {self.n_features_in_}"
            )
        filled, moved = table.filled, table.rows.copy()
        attributes = self._attributes_with(table, sensitive, nodes)
        rows = np.concatenate([self.before_, table.rows[filled]], dtype=np.float64)
        units = Units.of(self.before_)
        with serial_blas():
            if self.n_features_in_ == 1:
                moved[:, 0] = extend_scores(rows[:, 0], attributes, self.after_[:, 0], seed)
            elif filled.any() and units.scale.any():
                after = units.inward(self.after_.astype(np.float64), np.float64)
                points = extend_vectors(units.inward(rows, np.float64), attributes, after, threads)
                moved[filled] = units.outward(points, np.float64)
        return table.towards(moved, strength)

    def _attributes_with(self, table: Table, sensitive: Any, nodes: Any) -> Attributes:
        """The fitted rows' attributes, followed by those of the table's filled rows."""
        fitted, filled = self.attributes_, table.filled
        given: list[Attribute | None] = [None] * len(fitted)
        if sensitive is not None:
            names = [attribute.name for attribute in table.attributes(sensitive, None, nodes)]
            if len(names) != len(fitted):
                raise ValueError(
                    f"the eraser was fitted on {len(fitted)} attributes "
                    f"({', '.join(a.name for a in fitted)}), not {len(names)}"
                )
            if set(names) == {attribute.name for attribute in fitted}:
                names = [attribute.name for attribute in fitted]
            kinds = {name: attribute.kind for name, attribute in zip(names, fitted, strict=True)}
            by_name = {a.name: a for a in table.attributes(sensitive, kinds, nodes).take(filled)}
            given = [by_name[name] for name in names]
        return Attributes(_joined(*pair, filled.sum()) for pair in zip(fitted, given, strict=True))

    def summary(self) -> str:
        """How the attributes were read, what was matched, and for whom the guarantee is exact."""
        check_is_fitted(self)
        return "\n".join(self.notes_)

    def save(self, path: PathLike) -> None:
        """Write an .npz file that only its owner can read, since it holds attributes."""
        check_is_fitted(self)
        strength, seed, _ = checked(self.strength, self.seed, self.threads)
        described = [[a.name, a.kind, a.groups] for a in self.attributes_]
        header = {"strength": strength, "seed": seed, "attributes": described, "notes": self.notes_}
        arrays = {f"attribute_{at}": a.values for at, a in enumerate(self.attributes_)}
        arrays |= {"before": self.before_, "after": self.after_}
        save_archive(path, "eraser", header, arrays, private=True)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Open what `save` wrote."""
        header, arrays = load_archive(path, "eraser")
        try:
            eraser = cls(header["strength"], seed=header["seed"])
            eraser.before_, eraser.after_ = arrays["before"], arrays["after"]
            count, eraser.n_features_in_ = eraser.before_.shape
            eraser.notes_ = header["notes"]
            eraser.attributes_ = Attributes(
                Attribute(
                    name, kind, arrays[f"attribute_{at}"], tuple(groups), np.ones(count, bool)
                )
                for at, (name, kind, groups) in enumerate(header["attributes"])
            )
        except (KeyError, ValueError, TypeError, IndexError) as error:
            raise ValueError(f"{path} is damaged: it is not a whole eraser ({error})") from None
        return eraser


def _joined(fitted: Attribute, new: Attribute | None, count: int) -> Attribute:
    """One attribute over the fitted rows and `count` new ones, with the fitted group codes."""
    if new is None:
        values = np.full(count, -1 if fitted.kind == "groups" else np.nan, fitted.values.dtype)
    elif fitted.kind == "groups":
        codes = {fitted.groups[code].casefold(): code for code in np.unique(fitted.values)}
        values = np.array([*(codes.get(g.casefold(), -1) for g in new.groups), -1])[new.values]
    else:
        values = new.values
    values = np.concatenate([fitted.values, values], dtype=fitted.values.dtype)
    return replace(fitted, values=values, applies=np.ones(len(values), bool))
