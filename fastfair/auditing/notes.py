"""What a reader must know in order not to misread a verdict."""

from collections.abc import Iterator, Sequence

from fastfair.auditing.estimates import BOUND
from fastfair.auditing.findings import Findings


def limits(attributes: Sequence[Findings], subject: str, tolerance: float) -> Iterator[str]:
    """What even a pass does not cover."""
    halves = [probe for found in attributes for probe in found.probes.values() if probe.exposed]
    if halves:
        yield (
            f"The attackers had the {subject} and the groups of half the people, or of nine in "
            "ten. A cleverer one may do better, and so may one who also has the graph, other "
            "facts about a person, or a second release."
        )
        # About where the chance of standing out among a few hundred comparisons passes 90%.
        noise = max(each.noise for probe in halves for each in probe.groups.values())
        unseen = min(0.5, max(tolerance, (3.5 + BOUND) * noise))
        small = (
            f" So can a small group that is recognised up to {50 + 100 * unseen:.0f} times in 100."
        )
        yield (
            "A leak that touches only a handful of people, or about 1 in 100 of a group, can go "
            "unseen." + small * (unseen > tolerance)
        )
    if any(found.predictions for found in attributes):
        yield (
            "Equal rates do not show that the labels were fair, that each person was treated "
            "rightly, or that any law is met."
        )
    unknown = [f"{found.name} for {found.unknown:,}" for found in attributes if found.unknown]
    yield "Only the attributes named here were tested." + bool(unknown) * (
        f" People without a value are not covered, and can be more exposed: {'; '.join(unknown)}."
    )


def notes(attributes: Sequence[Findings]) -> Iterator[str]:
    if zero := max(found.zero_rows for found in attributes):
        yield (
            f'{zero:,} zero vectors were set aside. The "zero rows" attack asks whether having one '
            "gives the group away."
        )
    measured = next((found.predictions for found in attributes if found.predictions), None)
    if measured and measured.positive:
        yield f"The favourable outcome is taken to be {measured.positive!r}; `positive` changes it."
    elif measured:
        yield "No class was named as favourable with `positive`, so each was judged as if it were."
    if any(
        probe.known == 0.5 and 2.1 * probe.trained < sum(group.size for group in found.groups)
        for found in attributes
        for name, probe in found.probes.items()
        if name not in ("zero rows", "score order")  # which are about other rows
    ):
        yield "To save time, some attacks learn from a sample that keeps small groups whole."
