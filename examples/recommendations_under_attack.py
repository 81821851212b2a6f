"""Keep a "people also liked" list honest while fake accounts push films into it.

The attackers like one target film together with the ten that they promote. A fifth are caught.
"""

import numpy as np

import fastfair as ff

rng = np.random.default_rng(0)
GENRES, FILMS_PER_GENRE = 8, 50


def films_liked(genre: int) -> list[int]:
    """Fifteen films, most of them from one genre."""
    genres = np.where(rng.random(15) < 0.8, genre, rng.integers(GENRES, size=15))
    return list(genres * FILMS_PER_GENRE + rng.integers(FILMS_PER_GENRE, size=15))


likes = [(f"user{user}", film) for user in range(1500) for film in films_liked(user % GENRES)]
target, promoted = 0, list(range(55, 400, 35))  # the promoted films are of other genres
attackers = [f"user{user}" for user in rng.choice(1500, 400, replace=False)]
likes += [(user, film) for user in attackers for film in [target, *promoted]]
caught = attackers[:80]


def read(pairs: list[tuple[str, int]]) -> ff.Graph:
    return ff.Graph([(user, f"film{film}") for user, film in pairs], bipartite=True)


found = ff.find_shilling(read(likes), caught)
print(found.summary(), end="\n\n")

graphs = {
    "no defence": read(likes),
    "caught accounts deleted": read([like for like in likes if like[0] not in caught]),
    "campaign removed": found.cleaned,
}
pushed_in = {}
for name, graph in graphs.items():
    model = ff.embed(graph, side="target")  # the second column: films
    listed = [film for film, _ in model.neighbors(f"film{target}", k=20)]
    pushed_in[name] = sum(f"film{film}" in listed for film in promoted)
    print(f"{name:24} {pushed_in[name]:2} of the 10 promoted films are in the target's top 20")
