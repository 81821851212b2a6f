"""Linear algebra that several layers share: projections and neighbour search."""
