"""From files and other libraries' objects to a list of edges."""
