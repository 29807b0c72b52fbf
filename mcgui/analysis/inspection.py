"""The account of one step, from the numbers that the kernel recorded."""

import numpy as np

from mcgui.core.space import ACTION_NAMES
from mcgui.core.working import Inspection, Table, Working, number
from mcgui.envs.baird import LOWER_STATE, STATES
from mcgui.learners.parts.online import Seen, moment_at
from mcgui.learners.parts.policy import REASONS
from mcgui.learners.parts.prediction import SeenPrediction
from mcgui.training.batch import BatchRun
from mcgui.training.online import OnlineRun
from mcgui.training.prediction import PredictionRun
from mcgui.training.timeline import WatchedStep

Account = tuple[str, list[tuple[str, str]], Working, list[Table]]


def inspect(watched: WatchedStep) -> Inspection:
    """Call this before the run makes another step."""
    run = watched.run
    if isinstance(run, OnlineRun):
        account, name = _online(run, watched), run.q.weight_name
    elif isinstance(run, BatchRun):
        account, name = _batch(run, watched), run.q.weight_name
    else:
        assert isinstance(run, PredictionRun)
        account, name = _prediction(run), lambda index: f"w{index + 1}"
    title, facts, working, choices = account
    return Inspection(
        title, facts, working, watched.indices, watched.before, run.read_weights(watched.indices), name, choices
    )


def _online(run: OnlineRun, watched: WatchedStep) -> Account:
    step = run.latest_step()
    now, then = moment_at(step.trail, step.time), moment_at(step.trail, step.time + 1)
    facts = [
        ("S", f"({number(now.position, 4)}, {number(now.velocity, 3)})"),
        ("A", f"{ACTION_NAMES[now.action]}: {REASONS[now.reason]}"),
        ("R", number(step.reward)),
        ("S′", f"({number(then.position, 4)}, {number(then.velocity, 3)})" + ": the goal" * step.terminated),
    ]
    rows = [("S", now.reverse, now.coast, now.forward)]
    if not step.terminated:
        facts.append(("A′", f"{ACTION_NAMES[then.action]}: {REASONS[then.reason]}"))
        rows.append(("S′", *step.next_values))
    seen = Seen(run.machine.learner, step, run.machine.updates, watched.indices, watched.before)
    choices = Table("Action values, at the time of choosing", ("", *ACTION_NAMES), rows)
    return f"Episode {run.episode:,}, step {step.time + 1:,}", facts, run.current.learner.explain(seen), [choices]


def _batch(run: BatchRun, watched: WatchedStep) -> Account:
    assert run.latest is not None
    row, (batch, solution) = run.rows[-1], run.latest
    facts = [
        ("Samples", f"{len(run.samples):,}"),
        ("Weights", f"{len(watched.before):,}"),
        ("RMS change", number(row["change"])),
    ]
    if run.outcome == "singular":
        working = Working([], None, notes=[f"The system is singular: its condition number is {row['condition']:.3g}."])
    else:
        working = run.current.learner.explain(batch, watched.before.reshape(-1, len(ACTION_NAMES)), solution)
    return f"Iteration {run.step:,}", facts, working, []


def _prediction(run: PredictionRun) -> Account:
    problem, clock, records, learner = run.machine.problem, run.machine.clock, run.machine.records, run.current.learner
    if learner.expected:
        seen = SeenPrediction(
            run.machine.learner,
            records,
            np.arange(STATES),
            problem.features,
            np.tile(problem.expected_next_features, (STATES, 1)),
        )
        return f"Sweep {run.step:,}", [], learner.explain(seen), []
    state, next_state = clock.last_state, clock.state
    seen = SeenPrediction(
        run.machine.learner, records[:1], np.array([state]), problem.features[[state]], problem.features[[next_state]]
    )
    facts = [
        ("S", f"state {state + 1}"),
        ("A", "solid" if next_state == LOWER_STATE else "dashed"),
        ("S′", f"state {next_state + 1}"),
        ("ρ", number(records[0].ratio) + ": the target policy never does this" * (not records[0].ratio)),
    ]
    facts += [(learner.extra_name, number(records[0].extra))] * bool(learner.extra_name)
    return f"Step {run.step:,}", facts, learner.explain(seen), []
