"""Possible causes of a run's failure to learn, each with a change of settings that might mend it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from mcgui.analysis.chains import expected_update, is_stable
from mcgui.analysis.diagnoses.problem_facts import drive_length, rocking
from mcgui.analysis.diagnoses.symptoms import STUCK, Failure, Symptom
from mcgui.analysis.triad import protection
from mcgui.core.capabilities import Has
from mcgui.core.parameters import Settings
from mcgui.envs.base import variant_defaults
from mcgui.learners.parts.derivation import number
from mcgui.training.config import ChainConfig, Config, OnlineConfig, is_on_chain, is_online

Keys = Mapping[str, object]  # Dotted keys and their values, to be laid over a configuration.


class Cause(NamedTuple):
    """A possible cause of a failure, with the remedy that would mend it."""

    name: str
    title: str
    remedy: str
    keys: Keys
    is_likely: bool  # Whether the settings point to it. Likely causes are tried first, and only they are guessed.
    reason: str = ""  # It speaks of the settings alone, so that it stays true while the run goes on.


def possible_causes(failure: Failure) -> Iterator[Cause]:
    """All that might explain a failure, deepest first: the problem, then the learner's settings, then its features."""
    config, symptom = failure.config, failure.symptom
    if Has.OWN_CODE in config.offers:  # Its rule is unknown.
        if symptom.is_numerical and isinstance(size := config.learner.values().get("step_size"), float):
            yield _step_size_cause("large", _rounded(size / 10), {}, is_likely=True)
        return
    if is_on_chain(config):
        yield from _chain_causes(config)
        return
    if symptom.name == "trapped":
        yield _shorter_limit(config, 8, "trap", "A long step limit lets the car stay trapped")
    if failure.drives_poorly:
        yield from _problem_causes(config)
        yield from _exploration_causes(config, has_loaded_weights=failure.start is not None)
    yield from _update_causes(config, symptom) if is_online(config) else _batch_causes(config)
    if failure.drives_poorly and symptom.name not in ("collapse", "trapped"):
        yield from _budget_causes(config)
    if config.features and config.features.kind != "tiles":
        is_likely = config.features.learns_only_in_batches and Has.EPISODES in config.offers
        title = "These features do worse here than tiles"
        yield Cause("feature-kind", title, "Use tiles", {"features.kind": "tiles"}, is_likely)


def reward_causes(config: Config, is_likely: bool) -> Iterator[Cause]:
    """Yield the causes of failure that blame the rewards: first the shaping alone, and then all the rewards."""
    env, usual = config.car, replace(config, env=variant_defaults(config.variant)).car
    if env.shaping and env.model_copy(update={"shaping": 0.0}).fastest_is_optimal(config.learner.discount):
        yield Cause("shaping", "The shaping misleads the car", "Remove the shaping", {"env.shaping": 0.0}, is_likely)
    keys = _restoring(
        env, usual.minimum_time_version() if usual.shaping else usual, "step_reward", "goal_reward", "shaping"
    )
    yield Cause("rewards", "The rewards do not lead the car to the goal", "Use the usual rewards", keys, is_likely)


def _rounded(value: float) -> float:
    """A number rounded to one significant digit, as remedies give it."""
    return float(f"{value:.1g}")


def _restoring(settings: Settings, usual: Settings, *names: str) -> dict[str, object]:
    """The changes of settings that put these parameters back to their defaults. Unknown names are skipped."""
    now, wanted = settings.values(), usual.values()
    return {f"{settings.table}.{name}": wanted[name] for name in names if name in now and now[name] != wanted[name]}


def _shorter_limit(config: Config, drives: int, name: str, title: str) -> Cause:
    """A possible cause of failure, "episodes run too long", whose remedy is a step limit of so many good episodes."""
    limit = int(_rounded(drives * drive_length(config.env)))
    keys = {"env.max_steps": limit} if limit < config.env.step_limit else {}
    return Cause(name, title, f"Cut episodes at {limit:,} steps", keys, is_likely=True)


def _problem_causes(config: Config) -> Iterator[Cause]:
    """Possible causes of a failure in the problem's own settings and the discount."""
    env, learner, length = config.car, config.learner, drive_length(config.env)
    drive, discount = rocking(env), learner.discount
    rocked = f"Rocking the car takes {drive.steps:,} steps." if drive else "Rocking the car does not get it there."
    keys = _restoring(env, variant_defaults(config.variant), "force", "gravity", "noise")
    if not drive or drive.steps > 200:
        yield Cause("engine", "The car is too weak for this hill", "Use the usual car", keys, True, rocked)
    if drive and env.step_limit < 1.3 * drive.steps:
        yield _longer_limit(config, is_likely=True, reason=rocked)
    if learner.values().get("limit_is_terminal"):
        title, keys = "The step limit is mistaken for the goal", {"learner.limit_is_terminal": False}
        reason = "The state in which an episode is cut off is treated as terminal."
        yield Cause("limit-as-goal", title, "Bootstrap at the limit", keys, True, reason)
    if learner.values().get("discount_updates") and discount < 1:
        reason = f"At γ = {discount:g}, the factor γ^t makes late steps teach little. Most programs leave it out."
        title, keys = "The book's factor γ^t weakens the policy's updates", {"learner.discount_updates": False}
        yield Cause("discounted-updates", title, "Leave out the factor γ^t", keys, True, reason)
    reason = f"At γ = {discount:g}, a reward {length:,} steps away counts for {discount**length:.1g} of its size."
    for longer in (0.99, 1.0) if Has.EPISODES in config.offers else (0.99,):
        if discount < longer:
            keys, is_likely = {"learner.discount": longer}, discount**length < 0.01
            yield Cause("discount", "The discount γ is too small", f"Use γ = {longer:g}", keys, is_likely, reason)
    yield from reward_causes(config, is_likely=False)


def _longer_limit(config: Config, is_likely: bool, reason: str = "") -> Cause:
    """The cause that the step limit is too short, with a longer one as its remedy."""
    limit = int(_rounded(STUCK * drive_length(config.env)))
    keys = {"env.max_steps": limit} if limit > config.env.step_limit else {}
    return Cause("limit", "The step limit is too short", f"Allow {limit:,} steps", keys, is_likely, reason)


def _exploration_causes(config: Config, has_loaded_weights: bool) -> Iterator[Cause]:
    """Possible causes of a failure in how the learner explores."""
    if not is_online(config):
        return
    env, learner = config.car, config.learner
    values, hopeful, discount = learner.values(), max(env.goal_reward, 0.0), learner.discount
    # Optimism explores only if standing still lowers a value.
    is_optimistic = env.step_reward < (1 - discount) * learner.initial_scale - 1e-9
    if "initial_value" in values and not (is_optimistic or has_loaded_weights):
        keys: dict[str, object] = {"learner.initial_value": hopeful}
        if env.step_reward >= 0 and discount == 1 and Has.MEAN_ACTION not in config.offers:
            keys["learner.discount"] = 0.99
        title, reason = "Nothing makes the car explore", f"Values start at about {number(learner.initial_scale)}."
        if hopeful > learner.initial_scale or "learner.discount" in keys:
            yield Cause("exploration", title, "Use optimistic values", keys, True, reason)
    if (epsilon := max(values.get("epsilon", 0), values.get("epsilon_final", 0))) > 0.05:
        schedule = _restoring(learner, type(learner)(), "epsilon_episodes", "epsilon_steps", "epsilon_decay")
        keys = {"learner.epsilon": 0.0} | schedule
        is_steady = not schedule and values["epsilon_decay"] == 1
        reason = "Random actions undo the swing that the car needs."
        yield Cause(
            "too-random", "Too many actions are random", "Use ε = 0", keys, epsilon >= 0.3 and is_steady, reason
        )


def _step_size_cause(fault: str, size: float, schedule: Keys, is_likely: bool) -> Cause:
    """A possible cause of failure, that α is too "large" or too "small", whose remedy sets α to `size`."""
    name, keys = "step-size" if fault == "large" else "small-steps", {"learner.step_size": size, **schedule}
    return Cause(name, f"The step size is too {fault}", f"Use α = {size:g}", keys, is_likely)


def _update_causes(config: OnlineConfig, symptom: Symptom) -> Iterator[Cause]:
    """Possible causes of a failure in how an online learner updates, such as its step size."""
    learner, features = config.learner, config.features
    values, usual = learner.values(), type(learner)()
    suited = usual.values() | (learner.suited_to(config.setup()) if features else {})
    schedule = _restoring(learner, usual, "step_size_episodes", "step_size_decay")
    ends = (learner.step_size, learner.step_size_final if learner.step_size_episodes else learner.step_size)
    is_unstable = symptom.is_numerical or symptom.name == "collapse"
    smaller = _rounded(min(suited["step_size"], max(ends) / 3))
    yield _step_size_cause("large", smaller, schedule, is_unstable or max(ends) > 2 * suited["step_size"])
    if symptom.name == "collapse" and not schedule:
        title, half = "A constant step size undoes what was learned", config.run.budget // 2
        remedy = f"Lower α to {learner.step_size_final:g} over {half:,} episodes"
        yield Cause("constant-steps", title, remedy, {"learner.step_size_episodes": half}, True)
        decay = round(max(1 - 5 / config.run.budget, 0.5), 6)  # To about a hundredth by the end.
        remedy = f"Multiply α by {decay:g} each episode"
        yield Cause("constant-steps", title, remedy, {"learner.step_size_decay": decay}, True)
    if is_unstable:
        yield _step_size_cause("large", _rounded(smaller / 5), schedule, is_likely=False)
    elif min(ends) < suited["step_size"] or learner.step_size_decay < usual.step_size_decay:
        is_likely = min(ends) < suited["step_size"] / 5 or learner.step_size_decay < usual.step_size_decay
        yield _step_size_cause("small", suited["step_size"], schedule, is_likely)
    if learner.off_policy and features and is_unstable:
        keys = {"learner.kind": "sarsa", "learner.epsilon": values["epsilon"], "learner.discount": learner.discount}
        yield Cause("learner", "This method is less stable here than Sarsa", "Use Sarsa", keys, False)
    if "actor_step_size" in values and not symptom.is_numerical:
        if values.get("baseline") is False:
            yield Cause("baseline", "The returns are too noisy", "Use a baseline", {"learner.baseline": True}, True)
        if Has.TRACES not in config.offers:  # It learns from whole returns, whose noise grows with the episode.
            yield _shorter_limit(config, STUCK, "long-episodes", "The episodes are too long to learn from")
        size, fitting = values["actor_step_size"], suited["actor_step_size"]
        for fault, new in (("large", _rounded(min(fitting, size / 3))), ("small", max(fitting, size))):
            title, is_likely = f"The actor's step size is too {fault}", new == fitting
            yield Cause("actor-step-size", title, f"Use αθ = {new:g}", {"learner.actor_step_size": new}, is_likely)
    yield from _feature_causes(config, is_likely=symptom.name != "collapse")


def _feature_causes(config: Config, is_likely: bool) -> Iterator[Cause]:
    """Possible causes of a failure in the choice of features."""
    if not (features := config.features):
        return
    usual = type(features)()
    name, title = "features", "These features do worse here than the usual ones"
    if features.sparse and features.size > 2 * usual.size:
        name, title = "too-fine", "The cells are too fine for the budget"
    elif features.sparse and features.size < usual.size / 2:
        name, title = "too-coarse", "The cells are too coarse"
    names = [each for each in features.values() if each != "binning"]  # That only says how a table was made.
    yield Cause(name, title, "Use the usual features", _restoring(features, usual, *names), is_likely)


def _batch_causes(config: Config) -> Iterator[Cause]:
    """Possible causes of a failure in a batch method's settings, such as how it samples."""
    values, suited = config.learner.values(), config.learner.suited_to(config.setup())
    if values["sampling"] != "uniform":
        keys: Keys = {"learner.sampling": "uniform"}
        yield Cause("coverage", "The sampled trajectories cover too few states", "Sample uniformly", keys, True)
    if (ridge := suited["ridge"]) != values["ridge"]:
        title = f"The ridge is too {'small' if values['ridge'] < ridge else 'large'}"
        yield Cause("ridge", title, f"Use a ridge of {ridge:g}", {"learner.ridge": ridge}, True)
    if (samples := suited["samples"]) > values["samples"]:
        keys = {"learner.samples": samples}
        yield Cause("samples", "There are too few samples", f"Use {samples:,} samples", keys, True)
    yield from _feature_causes(config, is_likely=True)
    if config.learner.discount > 0.99:
        title, reason = (
            "The discount γ is too large",
            "Each iteration passes nearly all of its approximation error on to the next.",
        )
        yield Cause("long-discount", title, "Use γ = 0.99", {"learner.discount": 0.99}, True, reason)


def _budget_causes(config: Config) -> Iterator[Cause]:
    """The possible cause that a run is too short."""
    budget, name = config.run.budget, config.run.budget_name
    usual = config.learner.default_run.get(name, config.run.parameters()[name].default)
    title = "The run is too short"
    if config.flat().get("run.steps"):
        yield Cause("budget", title, "Do not stop at a step", {"run.steps": 0}, False)
    if budget < usual:
        yield Cause("budget", title, f"Train for {usual:,} {name}", {f"run.{name}": usual}, True)
    if Has.EPISODES in config.offers:
        longer = min(10 * max(budget, usual), config.run.largest_budget)
        yield Cause("budget", title, f"Train for {longer:,} episodes", {"run.episodes": longer}, False)
    yield _longer_limit(config, is_likely=False)


def _chain_causes(config: ChainConfig) -> Iterator[Cause]:
    """Possible causes of a failure to learn a Markov chain's values."""
    update, learner = expected_update(config), config.learner
    title = "Off-policy bootstrapping is diverging"
    if update and update.growth_rate > 0:  # Smaller steps would only slow the growth, and might fool a trial.
        reason = (
            f"The expected update has an eigenvalue of +{update.growth_rate:.2g}, so a smaller step size only "
            "slows the divergence."
        )
        for kind in ("tdc", "gtd2"):  # GTD2 is stable whatever β is to α.
            changed = config.changed({"learner.kind": kind})
            kept = _restoring(changed.learner, learner, "discount", "expected", "initial_weights")
            for sizes in ({}, *_smaller_step_sizes(changed)):
                if is_stable(config.changed(keys := {"learner.kind": kind, **kept, **sizes})):
                    yield Cause("off-policy", title, f"Use {changed.learner.title}", keys, True, reason)
        return
    reason, keys = "The expected update is stable, but sampled updates vary widely.", {"learner.expected": True}
    if update and update.is_stable:  # Traces and emphasis multiply ρ over many steps.
        is_likely = bool(
            learner.carried_count(0) or (learner.has_trace and config.learned_chain.chain.ratios.max() > 1)
        )
        yield Cause("variance", "The variance is too large", "Use expected updates", keys, is_likely, reason)
    is_protected, ladder = bool(update or protection(config)), _smaller_step_sizes(config)
    for sizes in ladder if is_protected else ladder[:1]:
        remedy = " and ".join(f"{config.parameters()[key].symbol} = {size:g}" for key, size in sizes.items())
        yield Cause("step-size", "The step size is too large", f"Use {remedy}", sizes, True)
    for sizes in () if is_protected else ({}, *ladder):
        yield Cause("off-policy", title, "Use a table", {"features.kind": "table", **sizes}, True)


def _smaller_step_sizes(config: Config) -> list[dict[str, float]]:
    """Ever smaller step sizes on a chain. All are scaled by one factor, which leaves the eigenvalues as they are."""
    sizes = {key: size for key, size in config.flat().items() if key.endswith("step_size")}
    return [{key: float(f"{size / 10**power:.2g}") for key, size in sizes.items()} for power in range(1, 6)]
