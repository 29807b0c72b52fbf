"""From what a script or an Agent did to its verdict, in words."""

import ast
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mcgui.checking.actors import judge_actor, judge_scripts_actor
from mcgui.checking.chains import judge_chain
from mcgui.checking.choices import bad_exploration, first_tie
from mcgui.checking.differences import difference_at
from mcgui.checking.evidence import NEAR, Evidence, evidence_of
from mcgui.checking.lines import update_line
from mcgui.checking.mistakes import BY_RESULT, NO_LEARNING, Expectation, Judgement, is_close
from mcgui.checking.results import Check, Found, Mistake
from mcgui.checking.trials import AgentTrials, CheckRun
from mcgui.checking.updates import judge_updates
from mcgui.core.blas import single_threaded
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.envs.car import ACTION_NAMES
from mcgui.learners.parts.derivation import number
from mcgui.students.describing import ROUTE_KEY
from mcgui.students.errors import ProgramError, ProgramStoppedError
from mcgui.students.guest.server import Progress
from mcgui.students.guest.small_world import GOAL
from mcgui.students.guests import Guest
from mcgui.students.likely_values import likely_policies
from mcgui.students.programs import Program
from mcgui.students.script_kinds import refusal_of_own_physics
from mcgui.training.config import Config

_TITLES = {
    "sarsa": "Sarsa",
    "q-learning": "Q-learning",
    "expected-sarsa": "Expected Sarsa",
    "sarsa-lambda": "Sarsa(λ)",
    "q-lambda": "Q(λ)",
    "true-online-sarsa": "true online Sarsa(λ)",
    "actor-critic": "actor-critic",
    "reinforce": "REINFORCE",
    "td": "TD(λ)",
    "emphatic-td": "emphatic TD",
    None: "no built-in method",
}
# Names in a program's code that tell of a sound method which leaves no mark of its own in the values.
_OTHER_RULES = re.compile(
    r"(?i)\w*(softmax|boltzmann|adam|momentum|rmsprop|adagrad|differential|r_?bar|tree_?backup|importance"
    r"|clip_?(td|delta|err)|(best|furthest|farthest|highest)_?(pos|x|height)|novelty|intrinsic|curiosity|visit)\w*|rho"
)
_TARGET_NAMES = re.compile(r"(?i)gam|disc|alpha|lr|lam|eps|^q|^w$|weight|val|target|ahead")


@single_threaded()
def check_agent(seen: AgentTrials, program: Program, file: str) -> Check:
    """The verdict on an Agent, from all its runs."""
    if seen.reason:
        return Check(file, "unchecked", seen.reason)
    task, chooses = seen.trials[0].task, not (seen.has_actor or seen.trials[0].chain)
    tie = next(filter(None, (first_tie(each.evidence) for each in seen.trials if chooses)), None)
    judged = [(each, _judge_trial(each, seen.has_actor, bool(tie))) for each in seen.trials if each.shows_updates]
    judgement, evidence = _combined(judged)
    _doubt_by_code(judgement, evidence, task.names, program.snapshot.nodes() if program.snapshot else ())
    if (
        chooses
        and NO_LEARNING not in judgement.mistakes
        and not judgement.doubt
        and not re.search(r"(?i)softmax|boltz|ucb", " ".join(task.names))
    ):
        for trial in seen.trials:
            if bad := bad_exploration(trial.evidence, trial.task):
                judgement.mistakes.append(bad.mistake)
                if bad.step is not None and not judgement.difference:
                    judgement.difference = difference_at(trial.evidence, bad.step, None, [])
                break
    judgement.notes += [tie] if tie else []
    return _verdict(file, judgement, evidence, task, program, set())


def _judge_trial(trial: CheckRun, has_actor: bool, breaks_ties_in_order: bool) -> Judgement:
    """Judge the updates of one run of an Agent."""
    evidence, chain = trial.evidence, trial.chain
    with np.errstate(all="ignore"):
        if has_actor:
            return judge_actor(evidence, trial.task)
        if evidence.changed.any():
            return (
                judge_chain(evidence, chain, trial.task)
                if chain
                else judge_updates(evidence.learning(), trial.task, breaks_ties_in_order)[0]
            )
    if evidence.reward.any() or np.nanmax(np.abs(evidence.before)) > 0:
        return Judgement(mistakes=[NO_LEARNING])
    if chain:
        sentence = (
            "Its weights start at zero, where there is nothing to learn. Start from the problem's initial weights."
        )
        return Judgement(mistakes=[Mistake("wrong-initial-weights", sentence)])
    return Judgement(doubt="No value moves with these settings, so there is nothing to compare.")


def _combined(judged: list[tuple[CheckRun, Judgement]]) -> tuple[Judgement, Evidence]:
    """Merge the findings from all of an Agent's runs, keeping the record of the first run that shows a mistake."""
    all_judgements = [each for _, each in judged]
    others = [each for each in all_judgements if each.is_other_method]
    if others and not any(each.found for each in all_judgements):  # Its mark need not show in every run.
        return others[0], judged[0][0].evidence
    trial, first = next((pair for pair in judged if pair[1].mistakes), judged[0])
    found = {each.name or each.sentence: each for one in all_judgements[::-1] for each in one.mistakes}
    if "next-action-redrawn" in found:  # With an ε of 0, that looks like Q-learning.
        found.pop("wrong-target", None)
    ratios = [each.step_size_ratio for each in all_judgements if not is_close(each.step_size_ratio, 1, 3e-3)]
    is_uneven = len(ratios) > 1 and not is_close(ratios[0], ratios[1], 3e-3) and "ignores-keyword" not in found
    if is_uneven and "wrong-step-size" in found:
        found["wrong-step-size"] = Mistake("", "Its updates are not in proportion to the step size.")
    order = list(dict.fromkeys(each.name or each.sentence for one in all_judgements for each in one.mistakes))
    mistakes = [found[each] for each in order if each in found]
    named = [each for each in mistakes if each.name]
    doubt = next((each.doubt for each in all_judgements if each.doubt), "")
    together = replace(
        first, found=all_judgements[0].found, mistakes=named or mistakes[:1], notes=all_judgements[0].notes, doubt=doubt
    )
    return together, trial.evidence


@single_threaded()
def check_script(guest: Guest, program: Program, source: Config | None, changes: Mapping[str, Any], file: str) -> Check:
    """Run a user's script in the check's five-state test world, and give the verdict on its updates."""
    assert program.snapshot
    if source and Has.HILL not in source.offers:
        raise InputError(f"This is a script for the car, and {source.title()} is not on the car.")
    constants = {key.removeprefix("program.").lower(): value for key, value in changes.items()}
    if unknown := constants.keys() - map(str.lower, program.constants):
        raise InputError(
            f"It has no constant {min(unknown)}. With no source, only keys such as program.NAME can be set."
        )
    script = program.script(constants)
    policies = [tuple(each) for each in likely_policies(program.snapshot.trees.values(), script.step_returns)]
    progress = Progress(*guest.ask("probe", tuple(script), program.options.values, policies, patience=np.inf))
    report, nodes = guest.ask("report"), list(program.snapshot.nodes())
    failure = progress.failure and guest.error(*progress.failure)
    # What follows many short episodes, such as a plot of them, may fail here and not on the real car.
    if failure and not (report["has_diverged"] or sum(each["next_state"] == GOAL for each in report["moves"]) > 4):
        raise failure
    if not report["steps"]:
        raise refusal_of_own_physics(program.snapshot)
    words, learned = _names_in(nodes), set(script.learned_names)
    task = Expectation(source.learner.kind, source.learner.title, source.learner.values()) if source else Expectation()
    task = replace(task, is_table=bool(report["table"]), names=frozenset(words))
    if not (evidence := _evidence(report, changes)):
        why = (
            f"The expression for its values failed: {report['error']}."
            if program.options.values
            else "Its values were not found."
        )
        return Check(file, "unchecked", f"{why} Give an expression of `state` for them, with --values.")
    training = _training(evidence).first_training().learning()
    with np.errstate(all="ignore"):
        judgement = _judge_script(training, task, report)
    if not len(training) and not update_line(evidence, program.snapshot, learned) and not source:
        judgement = Judgement(
            doubt=f"{report['expression']} never changed. If it learns, give its values with --values."
        )
    _doubt_by_code(judgement, training, words, nodes)
    if failure and not report["has_diverged"]:
        judgement.notes.append(
            Mistake("fails-later", f"Later, in the check's small world, it failed: {failure.summary}")
        )
    may_test = any(map(_TESTING.search, words)) or any(vars(each).get("value") == "human" for each in nodes)
    if may_test and judgement.found and not progress.ending:
        try:
            guest.ask("advance", 0, 0)
            report = guest.ask("report")
        except ProgramError as error:  # A fault in what follows training says nothing of the updates.
            if isinstance(error, ProgramStoppedError):
                raise
    _judge_tests(judgement, report, changes)
    return _verdict(file, judgement, training if len(training) else evidence, task, program, learned, report["table"])


_TESTING = re.compile(r"(?i)(?<![a-z])(test|eval|demo|simulat)|^(is_|do_)?(training|learn(ing)?)$|^(is_|do_)train$")


def _evidence(report: Mapping[str, Any], changes: Mapping[str, Any]) -> Evidence | None:
    """The record of a script's steps, from its process's report. None if its values were not found."""
    evidence = evidence_of(report["moves"], report["states"], ACTION_NAMES, GOAL)
    if evidence and report["has_actor"] and not report["is_of_state"] and len(np.unique(evidence.before)) < 30:
        return None  # So few probabilities are those of an ε-greedy policy, whose values were not found.
    return evidence and replace(evidence, keys={**changes, "run.seed": 0, ROUTE_KEY: tuple(report["route"])})


def _training(evidence: Evidence) -> Evidence:
    """The record of a script's training episodes, without those that it calls tests."""
    return evidence.where(evidence.test_signs == evidence.test_signs[evidence.changed.argmax()])


def _judge_script(training: Evidence, task: Expectation, report: Mapping[str, Any]) -> Judgement:
    """Judge the updates of the episodes in which a script trains."""
    if not len(training):
        return Judgement(mistakes=[NO_LEARNING])
    if report["has_actor"]:
        return judge_scripts_actor(training, task)
    if training.ordinary.sum() < 25 and not report["has_diverged"]:
        return Judgement(doubt="It learned in too few steps to tell. Give it more episodes.")
    tie = first_tie(training) if training.actions > 1 else None
    # A script meets few ties, so a hint that it takes the first is enough to excuse the cuts that follow from that.
    judgement = judge_updates(training, task, bool(first_tie(training, 0.01)))[0]
    judgement.notes += [tie] if tie else []
    late = training.ordinary & (training.time > 20)
    if not judgement.is_explained and late.any() and 0.1 < training.changed[late].mean() < 0.62:
        return Judgement(doubt=f"It learns at only some steps, as with repeated actions or batches. {BY_RESULT}")
    if training.actions == 1:
        if not (judgement.found and report["is_of_state"]):
            return Judgement(doubt=f"Only a value for each state can be read, and no rule gives those. {BY_RESULT}")
        judgement.found = judgement.found._replace(method="actor-critic")
        judgement.doubt = "Its critic is right. Its actor was not found: draw actions with np.random.choice(3, p=...)."
    return judgement


def _judge_tests(judgement: Judgement, report: Mapping[str, Any], changes: Mapping[str, Any]) -> None:
    """Add the mistake of learning in greedy episodes that the program itself calls tests."""
    signs = [each["test_signs"] for each in report["moves"]]
    if len(set(signs)) < 2 or report["has_actor"] or not (evidence := _evidence(report, changes)):
        return
    tests = evidence.where(
        ~np.isin(evidence.index, _training(evidence).index) & np.isfinite(evidence.change).all(axis=1)
    )
    is_greedy = np.any([tests.is_greedy(each, NEAR) for each in tests.choice_values], axis=0)
    if (
        (tests.changed & ~tests.ends).sum() > 2
        and is_greedy.mean() > 0.8
        and (sign := tests.test_signs[tests.changed.argmax()])
    ):
        sentence = f"It goes on learning in its tests ({sign}), so they do not measure what it had learned."
        judgement.mistakes.append(Mistake("learns-during-tests", sentence))


def _names_in(nodes: Iterable[ast.AST]) -> set[str]:
    """The names of the variables, attributes, functions, classes and modules in some code."""
    fields = (vars(node).get(each) for node in nodes for each in ("id", "attr", "name", "arg", "module"))
    return {part for each in fields if isinstance(each, str) for part in each.split(".")}


def _doubt_by_code(judgement: Judgement, evidence: Evidence, words: Iterable[str], nodes: Iterable[ast.AST]) -> None:
    """Make the verdict `unchecked`, not `differs`, if a program's code suggests a method that cannot be measured."""
    if judgement.is_explained:
        return
    if word := min(filter(_OTHER_RULES.fullmatch, words), default=None):
        judgement.doubt = f"No built-in rule gives its updates, but the name {word} suggests another. {BY_RESULT}"
    for node in nodes if judgement.has_fixed_credit and not evidence.series("reward") else ():
        match node:
            case ast.BinOp(ast.Name(name), ast.Add() | ast.Sub(), other) | ast.AugAssign(ast.Name(name), _, other):
                if name in ("r", "reward") and not any(map(_TARGET_NAMES.search, _names_in(ast.walk(other)))):
                    judgement.doubt = "No rule gives its updates, but it shapes rewards in a way that was not found. "
                    judgement.doubt += "Keep the shaped reward in a variable or attribute named reward."
    if judgement.doubt:
        judgement.mistakes, judgement.difference = [], None


def _verdict(
    file: str,
    judgement: Judgement,
    evidence: Evidence,
    task: Expectation,
    program: Program,
    learned: set[str],
    table: tuple[int, ...] = (),
) -> Check:
    """Put a check's findings into words, with the line of the update. `table` has a Q-table's numbers of bins."""
    sentences, difference, line, line_text = [_described(judgement.found, table)], judgement.difference, None, ""
    sentences += [each.sentence for each in judgement.mistakes] or [judgement.doubt]
    if difference and not judgement.is_explained:
        name, _, _, expected, own = difference.values.rows[0]
        sentences.append(f"{name} should be {number(float(expected), 6)}, and is {number(float(own), 6)}.")
    is_of_update = any(
        each.name not in ("wrong-exploration", "wrong-first-action", "learns-during-tests")
        for each in judgement.mistakes
    )
    if (
        is_of_update
        and program.snapshot
        and (place := update_line(evidence, program.snapshot, learned, judgement.wrong_ending))
    ):
        placed = program.snapshot.placed(ProgramError("", *place))
        cell, other = (
            f" of code cell {placed.cell}" * bool(placed.cell),
            f" of {Path(place[0]).name}" * (Path(place[0]) != program.snapshot.path),
        )
        sentences.append(f"See line {(line := placed.line)}{cell}{other}.")
        line_text = "" if cell or other else program.snapshot.text.split("\n")[place[1] - 1].strip()
    if difference and (keys := {key: value for key, value in difference.keys.items() if key.startswith("learner.")}):
        sentences.append(f"It shows in a run with {', '.join(f'{key[8:]} = {value}' for key, value in keys.items())}.")
    verdict = "differs" if judgement.mistakes else "unchecked" if judgement.doubt else "matches"
    if (
        judgement.found
        and judgement.found.n == 1
        and not task.kind
        and evidence.actions in (2, 3)
        and evidence.is_always_greedy()
    ):
        sentences.append("It never explores, and then Sarsa, Q-learning and Expected Sarsa make the same updates.")
    notes = tuple(
        dict.fromkeys(
            [*judgement.notes, *_own_settings(None if judgement.mistakes else judgement.found, evidence, task)]
        )
    )
    sentences += [f"It agrees with {task.title or 'the built-in rule'} throughout."] * (verdict == "matches") + [
        each.sentence for each in notes
    ]
    mistakes = tuple(each for each in judgement.mistakes if each.name)
    check = Check(file, verdict, " ".join(filter(None, sentences)), mistakes, difference, notes, judgement.found, line)  # type: ignore[arg-type]
    return replace(check, is_explained=all(each.name for each in judgement.mistakes), line_text=line_text)


def _described(found: Found | None, table: tuple[int, ...]) -> str:
    """A sentence such as: This is Q-learning on a 40 × 40 table, with α 0.1 and γ 0.95."""
    if not found:
        return ""
    settings = {
        "α": found.step_size,
        "γ": found.discount,
        "λ": found.trace_decay,
        "n": found.n if found.n != 1 else None,
    }
    *others, last = [
        f"{symbol} {number(value, 4 + (symbol == 'γ'))}" for symbol, value in settings.items() if value is not None
    ]
    others = [f"{found.traces} traces", *others] if found.traces not in ("", "dutch") else others
    where = f" on a {table[0]} × {table[1]} table" if table else " on a table" * (found.step_size is not None)
    title = _TITLES.get(found.method) or str(found.method).upper()
    return f"This is {title}{where}, with {', '.join(others)}{' and ' * bool(others)}{last}."


def _own_settings(found: Found | None, evidence: Evidence, task: Expectation) -> list[Mistake]:
    """The note on settings that a program has of its own, in place of the source's."""
    if not (found and task.kind):
        return []
    epsilon = None if "epsilon" in task.given else next(iter(evidence.named("epsilon").values()), None)
    own = {"γ": (found.discount, "discount"), "λ": (found.trace_decay, "trace_decay"), "ε": (epsilon, "epsilon")}
    differing = [
        f"{symbol} of {number(value)}"
        for symbol, (value, name) in own.items()
        if value is not None and not is_close(value, task.asked.get(name, value))
    ]
    return [Mistake("own-settings", f"It has its own {' and '.join(differing)}.")] if differing else []
