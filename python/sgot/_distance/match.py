"""Which mode of one system goes to which mode of another, and at what cost."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Unpack

import numpy as np

from sgot._distance.batches import atom_costs
from sgot._distance.mode_changes import ModeChanges, compare_modes
from sgot._distance.options import Options, metric_between
from sgot._distance.plans import optimal_plans
from sgot._distance.sides import as_pair
from sgot._spectrum.spectrum import Spectrum
from sgot._support.aliases import Array


@dataclass(frozen=True, repr=False)
class Match:
    """An optimal plan. The arrays after `plan` have one entry for each pair of atoms that it links.

    It prints as its `changes`, which say what became of each mode.

    Attributes
    ----------
    distance : float
    changes : ModeChanges
        A table of frequencies, damping ratios and shapes, in which a conjugate pair is one row.
    plan : (atoms of a, atoms of b) array
        The mass moved between atoms, which are ordered as in `cost_matrix`.
    source, target : int arrays
        The linked atoms of a and of b.
    mass : array
    source_frequency, target_frequency, source_decay, target_decay : arrays
    cost : array
        The ground cost c, so that ``distance^p = sum(mass * cost^p)``.
    eigenvalue_share, subspace_share : arrays
        The parts of ``c^q`` that come from each term. They sum to 1, or are 0 where c is. They do
        not say what changed: a fitted mode's subspace turns with its eigenvalue too. After
        ``aligned=False`` the vectors are made from the eigenvalues, so all the cost is theirs.
    """

    distance: float
    plan: Array
    source: Array
    target: Array
    mass: Array
    source_frequency: Array
    target_frequency: Array
    source_decay: Array
    target_decay: Array
    cost: Array
    eigenvalue_share: Array
    subspace_share: Array
    _systems: tuple[Spectrum, Spectrum] = field(compare=False)
    _linked_eigenvalues: tuple[Array, Array] = field(compare=False)
    _power: float

    @cached_property
    def changes(self) -> ModeChanges:
        """What became of each mode."""
        costs = self.mass * (self.cost / (self.cost.max() or 1)) ** self._power
        return compare_modes(*self._systems, *self._linked_eigenvalues, self.mass, costs)

    def __len__(self) -> int:
        return len(self.mass)

    def __repr__(self) -> str:
        return f"Match(distance={self.distance:.6g})\n{self.changes!r}"

    def _repr_html_(self) -> str:
        return f"<p>Match(distance={self.distance:.6g})</p>{self.changes._repr_html_()}"


def match(a: Spectrum, b: Spectrum, **options: Unpack[Options]) -> Match:
    """The optimal matching of the modes of two systems, which prints as a table.

    Parameters
    ----------
    a, b : Spectrum
        Changes are told from a to b.
    **options
        `eta`, `p`, `q`, `grassmann` and `eigen_scaling`; see `Options`.

    Returns
    -------
    Match
        The exact plan, and in `changes` what became of each mode.

    Examples
    --------
    >>> import numpy as np, sgot
    >>> time = np.arange(500) / 50
    >>> a, b = sgot.fit_many([np.sin(2 * np.pi * f * time) for f in (5, 4.8)], fs=50)
    >>> sgot.match(a, b).changes["change"][0]
    'frequency -4.0%'
    """
    given = a, b  # with the shapes and reports that eta=1 may drop
    a, b = as_pair(a, b, options)
    metric = metric_between("a", a, "b", b, options)
    ((eigenvalue_weight, subspace_weight),) = metric.blends
    plans = optimal_plans(a._operators, b._operators, metric)
    source, target = linked = plans.ends[:, 1], plans.ends[:, 3]
    cost, *terms = (
        atom_costs(a._operators, b._operators, metric._replace(blends=(blend,), p=1.0))[0, 0][
            linked
        ]
        for blend in (metric.blends[0], (eigenvalue_weight, 0.0), (0.0, subspace_weight))
    )
    ours, theirs = a._atoms(), b._atoms()
    plan = np.zeros((len(ours.masses), len(theirs.masses)))
    plan[linked] = plans.masses
    eigenvalue_share, subspace_share = (
        (term / np.where(cost > 0, cost, 1)) ** metric.q for term in terms
    )
    if not a._is_aligned():
        eigenvalue_share, subspace_share = (cost > 0).astype(float), np.zeros(len(cost))
    sources, targets = ours.eigenvalues[source], theirs.eigenvalues[target]
    return Match(
        float(plans.distances[0]),
        plan,
        source,
        target,
        plans.masses,
        sources.imag / (2 * np.pi),
        targets.imag / (2 * np.pi),
        0.0 - sources.real,
        0.0 - targets.real,
        cost,
        eigenvalue_share,
        subspace_share,
        given,
        (sources, targets),
        metric.p,
    )
