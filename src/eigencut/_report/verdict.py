"""What a report says first: whether the groups are real, or how good a partition is."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eigencut._cluster.notes import evidence_note
from eigencut._cuts.sweep import Cut
from eigencut._partition.partition import Partition
from eigencut._report.bound_gap import cut_share
from eigencut._report.data import ReportData
from eigencut._report.wording import counted, number, percent, plural, sentence
from eigencut._typing import Floats

_ANSWERS = {"clear": "Yes", "weak": "Perhaps", "none": "No"}


class Verdict(NamedTuple):
    """A question, its answer in a word, the reason, pairs of a figure and its label, and the small print."""

    question: str
    answer: str
    reason: str
    figures: list[tuple[str, str]]
    remarks: list[str]


def verdict_of(data: ReportData) -> Verdict | None:
    """None where nothing was divided, or nothing tells whether the groups are real."""
    remarks = list(map(sentence, data.notes))
    if isinstance(data.result, Partition):
        return _of_partition(data.result, remarks)
    if not data.k or not data.core.n_edges or data.evidence is None:
        return None
    groups = data.found.groups
    reason = evidence_note(data.evidence, data.k, len(groups.strengths) - len(groups.pairs))
    remarks = [remark for remark in remarks if remark != sentence(reason)]
    figures = []
    if data.k > 1:
        figures.append((percent(cut_share(data.score.cut, data.graph)), "of edge weight is cut"))
        figures.append((f"{data.score.modularity:.2f}", "modularity"))
    if gap := data.bound_gap:
        figures.append((number(gap.value), gap.name))
        remarks.append(f"{gap.meaning} {data.bound_verdict()}")
    question = f"Are the {plural(data.noun)} real?" if data.k > 1 else "Was it divided into groups?"
    if isinstance(data.result, Cut):
        question = "Does the cut follow a real boundary?"
        figures.insert(0, (" | ".join(map(number, data.sizes)), f"{plural(data.member)} on the two sides"))
    reason = sentence(reason.replace("cluster", data.noun))
    return Verdict(question, _ANSWERS[data.evidence], reason, figures, remarks)


def excess_weights(result: Partition) -> Floats:
    """The share by which each part lies above its target, with a column for each kind of weight."""
    weights, targets = result.part_weights.reshape(result.k, -1), result.target_weights.reshape(result.k, -1)
    return np.divide(weights - targets, targets, out=np.zeros(weights.shape), where=targets > 0)


def _of_partition(result: Partition, remarks: list[str]) -> Verdict:
    excess, broken = excess_weights(result).max(axis=0).clip(0), int((result.pieces > 1).sum())
    pieces = f"{counted(broken, 'part')} {'is' if broken == 1 else 'are'}" if broken else "no part is"
    reason = (
        f"It cuts {percent(cut_share(result.cut, result.graph))} of the edge weight, no part is more than "
        f"{percent(excess.max())} above its target weight, and {pieces} in several pieces."
    )
    figures = [
        (number(result.cut), "edge weight cut"),
        (" | ".join(f"{each:+.1%}" for each in excess), "heaviest part, against its target"),
        (f"{result.k - broken:,} of {result.k:,}", "parts in one piece"),
        (number(result.communication_volume), "communication volume"),
    ]
    meaning = (
        "The parts are made to have their target weights, so they need not be natural groups. The "
        "communication volume counts, for each vertex, the other parts in which it has neighbours."
    )
    return Verdict("How good is the partition?", "", reason, figures, [*remarks, meaning])
