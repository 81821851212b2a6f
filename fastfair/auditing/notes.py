"""What a reader must know in order not to misread the figures."""

from collections.abc import Iterator, Sequence

from fastfair.auditing.findings import Findings


def notes_on(attributes: Sequence[Findings]) -> Iterator[str]:
    for found in attributes:
        for note in _notes(found):
            yield f"{found.name}: {note}" if len(attributes) > 1 else note


def _notes(found: Findings) -> Iterator[str]:
    linear = found.probes.get("linear")
    if linear is not None and linear.overall.high < 0.5:
        yield (
            f"The linear probe is below chance ({linear.overall.auc:.2f}). When the groups have "
            "equal means over all nodes, as after exact erasure, any difference that the training "
            "half shows is reversed in the test half. This is neither judged nor extra protection: "
            "an attacker who knows most nodes' values can use it."
        )
    if found.unknown:
        yield (
            f"{found.unknown:,} nodes have no value. The verdict does not cover them, and they "
            "can be more exposed than the others."
        )
    if found.zero_rows:
        yield (
            f'{found.zero_rows:,} zero vectors were set aside. The "zero rows" probe asks whether '
            "having one gives the group away."
        )
    members = sum(group.size for group in found.groups)
    sampled = [
        f"{name} {probe.trained:,} and {probe.tested:,}"
        for name, probe in found.probes.items()
        if probe.trained and probe.trained + probe.tested < members
    ]
    if sampled:
        yield (
            f"To save time, probes were trained and tested on samples of the {members:,} nodes "
            f"that keep small groups whole: {', '.join(sampled)}. Leakage uses every node, and "
            "neighbours are searched among them all."
        )
