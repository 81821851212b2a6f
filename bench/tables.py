"""Benchmarks print Markdown tables, a row at a time."""


def row_text(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def header_text(*names: str) -> str:
    return f"{row_text(*names)}\n{row_text(*['---'] * len(names))}"


def print_row(*cells: object) -> None:
    print(row_text(*cells), flush=True)


def print_header(*names: str) -> None:
    print(f"\n{header_text(*names)}", flush=True)
