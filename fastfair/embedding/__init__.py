"""From a graph to vectors: walks, counts, training, and the steps before and after it."""
