"""Draws the picture in explanations/embedding.md: python docs/draw_embedding.py"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import fastfair as ff
from fastfair.embedding.smoothing import chebyshev_roots
from fastfair.synthetic import planted_graph

figure = Figure(figsize=(11.5, 3.1), layout="constrained")
gains, *scatters = figure.subplots(1, 4)

eigenvalues = np.linspace(-0.6, 0.6, 400)
roots = chebyshev_roots(4, mean_degree=20)
for name, own in ("own share 0", [0] * 4), ("own share 0.25", [-1 / 3] * 4), ("Chebyshev", roots):
    gain = np.abs(np.prod(eigenvalues[:, None] - own, axis=1))
    gains.plot(eigenvalues, gain / gain[np.abs(eigenvalues) < 0.44].max(), label=name)
gains.axvspan(-0.44, 0.44, color="0.92")
gains.set(title="Four rounds of averaging", xlabel="eigenvalue", ylabel="gain over the noise")
gains.legend(frameon=False, fontsize=8, loc="upper center")

adjacency, party, interest = planted_graph(800, communities=2)
models = {
    "Plain": ff.embed(adjacency),
    "With MONET": ff.embed(adjacency, party, erase="linear"),
    "With the default erasure": ff.embed(adjacency, party),
}
for axes, (title, model) in zip(scatters, models.items(), strict=True):
    vectors = model.vectors - model.vectors.mean(axis=0)
    across, up = (vectors @ np.linalg.svd(vectors, full_matrices=False)[2][:2].T).T
    for member, shared in np.ndindex(2, 2):
        rows = (party == member) & (interest == shared)
        style = {"marker": "o^"[shared], "color": f"C{3 * member}", "s": 9, "alpha": 0.6}
        axes.scatter(across[rows], up[rows], **style)
    axes.set(title=title, xticks=[], yticks=[], xlabel="colour: party; shape: interest")
figure.savefig(Path(__file__).parent / "images" / "embedding.png", dpi=110)
