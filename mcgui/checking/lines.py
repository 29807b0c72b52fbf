"""Finding the line of a checked program that makes its update, from its source and the lines that it ran."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from mcgui.checking.evidence import Evidence, Line
from mcgui.students.snapshots import Snapshot

_LEARNED = re.compile(r"(?i)^(q\w*|\w*_q|\w*table\w*|\w*weight\w*|w\d?|theta\w*|\w*values?|params)$")
_TRACES = re.compile(r"(?i)^(z|e|et?_\w*|\w*trac\w*|\w*elig\w*)$")


def update_line(evidence: Evidence, snapshot: Snapshot, learned: set[str], ending: int | None = None) -> Line | None:
    """The line that makes the update in an ordinary step, or at the end of an episode. `learned` may name what holds
    the values. For an ending with no update, it is the last test that the update's step has in common with it."""
    traced = [(step, evidence.lines.get(index, [])) for step, index in enumerate(evidence.index.tolist())]
    usual = [lines for step, lines in traced if lines and not evidence.ends[step]]
    usual = [lines for step, lines in traced if lines and evidence.changed[step] and not evidence.ends[step]] or usual
    update = next((found for lines in usual[::-1] if (found := _update_among(lines, snapshot, learned))), None)
    if ending is None:
        return update
    alike = evidence.terminated == evidence.terminated[evidence.index == ending]
    lines = next((lines for step, lines in traced if lines and alike[step] and evidence.ends[step]), [])
    special = [each for each in lines if not any(each in others for others in usual)]
    if (own := _update_among(special, snapshot, learned) or _update_among(lines, snapshot, learned)) or not (
        update and lines
    ):
        return own or update
    before = next(each[: each.index(update)] for each in usual[::-1] if update in each)
    tests = [line for line, node in _statements(before, snapshot) if isinstance(node, ast.If) and line in lines]
    return tests[-1] if tests else update


def _update_among(lines: list[Line], snapshot: Snapshot, learned: set[str]) -> Line | None:
    """The likeliest line of the update, among those that change a variable in place or from its own value."""
    scores = {}
    for line, node in _statements(lines, snapshot):
        if isinstance(node, ast.Expr) and re.search(r"\.(partial_fit|add\.at)\(", ast.unparse(node)):
            scores[line] = 9
        if not isinstance(node, ast.Assign | ast.AugAssign):
            continue
        target = holder = node.target if isinstance(node, ast.AugAssign) else node.targets[0]
        while isinstance(holder, ast.Subscript):
            holder = holder.value
        name, text = ast.unparse(holder).rpartition(".")[2], ast.unparse(node.value)
        adds = isinstance(node, ast.AugAssign) or ast.unparse(holder) in text
        if (adds or target is not holder) and not _TRACES.match(name) and (name in learned or _LEARNED.match(name)):
            has_step_size = bool(re.search(r"(?i)alpha|lr|rate|step|delta|error|target|new", text))
            scores[line] = (
                (name in learned) + bool(_LEARNED.match(name)) + adds + (target is not holder) + 2 * has_step_size
            )
    return max(scores, key=scores.__getitem__, default=None)


def _statements(lines: list[Line], snapshot: Snapshot) -> Iterator[tuple[Line, ast.stmt]]:
    """The statements of a program that begin on these lines, in the lines' order."""
    by_line = {
        (path, node.lineno): node
        for path, tree in snapshot.trees.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.stmt)
    }
    return ((line, by_line[place]) for line in lines if (place := (Path(line[0]), line[1])) in by_line)
