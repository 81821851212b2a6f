"""Suggest friends without sorting people by party, when only some have stated theirs.

Those who left the field blank are given away by their friendships, so they are balanced too.
"""

import numpy as np

import fastfair as ff
from fastfair.synthetic import planted_graph

# Friends tend to share a party, which should not narrow their lists, and an interest, which should.
friendships, party, interest = planted_graph(3000)
has_stated = np.random.default_rng(1).random(len(party)) < 0.6
stated = {person: ["blue", "orange"][party[person]] for person in np.flatnonzero(has_stated)}

lists = {"plain": ff.recommend(friendships), "balanced": ff.recommend(friendships, balance=stated)}

# The true parties are used only here, to measure the result. Chance is 50% for a party, and 10%
# for an interest.
print(f"{'Suggestions that share':24}{'party (stated)':>16}{'party (blank)':>16}{'interest':>12}")
shares = {}
for name, suggested in lists.items():
    person, other = suggested["node"], suggested["neighbor"]
    same_party = party[person] == party[other]
    shares[name] = {
        "stated": same_party[has_stated[person]].mean(),
        "blank": same_party[~has_stated[person]].mean(),
        "interest": np.mean(interest[person] == interest[other]),
    }
    print("{:24}{stated:16.0%}{blank:16.0%}{interest:12.0%}".format(name, **shares[name]))

print("\nFor person 0:", lists["balanced"]["neighbor"][:10])
