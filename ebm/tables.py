"""Plain-text tables, which read the same in a terminal, a log and a notebook."""

from collections.abc import Mapping, Sequence

HEADINGS = {
    "energy_per_site": "e",
    "magnetization": "m",
    "abs_magnetization": "|m|",
    "specific_heat": "c",
    "susceptibility": "chi",
    "binder": "U",
}


def format_table(columns: Mapping[str, Sequence[str]]) -> str:
    """The first column aligned to the left, and the others to the right."""
    cells = [[heading, *column] for heading, column in columns.items()]
    widths = [max(map(len, column)) for column in cells]
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()
        for first, *rest in zip(*cells, strict=True)
    )
