"""Tables of estimates along a curve, short enough to read."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from ebm.stats.estimate import Estimate
from ebm.tables import format_table

_MAX_ROWS = 21


def listing(heading: str, places: ArrayLike, estimates: Mapping[str, Estimate]) -> str:
    """A row for each place, or for evenly spread ones where there are many."""
    places = np.atleast_1d(places)
    rows = np.linspace(0, len(places) - 1, min(len(places), _MAX_ROWS)).round().astype(int)
    shown = {name: each.map(np.atleast_1d)[rows] for name, each in estimates.items()}
    columns = {heading: [f"{place:.5g}" for place in places[rows]]}
    columns |= {name: [f"{each[k]}" for k in range(len(rows))] for name, each in shown.items()}
    verdicts = np.all([each.converged for each in shown.values()], axis=0)
    columns["converged"] = ["yes" if verdict else "NO" for verdict in verdicts]
    note = f"\n({len(rows)} of {len(places):,} rows)" if len(rows) < len(places) else ""
    return format_table(columns) + note
