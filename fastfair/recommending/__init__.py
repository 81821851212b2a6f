"""Lists of the best new links. See docs/explanations/recommending.md, and start at `lists`."""
