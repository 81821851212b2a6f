"""What an audit measured. A figure that is undefined is NaN."""

from dataclasses import dataclass, field

from fastfair.auditing.leakage import Leakage
from fastfair.auditing.picture import Picture
from fastfair.auditing.predictions import PredictionMetrics
from fastfair.auditing.probes import Probe


@dataclass(frozen=True)
class Group:
    """One group of an attribute.

    Attributes:
        name: Its name.
        size: Its members, not counting those whose vector is zero.
        own_share: The share of its members' 10 nearest neighbours that are in it too.
        chance_share: The same for neighbours drawn at random.
        recall: Its members' mean recall@k of the held-out edges.
        exposure: Its share of the places in the recommended lists, over its share of the nodes
            that could fill them; 1 is proportional.
    """

    name: str
    size: int
    own_share: float
    chance_share: float
    recall: float
    exposure: float


@dataclass(frozen=True)
class Findings:
    """Everything measured about one attribute.

    Attributes:
        name: The attribute's name.
        description: How it was read.
        unknown: The nodes that lack a value.
        zero_rows: The nodes that have a value and a zero vector.
        group_count: How many groups have members.
        groups: The largest 1,000 of them, largest first.
        leakage: The linear leakage.
        probes: By name: "linear", "rbf", "trees", "neighbors" and, if there are any, "zero rows".
        splits: How many random splits each probe's AUC is the mean of.
        own_share: The share of a node's 10 nearest neighbours that are in its own group.
        chance_share: The same for neighbours drawn at random.
        predictions: The accuracy and gaps of the predictions.
        picture: What the page draws. It holds nodes' groups, so it is left out of the JSON.
    """

    name: str
    description: str
    unknown: int
    zero_rows: int
    group_count: int
    groups: list[Group]
    leakage: Leakage | None
    probes: dict[str, Probe]
    splits: int
    own_share: float
    chance_share: float
    predictions: PredictionMetrics | None
    picture: Picture | None = field(repr=False, compare=False)


@dataclass(frozen=True)
class Utility:
    """How useful the vectors are.

    Attributes:
        f1: Micro-F1 of the labels.
        link_auc: Link AUC of the held-out edges.
        recall: Recall@k of the held-out edges.
        graph_link_auc: Link AUC of the graph's own edges, which training has probably seen.
    """

    f1: float
    link_auc: float
    recall: float
    graph_link_auc: float
