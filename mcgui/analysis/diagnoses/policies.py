"""Why an agent that learns a policy fails."""

from typing import Any

from mcgui.analysis.diagnoses.base import Check, Diagnosis, smaller_step_size
from mcgui.analysis.diagnoses.causes import OF_THE_PROBLEM, car_of, explained
from mcgui.analysis.diagnoses.exploring import LONG_ENOUGH, goal_unseen, since_last_arrival, standing_still, unsuited
from mcgui.analysis.diagnoses.failing import STUCK, Failure, Symptom, drive_length, online_failure
from mcgui.core.capabilities import Has
from mcgui.training.online import OnlineRun


def _discounted(run: OnlineRun) -> Diagnosis | None:
    discount, length = run.learner.discount, drive_length(run.current.env)
    if car_of(run).step_reward >= 0 or (weight := discount ** (4 * length)) > 0.01:
        return None
    evidence = (
        f"The policy's updates are weighted by γ to the power of the time. At γ = {discount:g}, step "
        f"{4 * length:,} of an episode counts for {f'{weight:.1g}' if weight > 1e-9 else 'next to nothing'}."
    )
    title = "The discount is too short to see the goal"
    return Diagnosis("discount", title, evidence, "Use γ = 1", {"learner.discount": 1.0})


def _shorter_limit(run: OnlineRun) -> dict[str, Any]:
    """Without traces it learns from whole returns, whose noise grows with the episode."""
    limit = int(float(f"{STUCK * drive_length(run.current.env):.1g}"))
    return {"env.max_steps": limit} if Has.TRACES not in run.offers and run.current.env.step_limit > limit else {}


def _started_again(run: OnlineRun, largest: float) -> dict[str, Any]:
    """With an actor step size of `largest` at most. The seed is named since smaller steps cannot thaw a policy."""
    keys = {"run.seed": run.seed} | _shorter_limit(run)
    if not run.learner.values().get("baseline", True):
        keys["learner.baseline"] = True
    suited = run.current.changed(keys).learner.suited_to(run.current.changed(keys).setup())["actor_step_size"]
    return keys | {"learner.actor_step_size": suited if len(keys) > 1 else float(f"{min(suited, largest):.1g}")}


def _remedy(keys: dict[str, Any]) -> str:
    if "learner.baseline" in keys:
        return "Use a baseline"
    if "env.max_steps" in keys:
        return f"Cut episodes at {keys['env.max_steps']:,} steps"
    return f"Start again with αθ = {keys['learner.actor_step_size']:g}"


def _frozen(run: OnlineRun) -> Diagnosis | None:
    if (Has.PROBABILITIES | Has.ENTROPY) not in run.offers or (stuck := since_last_arrival(run)) < LONG_ENOUGH:
        return None
    lately = run.episode_so_far().chances
    assert lately is not None
    # A policy with some doubt left may yet break free, so it is given far longer.
    certainty = lately.max(axis=1).mean()
    if certainty < (0.75 if stuck >= 15 * LONG_ENOUGH else 0.999) or run.drive().reached_goal:
        return None
    likeliest = run.current.env.action_names[lately[-1].argmax()]
    evidence = (
        f"The car has not arrived for {stuck:,} steps, and the policy is {certainty:.1%} certain of its actions: "
        f"here, of {likeliest}. Large updates made it certain too soon, and now it hardly tries others."
    )
    keys = _started_again(run, run.learner.values()["actor_step_size"] / 5)
    return Diagnosis("frozen", "The policy has frozen on a bad action", evidence, _remedy(keys), keys)


def _long_episodes(run: OnlineRun) -> Diagnosis | None:
    if not (limit := _shorter_limit(run)) or not run.row_count or run.rows["steps"][-5:].min() < limit["env.max_steps"]:
        return None
    evidence = "It learns only when an episode ends, and the returns of such long ones are mostly noise."
    keys = _started_again(run, run.learner.values()["actor_step_size"])
    return Diagnosis("long-episodes", "The episodes are too long to learn from", evidence, _remedy(keys), keys)


def _diagnose(run: OnlineRun) -> Diagnosis | None:
    if run.outcome == "diverged":
        if Has.STATE_VALUES not in run.offers:
            return None
        return smaller_step_size(run, f"The critic's error δ has grown to {run.latest_error:.2g}.")
    if Has.HILL not in run.offers:
        return None
    failure, frozen = online_failure(run), _frozen(run)
    if not (failure or frozen):  # A frozen policy needs no longer trial.
        return None
    # Under these, any policy fails and may well freeze.
    causes = [*OF_THE_PROBLEM, unsuited, standing_still, _discounted]
    if found := explained(run, failure or Failure(Symptom.POOR, ""), causes):
        return found
    return frozen or (failure and explained(run, failure, [_long_episodes, goal_unseen]))


CHECKS = [Check(Has.EPISODES | Has.LINEAR | each, _diagnose) for each in (Has.PROBABILITIES, Has.MEAN_ACTION)]
