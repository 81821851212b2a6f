"""Evidence of what vectors, lists and predictions reveal about an attribute, and of their use.

`case` reads the inputs of `run` and `sweep`, `examining` measures, and `verdict` judges.
"""
