"""The flags that choose node features, which embed and classify share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cyclopts import Parameter

from fastfair._base.names import find_column
from fastfair.cli.options import Names, Switch, settings_group
from fastfair.graph import Graph


@Parameter(name="*", group=settings_group("Features"))
@dataclass(frozen=True, kw_only=True)
class FeatureOptions:
    """Where the node features are.

    Args:
        features: Node columns to learn from.
        all_features: Learn from every node column that no other flag names.
        ignore: Columns that --all-features leaves out.
        vectors: A file of features: vectors, which are joined by id, or a SciPy sparse matrix
            (.npz).
    """

    features: Names = ()
    all_features: Switch = False
    ignore: Names = ()
    vectors: Path | None = None

    def __post_init__(self) -> None:
        if bool(self.features) + self.all_features + (self.vectors is not None) > 1:
            raise ValueError("give only one of --features, --all-features and --vectors")
        if self.ignore and not self.all_features:
            raise ValueError("--ignore goes with --all-features")

    def of(self, graph: Graph, used: Sequence[str]) -> list[str] | Path | None:
        """The value for `features=`; `used` are the columns that other flags name."""
        if not self.all_features:
            return list(self.features) or self.vectors
        names = graph.column_names
        taken = {find_column(names, name, "the node table") for name in (*used, *self.ignore)}
        return [name for place, name in enumerate(names) if place not in taken]


NO_FEATURES = FeatureOptions()
