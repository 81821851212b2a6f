"""Audit vectors that another tool made, remove what the audit finds, and compare before and after.

Writes vectors.txt, people.csv, audit.html and tradeoff.html in the current folder.
"""

from pathlib import Path

import numpy as np
from scipy.sparse.linalg import svds

import fastfair as ff
from fastfair.synthetic import planted_graph

# What you are handed: a word2vec text file, here from an SVD, and a table in another order.
adjacency, region, interest = planted_graph(3000, communities=5, exponent=np.inf)
directions, strengths, _ = svds(adjacency, k=16, random_state=0)
vectors = directions * strengths
lines = [f"person{row} {' '.join(map(str, vector))}" for row, vector in enumerate(vectors)]
Path("vectors.txt").write_text("\n".join(["3000 16", *lines]))
people = [f"person{row},{'NS'[region[row]]},topic{interest[row]}" for row in range(3000)]
Path("people.csv").write_text("\n".join(["id,region,interest", *sorted(people)]))

# Rows are joined by id. The labels show how useful the vectors are.
columns = {"sensitive": "region", "labels": "interest", "nodes": "people.csv"}
erased = ff.erase("vectors.txt", "region", nodes="people.csv")
clean = ff.Embedding([f"person{row}" for row in range(3000)], erased)
report = ff.audit(clean, baseline="vectors.txt", **columns)
report.save("audit.html")
print(report)

# Would a weaker erasure have been enough?
curve = ff.tradeoff(vectors="vectors.txt", strengths=[0.5, 0.9], **columns)
curve.save("tradeoff.html")
print(curve)
