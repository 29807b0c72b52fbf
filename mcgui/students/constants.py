"""The numbers that a script assigns at its top level, which users can change without editing it."""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from mcgui.students.snapshots import nodes_of

MOST_CONSTANTS = 200
_ARITHMETIC = (ast.Constant, ast.UnaryOp, ast.BinOp, ast.USub, ast.UAdd, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow)


class Constant(NamedTuple):
    """A number that a script assigns at its top level."""

    value: bool | int | float
    node: ast.expr  # Where the value is written.


def constants_of(tree: ast.Module, reserved: tuple[str, ...] = ()) -> dict[str, Constant]:
    """A script's constants by name. Keys ignore case, so a repeated or `reserved` name gets a number: `alpha_2`."""
    assignments = list(_assignments(tree.body))
    stores = [node.id for node in nodes_of(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    read = {node.id for node in nodes_of(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    numbers = [(name, Constant(value, node)) for name, node in assignments if (value := _number(node)) is not None]
    found: dict[str, Constant] = {}
    for name, constant in numbers[:MOST_CONSTANTS]:
        changes_later = stores.count(name) > sum(other == name for other, _ in numbers)
        is_counter = changes_later and (
            constant.value == 0 or re.search("best|count|reward|score|^(i|ep|episode|t)$", name)
        )
        if name in read and not is_counter and not name.startswith("_"):
            taken = {*reserved, *(each.lower() for each in found)}
            names = (name, *(f"{name}_{number}" for number in range(2, MOST_CONSTANTS + 3)))
            found[next(each for each in names if each.lower() not in taken)] = constant
    return found


def with_constants(text: str, constants: dict[str, Constant], values: Mapping[str, object]) -> str:
    """The text with these values written in place of the constants' own. Every line keeps its number."""
    lines = text.encode().split(b"\n")  # The tree counts columns in bytes.
    for name, (default, node) in reversed(constants.items()):
        if (value := values.get(name, default)) != default:
            line = lines[node.lineno - 1]
            written = repr(value).replace("inf", "1e999").encode()
            lines[node.lineno - 1] = line[: node.col_offset] + written + line[node.end_col_offset :]
    return b"\n".join(lines).decode()


def _assignments(statements: list[ast.stmt]) -> Iterator[tuple[str, ast.expr]]:
    """Each name and the expression assigned to it, at the top level or in the main block."""
    for statement in statements:
        match statement:
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                pairs = zip(targets, values, strict=False)
                yield from ((target.id, value) for target, value in pairs if isinstance(target, ast.Name))
            case ast.Assign(targets=[ast.Name(id=name), *_], value=value) | ast.AnnAssign(ast.Name(name), _, value):
                yield from [(name, value)] if value else []
            case ast.If(test=ast.Compare(left=ast.Name(id="__name__")), body=body):
                yield from _assignments(body)


def _number(node: ast.expr) -> bool | int | float | None:
    """The value of a number, or of arithmetic on a few numbers such as 0.5 / 8, that stands on one line."""
    parts = list(ast.walk(node))
    literals = [each.value for each in parts if isinstance(each, ast.Constant)]
    powers = [each for each in parts if isinstance(each, ast.Pow)]
    is_plain = all(isinstance(each, _ARITHMETIC) for each in parts) and all(
        type(each) in (bool, int, float) for each in literals
    )
    # A tower of powers could take for ever.
    if is_plain and node.lineno == node.end_lineno and (not powers or (len(powers) == 1 and max(literals) <= 100)):  # type: ignore[type-var, operator]
        with suppress(ArithmeticError):
            value = eval(compile(ast.Expression(node), "", "eval"))  # Only numbers and operators are in it.
            return value if not isinstance(value, complex) and abs(value) < 1e300 else None
    return None
