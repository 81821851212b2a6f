"""Evidence of what vectors, lists and predictions reveal about an attribute, and of their use.

`run` and `sweep` read the inputs into a `case`, `examining` measures, and `verdict` judges.
"""
