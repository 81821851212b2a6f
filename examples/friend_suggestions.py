"""Suggest friends without sorting people by party, when only some have stated theirs.

Those who left the field blank are given away by their friendships, so they need protecting too.
"""

import numpy as np

import fastfair as ff
from fastfair.synthetic import planted_graph

# Friends tend to share a party, which should be hidden, and an interest, which should be kept.
friendships, party, interest = planted_graph(3000)
has_stated = np.random.default_rng(1).random(len(party)) < 0.6
stated = {person: ["blue", "orange"][party[person]] for person in np.flatnonzero(has_stated)}

models = {"plain": ff.embed(friendships), "fair": ff.embed(friendships, sensitive=stated)}
print(models["fair"].summary())

# The true parties are used only here, to measure the result. Chance is 50% for a party, and 10%
# for an interest.
print(f"\n{'Suggestions that share':24}{'party (stated)':>16}{'party (blank)':>16}{'interest':>12}")
shares = {}
for name, model in models.items():
    suggested = model.neighbors(k=10, exclude=friendships)
    person, other = suggested["node"], suggested["neighbor"]
    same_party = party[person] == party[other]
    shares[name] = {
        "stated": same_party[has_stated[person]].mean(),
        "blank": same_party[~has_stated[person]].mean(),
        "interest": np.mean(interest[person] == interest[other]),
    }
    print("{:24}{stated:16.0%}{blank:16.0%}{interest:12.0%}".format(name, **shares[name]))

print("\nFor person 0:", [other for other, _ in models["fair"].neighbors(0, exclude=friendships)])
