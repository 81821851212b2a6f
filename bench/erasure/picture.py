"""Draws the deal on a small example: python -m bench.erasure.picture docs/images/deal.png"""

import sys

import numpy as np

from fastfair.erasure.deal import deal, secret_random
from fastfair.erasure.seats import blended, level

COLOURS = np.array(["#0072b2", "#e69f00"])


def main() -> None:
    import matplotlib.pyplot as plt

    random = np.random.default_rng(4)
    groups, interests = np.arange(90) % 2, np.arange(90) // 30
    points = np.column_stack([2.4 * groups - 1.2, 2.5 * interests]) + random.normal(0, 0.4, (90, 2))
    levelled, secret = points.astype(np.float32), secret_random(0, points, groups)
    level(levelled, groups, 0, 1)
    seats = blended(levelled, groups, 0.5, secret, 1)
    seat_of = deal(levelled, seats, groups, secret, 1)
    steps = {
        "The input shows the group": (points, COLOURS[groups], True),
        "1. Make seats": (seats, "#999999", False),
        "2. Shuffle the groups\nover the seats": (seats[seat_of], COLOURS[groups], False),
        "3. Seat each node nearby,\nin its own group's colour": (
            seats[seat_of],
            COLOURS[groups],
            True,
        ),
    }
    figure, panels = plt.subplots(
        1, 4, figsize=(11, 3.7), sharex=True, sharey=True, layout="constrained"
    )
    for panel, (title, (rows, colours, seated)) in zip(panels, steps.items(), strict=True):
        colours = np.broadcast_to(colours, 90)
        for interest, shape in enumerate("s^D"):
            at = interests == interest
            fill = colours[at] if seated else "none"
            panel.scatter(
                *rows[at].T,
                36,
                marker=shape if seated else "o",
                facecolors=fill,
                edgecolors=colours[at],
            )
        panel.set(title=title, xticks=[], yticks=[])
    figure.supxlabel("Colour is the group to hide. Shape is something useful to keep.", size=11)
    figure.savefig(sys.argv[1], dpi=100)


if __name__ == "__main__":
    main()
