"""Ratings, and shilling attacks to inject into them."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastfair.io.options import TextOptions
from fastfair.io.tables import open_table
from fastfair.io.text.header import Expected

LIKED = 4  # the paper's code keeps only ratings of 4 and 5


def _ratings(path: Path) -> list[np.ndarray]:
    table = open_table(path, TextOptions(), Expected())
    return [table.numbers(place, "a field") for place in range(3)]


def load_likes(path: Path) -> np.ndarray:
    """Who likes what, from a file whose first columns are user, item and rating."""
    users, items, stars = _ratings(path)
    rows, columns = (
        np.unique(ids[stars >= LIKED], return_inverse=True)[1] for ids in (users, items)
    )
    likes = np.zeros((rows.max() + 1, columns.max() + 1), bool)
    likes[rows, columns] = True
    return likes


def load_genres(path: Path) -> np.ndarray:
    """The 18 genres of each column of `load_likes(path)`, from the u.item beside that file."""
    _, items, stars = _ratings(path)
    lines = path.with_name("u.item").read_text("latin-1").splitlines()
    flags = np.array([line.split("|")[-18:] for line in lines]) == "1"
    return flags[np.unique(items[stars >= LIKED]).astype(int) - 1]


def keenest_fans(likes: np.ndarray, genre: np.ndarray, count: int) -> np.ndarray:
    """Of the accounts with 15 likes or more, those who give the genre the largest share of them."""
    totals = likes.sum(axis=1)
    return np.argsort(-(likes[:, genre].sum(axis=1) / totals) * (totals >= 15), kind="stable")[
        :count
    ]


def generate_likes(users: int, items: int, seed: int = 0) -> np.ndarray:
    """Likes that follow activity, popularity and eight tastes. Everyone has at least one."""
    rng = np.random.default_rng(seed)
    same_taste = rng.integers(8, size=(users, 1)) == rng.integers(8, size=items)
    rates = np.outer(rng.lognormal(0, 0.5, users), rng.lognormal(0, 1, items))
    likes = rng.random((users, items)) < rates * np.where(same_taste, 0.1, 0.005)
    likes[np.arange(users), rates.argmax(axis=1)] |= ~likes.any(axis=1)
    likes[rates.argmax(axis=0), np.arange(items)] |= ~likes.any(axis=0)
    return likes


class Attacked(NamedTuple):
    """The likes after an attack. Each row of `items` is a campaign's target, then its promoted."""

    likes: np.ndarray
    suspects: np.ndarray
    items: np.ndarray


@dataclass(frozen=True)
class Attack:
    """Accounts that like a target and some promoted items. The defaults are the paper's."""

    size: float = 0.05  # accounts in a campaign, as a share of users plus items
    known: float = 0.5  # the share of them on the list of suspects
    promoted: int = 10
    campaigns: int = 1
    rate: float = 1.0  # the chance that an account likes a given promoted item
    new_accounts: bool = False  # the paper takes over real ones, which keep their likes
    random_filler: int = 0
    popular_filler: int = 0
    popular_target: bool = False
    innocents: float = 0.0  # honest accounts on the list, for each attacker on it

    def inject(self, likes: np.ndarray, seed: int) -> Attacked:
        rng = np.random.default_rng(seed)
        users, item_count = likes.shape
        shape = (self.campaigns, int(self.size * (users + item_count)))
        by_popularity = np.argsort(-likes.sum(axis=0), kind="stable")
        items = rng.choice(item_count, (self.campaigns, 1 + self.promoted), replace=False)
        if self.popular_target:
            hits = by_popularity[~np.isin(by_popularity, items)][:50]
            items[:, 0] = rng.choice(hits, self.campaigns, replace=False)
        if self.new_accounts:
            attackers = users + np.arange(np.prod(shape)).reshape(shape)
            attacked = np.pad(likes, [(0, attackers.size), (0, 0)])
        else:
            attackers, attacked = rng.choice(users, shape, replace=False), likes.copy()

        for accounts, own in zip(attackers, items, strict=True):
            for account in accounts:
                attacked[account, own[0]] = True
                attacked[account, own[1:]] |= rng.random(self.promoted) < self.rate
                attacked[account, rng.choice(item_count, self.random_filler, replace=False)] = True
                attacked[account, by_popularity[: self.popular_filler]] = True
        known = attackers[:, : int(self.known * shape[1])].ravel()
        honest = rng.permutation(np.setdiff1d(np.arange(users), attackers))
        return Attacked(
            attacked, np.append(known, honest[: int(self.innocents * len(known))]), items
        )


OTHER_ATTACKS = {
    "A fifth as many accounts": Attack(size=0.01),
    "Three times as many accounts": Attack(size=0.15),
    "10% of the accounts known": Attack(known=0.1),
    "3% of the accounts known": Attack(known=0.03),
    "List three quarters innocent": Attack(innocents=3),
    "List nine tenths innocent": Attack(known=0.25, innocents=9),
    "3 promoted items": Attack(promoted=3),
    "30 promoted items": Attack(promoted=30),
    "Target among the 50 most liked": Attack(popular_target=True),
    "Each likes half of the promoted": Attack(rate=0.5),
    "Each likes a fifth of the promoted": Attack(rate=0.2),
    "New accounts, 50 random fillers": Attack(new_accounts=True, random_filler=50),
    "New accounts, 20 popular fillers": Attack(new_accounts=True, popular_filler=20),
    "New accounts, 50 random fillers, half of the promoted": Attack(
        new_accounts=True, random_filler=50, rate=0.5
    ),
    "Two campaigns": Attack(campaigns=2),
}
