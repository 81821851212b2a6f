"""Hiding attributes in finished vectors, by proof.

`classes` says what is hidden, `seats` makes the rows to release, and `deal` hands them out so that
they say nothing of the classes. `protection` joins the three. See docs/explanations/proof.md.
"""
