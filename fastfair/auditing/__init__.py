"""Evidence of what vectors and predictions reveal about an attribute, and of their use."""
