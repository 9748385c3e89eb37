"""How a cut stands against its lower bound, in plain words."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from eigencut._report.wording import counted, number

if TYPE_CHECKING:
    from eigencut._cuts.scores import ObjectiveName
    from eigencut._graph.graph import Graph

OBJECTIVE_NAMES = {"ncut": "Ncut", "ratio_cut": "RatioCut", "conductance": "Conductance"}
_MEANINGS = {
    "ncut": "Ncut adds up, over the {noun}s, the share of each one's edge weight that leads outside it.",
    "ratio_cut": "RatioCut adds up, over the {noun}s, the edge weight that leaves each one per member.",
    "conductance": "Conductance is the share of the lighter side's edge weight that crosses the cut.",
}
# A value this close to its bound meets it, within the accuracy of the eigenvalues.
_MEETS = 1 + 1e-5
# On meshes, roads and images even the best cut is often more than this many times the bound.
_TELLING = 4


def cut_share(cut: float, graph: Graph) -> float:
    """The weight of a cut as a share of all edge weight, whose sum might overflow."""
    heaviest = float(graph.degrees.max()) if cut else 1.0
    return float(2 * (cut / heaviest) / (graph.degrees / heaviest).sum()) if cut else 0.0


class BoundGap(NamedTuple):
    """The value of a division into k parts, and a value that no such division can beat."""

    objective: ObjectiveName
    value: float
    bound: float
    k: int
    noun: str

    @property
    def name(self) -> str:
        """The objective's name, as it opens a sentence."""
        return OBJECTIVE_NAMES[self.objective]

    @property
    def meaning(self) -> str:
        """What the objective measures."""
        chance = {"ncut": self.k - 1, "conductance": 0.5}.get(self.objective)
        scale = f"; an even division made at random scores about {number(chance)}" if chance else ""
        return f"{_MEANINGS[self.objective].format(noun=self.noun)} Lower is better{scale}."

    def verdict(self, is_real: Callable[[], bool]) -> str:
        """What the bound proves. Without groups all cuts are dear, so a ratio would praise a chance one."""
        rivals = f"division into {counted(self.k, self.noun)}"
        if self.value == 0:
            return f"No edge is cut, so no {rivals} can do better."
        proof = f"No {rivals} can score below {number(self.bound)}"
        if self.value > _TELLING * self.bound:
            return f"The lower bound, {number(self.bound)}, is too low to say how near the best this is."
        if not is_real():
            return f"{proof}. Random data is near its bound too, so that alone is no sign of real groups."
        if self.value <= self.bound * _MEETS:
            return f"This meets the lower bound, so no {rivals} can do better."
        ratio = self.value / self.bound
        gap = f"{math.ceil(100 * (ratio - 1))}% above" if ratio < 2 else f"{math.ceil(10 * ratio) / 10} times"
        return f"{proof}, so this one is at most {gap} the best possible."
