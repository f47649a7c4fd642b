"""The states to start from, given only a Hamiltonian."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ebm.quantum import design
from ebm.quantum.ansatz import Ansatz, identity, sign_characters
from ebm.quantum.operators.signs import SignRule
from ebm.quantum.operators.symmetry import character_table, find_group
from ebm.quantum.operators.terms import Terms
from ebm.quantum.sector import Permutations, Sector

_MOST_HIDDEN = 6000  # units in all copies, which sets the cost of a step


class Candidate(NamedTuple):
    ansatz: Ansatz
    dtype: Any


def candidates(
    H: Terms, signs: SignRule, sector: Sector | None, alpha: float | None
) -> list[Candidate]:
    """One for each sector that may hold the lowest state, the likeliest first."""
    n_sites, given = H.space.n_sites, sector or Sector()
    is_tied = signs.is_cure and given.group is None and given.spin_flip is None
    limit = max(1024, 8 * n_sites) if is_tied else max(2 * _MOST_HIDDEN // n_sites, n_sites)
    group = find_group(H, limit) if given.group is None else given.group
    found = []
    for part in _parts(H, given):
        base = Ansatz(design.within(H.space, part), 1, identity(n_sites), sign_rule=signs.sites)
        if is_tied:
            found.append(_tied(H, base, part, group, alpha))
        else:
            found += _projected(H, base, part, group, alpha)
    if not found:
        raise ValueError(f"{H.space} has no states in {sector}.")
    return found


def _parts(H: Terms, given: Sector) -> Iterator[Sector]:
    """The given sector with each value of a conserved total Sz or parity that it leaves open."""
    n_sites, space = H.space.n_sites, design.within(H.space, given)
    is_odd = n_sites % 2 == 1
    is_mirrored = H.keeps_spin_flip  # then a flip of all spins maps half the parts onto the others
    if space.total is not None or not H.flips:
        yield given
    elif H.is_isotropic and space.parity is None:  # every multiplet has a state there
        yield given.replace(total_sz=n_sites % 2 / 2)
    elif H.changes_total is None:
        for total in sorted(range(-n_sites, n_sites + 1, 2), key=abs):
            fits = space.parity in (None, 1 - (n_sites - total) % 4)
            is_copy = total < 0 and is_mirrored and (space.parity is None or not is_odd)
            if fits and not is_copy and not (given.spin_flip and total):
                yield given.replace(total_sz=total / 2)
    elif H.changes_parity is None and space.parity is None and not (given.spin_flip and is_odd):
        yield given.replace(z_parity=1)
        if not (is_mirrored and is_odd):
            yield given.replace(z_parity=-1)
    else:
        yield given


def _tied(
    H: Terms, base: Ansatz, part: Sector, group: Permutations, alpha: float | None
) -> Candidate:
    """Without a sign problem the lowest state is positive, and has every symmetry."""
    n_sites = H.space.n_sites
    ties = group[sign_characters(base.space, base.sign_rule, group) != 0]
    spin_flip = H.keeps_spin_flip and base.space.is_flippable
    if alpha is None:
        per_site = 6 if any(len(flip) > 1 for flip in H.flips) else 4
        n_filters = per_site * max(round(n_sites / len(ties)), 1)
        most = _MOST_HIDDEN if len(ties) >= n_sites else max(_MOST_HIDDEN * 4 // n_sites, n_sites)
        n_filters = max(min(n_filters, most // len(ties)), 1)
    else:
        n_filters = max(round(alpha * n_sites / len(ties)), 1)
    sector = None if part.is_everything else part
    ansatz = replace(base, n_filters=n_filters, ties=ties, spin_flip=spin_flip, sector=sector)
    return Candidate(design.require_room(ansatz), float)


def _projected(
    H: Terms, base: Ansatz, part: Sector, group: Permutations, alpha: float | None
) -> list[Candidate]:
    space, rule = base.space, base.sign_rule
    natural = (-1) ** len(rule)
    flips: list[int | None] = [part.spin_flip]
    if part.spin_flip is None and H.keeps_spin_flip and space.is_flippable:
        flips = [natural, -natural]
    rows = [part.characters]
    if part.group is None:
        table = character_table(group)
        overlaps = np.abs(table @ sign_characters(space, rule, group)).round(6)
        table = table[np.argsort(-overlaps, kind="stable")]  # the sign rule's own sector first
        rows = [
            row for k, row in enumerate(table) if not (H.is_real and _is_conjugate(row, table[:k]))
        ]
    if alpha is None:
        alpha = max(0.5, min(12 / space.n_sites, 2), 4 / len(group))
    found = []
    for flip in flips:
        for row in rows:
            sector = part.replace(spin_flip=flip)
            sector = sector.replace(group=group, characters=row) if len(group) > 1 else sector
            ansatz = replace(
                base,
                n_filters=max(round(alpha * space.n_sites), 1),
                spin_flip=flip == natural,
                sector=None if sector.is_everything else sector,
            )
            if design.is_nonzero(design.require_room(ansatz)):
                found.append(Candidate(ansatz, complex))
    return found


def _is_conjugate(row: Any, others: Any) -> bool:
    """A real H has the same spectrum in conjugate sectors."""
    return bool((np.abs(others - row.conj()).max(axis=1, initial=0) < 1e-6).any())
