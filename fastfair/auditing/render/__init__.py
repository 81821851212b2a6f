"""Results as tables, as text and as pages. Nothing here measures or judges."""
