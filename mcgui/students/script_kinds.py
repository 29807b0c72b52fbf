"""Telling from its source whether a user's file is a script, an Agent class or an RL-Glue agent."""

import ast
import re
from pathlib import Path

from mcgui.students.errors import ProgramError
from mcgui.students.guest.advice import Advice
from mcgui.students.snapshots import Snapshot

_STARTER_STATEMENTS = ("pass", "next_action = ", "self.next_action = ")  # All that `learn` has in starter.jinja.
_GLUE_METHODS = {"agent_start", "agent_step", "agent_end"}
_GLUE_LOOP = """
import gymnasium
env = gymnasium.make("MountainCar-v0", max_episode_steps={limit})
agent = {name}()
{initialising}
while True:
    state, _ = env.reset()
    action = agent.agent_start(state.astype(float))
    while True:
        state, reward, terminated, truncated, _ = env.step(int(action))
        if terminated:
            agent.agent_end(reward)
            break
        action = agent.agent_step(reward, state.astype(float))
        if truncated:
            break
"""
GLUE_STEP_LIMIT, GLUE_EPISODES = 15_000, 100  # As in the course that made RL-Glue's form popular.


def script_text(snapshot: Snapshot) -> str | None:
    """The text to run as a script, or None if the file is to be loaded for its Agent class."""
    if glue := _glue_script(snapshot):
        return glue
    body = snapshot.trees[snapshot.path].body
    classes = [each for each in body if isinstance(each, ast.ClassDef) and {"act", "values"} & set(_methods(each))]
    is_ours = any(_first_parameter(each) == "task" and not _is_left_over(each, snapshot.text) for each in classes)
    if _uses_gym(snapshot) and not is_ours:
        return snapshot.text
    if not is_ours and _own_physics(snapshot):
        raise refusal_of_own_physics(snapshot)
    return None


def _is_left_over(agent: ast.ClassDef, text: str) -> bool:
    """Whether a class is a starter's unfinished Agent, left in a file that goes on to train as a script."""
    learn = _methods(agent).get("learn")
    is_unwritten = learn and all(ast.unparse(each).startswith(_STARTER_STATEMENTS) for each in learn.body)
    return bool(is_unwritten) and "# TODO: write the update" in text and ".step(" in text


def _uses_gym(snapshot: Snapshot) -> bool:
    return any(map(snapshot.imports, ("gym", "gymnasium", "stable_baselines3")))


def _first_parameter(node: ast.ClassDef) -> str:
    """The name of the first parameter of a class's `__init__` after `self`, or ""."""
    parameters = _methods(node)["__init__"].args.args if "__init__" in _methods(node) else []
    return parameters[1].arg if len(parameters) > 1 else ""


def _glue_script(snapshot: Snapshot) -> str | None:
    """A script that drives a file's RL-Glue agent, in place of its own experiment. None if it has no such agent."""
    tree = snapshot.trees[snapshot.path]
    classes = [
        node for node in snapshot.nodes() if isinstance(node, ast.ClassDef) and set(_methods(node)) >= _GLUE_METHODS
    ]
    concrete = [each for each in classes if not each.name.startswith("Base")]
    if not (own := [each for each in concrete if each in tree.body] or concrete) or _uses_gym(snapshot):
        return None
    agent, lines = own[-1], snapshot.text.split("\n")
    # Only what the agent may need is run, and that excludes whatever calls the script's own code.
    defined = {node.name for node in tree.body if isinstance(node, ast.ClassDef | ast.FunctionDef)} | {"RLGlue"}
    for statement in tree.body:
        names = {
            node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
        }
        if isinstance(statement, ast.Assign) and not names & defined:
            continue
        if not isinstance(statement, ast.Import | ast.ImportFrom | ast.ClassDef | ast.FunctionDef):
            defined |= {
                node.id
                for node in ast.walk(statement)
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
            }
            lines[statement.lineno - 1 : statement.end_lineno] = [""] * (
                (statement.end_lineno or 0) - statement.lineno + 1
            )
    module = next(path for path, each in snapshot.trees.items() if agent in ast.walk(each))
    if module != snapshot.path:
        dotted = ".".join(module.relative_to(snapshot.path.parent).with_suffix("").parts)
        lines.append(f"from {dotted} import {agent.name}")
    initialiser = _methods(agent).get("agent_init")
    initialising = initialiser and f"agent.agent_init({_agent_info(tree) if initialiser.args.args[1:] else ''})"
    return "\n".join(lines) + _GLUE_LOOP.format(name=agent.name, initialising=initialising, limit=GLUE_STEP_LIMIT)


def refusal_of_own_physics(snapshot: Snapshot) -> ProgramError:
    """The error for a program that never steps gym's car. It names the lines to change, if it has its own car."""
    advice = (
        'Make the car with `env = gymnasium.make("MountainCar-v0")`, begin each episode with `state, _ = env.reset()`, '
        "and move it with `state, reward, terminated, truncated, _ = env.step(action)`, where the action is 0, 1 or 2."
    )
    if found := _own_physics(snapshot):
        path, statement = found
        functions = (each for each in ast.walk(snapshot.trees[path]) if isinstance(each, ast.FunctionDef))
        names = [each.name for each in functions if statement in ast.walk(each)]
        where = f"the calls of {names[-1]}" if names else "this line and those that go with it"
        reason = f"It moves the car with physics of its own, which mcgui cannot see. Replace {where}. {advice}"
        return snapshot.placed(ProgramError(reason, str(path), statement.lineno, ast.unparse(statement)))
    reason = (
        "It ended without a step of MountainCar-v0 or MountainCarContinuous-v0 in its own process, and has no class"
    )
    return ProgramError(
        f"{reason} named Agent. If it needs arguments, {Advice.GIVE_ARGUMENTS} {advice}", str(snapshot.path)
    )


def _own_physics(snapshot: Snapshot) -> tuple[Path, ast.stmt] | None:
    """The file and the statement in which the hill's slope, cos 3x, is worked out."""
    for path, tree in snapshot.trees.items():
        statements = [each for each in ast.walk(tree) if isinstance(each, ast.Assign | ast.AugAssign | ast.Return)]
        for statement in sorted(statements, key=lambda each: each.lineno):
            if re.search(r"cos\((3(\.0)? \* |[\w.\[\]]+ \* 3\b|[\w.]*freq)", ast.unparse(statement)):
                return path, statement
    return None


def _methods(node: ast.ClassDef) -> dict[str, ast.FunctionDef]:
    return {each.name: each for each in node.body if isinstance(each, ast.FunctionDef)}


def _agent_info(tree: ast.Module) -> str:
    """The settings that an RL-Glue script passes to its agent, read from the last such dict in its source."""
    found: dict[object, object] = {}
    for node in sorted((each for each in ast.walk(tree) if isinstance(each, ast.Assign)), key=lambda each: each.lineno):
        if isinstance(node.value, ast.Dict) and re.search(r"agent_?(info|param|config)", ast.unparse(node.targets[0])):
            entries = zip(node.value.keys, node.value.values, strict=True)
            found = {ast.unparse(key): ast.unparse(value) for key, value in entries if key and not _has_names(value)}
    return "{" + ", ".join(f"{key}: {value}" for key, value in found.items()) + "}"


def _has_names(node: ast.expr) -> bool:
    return any(isinstance(each, ast.Name) for each in ast.walk(node))
