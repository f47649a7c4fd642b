"""Sign rules: a product of spins that turns off-diagonal elements of H negative."""

import itertools
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ebm.quantum.operators.terms import Sites, Terms

_MOST_SITES = 12  # on which an element may depend, for its sign to be examined


class SignRule(NamedTuple):
    sites: Sites
    is_cure: bool  # whether it leaves no sign problem


def find_sign_rule(H: Terms) -> SignRule:
    """Each flip asks for an odd or an even number of its sites. The strongest are served first, and
    flips of equal strength all or not at all, so that the rule has the symmetry of H."""
    demands: dict[float, list[tuple[int, bool]]] = defaultdict(list)
    for flip in H.flips:
        if element := _definite_element(H.table[flip], H.tolerance):
            demands[float(f"{abs(element):.9g}")].append((sum(1 << i for i in flip), element > 0))
    is_cured = sum(map(len, demands.values())) == len(H.flips)
    equations: dict[int, tuple[int, bool]] = {}  # over the integers mod 2, by their highest site
    for strength in sorted(demands, reverse=True):
        n_before = len(equations)
        if not all(_add(equations, *demand) for demand in demands[strength]):
            equations, is_cured = dict(itertools.islice(equations.items(), n_before)), False
    rule = 0
    for site, (members, is_odd) in sorted(equations.items()):
        rule |= ((members & rule).bit_count() + is_odd) % 2 << site
    return SignRule(tuple(i for i in range(H.space.n_sites) if rule >> i & 1), is_cured)


def _definite_element(terms: dict[Sites, complex], tolerance: float) -> float:
    """The largest value of a flip's element, if all are real and of one sign; otherwise 0."""
    sites = sorted({site for each in terms for site in each})
    if len(sites) > _MOST_SITES or any(abs(c.imag) > tolerance for c in terms.values()):
        return 0.0
    if not sites:
        return terms[()].real
    masks = [sum(1 << sites.index(site) for site in each) for each in terms]
    odd = np.bitwise_count(np.arange(1 << len(sites))[:, None] & masks) % 2
    values = (1.0 - 2 * odd) @ [c.real for c in terms.values()]
    low, high, margin = float(values.min()), float(values.max()), len(terms) * tolerance
    return high if low >= -margin else low if high <= margin else 0.0


def _add(equations: dict[int, tuple[int, bool]], members: int, is_odd: bool) -> bool:
    """Take in one more equation, and say whether it is consistent with the others."""
    while (highest := members.bit_length() - 1) in equations:
        members, is_odd = members ^ equations[highest][0], is_odd ^ equations[highest][1]
    if members:
        equations[highest] = members, is_odd
    return bool(members) or not is_odd
