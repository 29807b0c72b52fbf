"""The diagnosis of a failing run: what happened, and the cause whose remedy helped in a trial."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from mcgui.analysis.diagnoses.causes import Cause, Keys, possible_causes, reward_causes
from mcgui.analysis.diagnoses.problem_facts import rocking
from mcgui.analysis.diagnoses.symptoms import Failure, Figures, find_failure, percentage
from mcgui.analysis.diagnoses.trials import Effect, Trial, Trials, TrialTimeError
from mcgui.analysis.optimum import best_policy_arrives
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.learners.parts.derivation import number
from mcgui.training.config import Config
from mcgui.training.run import Run

QUICK_SECONDS = 2.0  # Longer trials wait until the user asks for them.


@dataclass(frozen=True)
class Finding:
    """The cause of a run's failure, with the trial runs that showed that its remedy helps."""

    cause: Cause | None = None  # Without a trial, it is a guess.
    trial: Trial | None = None
    is_complete: bool = True  # False while there are remedies left to try.
    tried: int = 0  # The number of remedies that were tried.
    best_never_arrives: bool = False


@dataclass(frozen=True)
class Diagnosis:
    """What the user is told about a failing run: the symptom, its cause, and a remedy if one helped in trial runs."""

    symptom: str
    title: str
    evidence: str
    before: Figures
    cause: str = ""
    is_guess: bool = False
    is_complete: bool = True
    remedy: str = ""
    keys: Keys = field(default_factory=dict)  # Laid over the configuration, they carry out the remedy.
    seeds: tuple[int, ...] = ()
    after: Figures = field(default_factory=dict)
    trial: str = ""  # What was tried, and what came of it.


def diagnose(run: Run, seconds: float = QUICK_SECONDS) -> Diagnosis | None:
    """Find out why a run is failing, by trying remedies for about this many seconds. None if it is not failing."""
    failure = find_failure(run)
    return describe(failure, investigate(failure, seconds)) if failure else None


def outcome_message(run: Run) -> str:
    """A few sentences on why a run stopped early. No remedy is tried, so they give the cause as a guess."""
    failure = find_failure(run)
    assert failure, "only a run that diverged or was singular has a message"
    guess = next((cause for cause in possible_causes(failure) if cause.is_likely and cause.keys), None)
    diagnosis = describe(failure, Finding(guess, is_complete=False))
    return f"{diagnosis.title}. {diagnosis.evidence}"


def investigate(failure: Failure, seconds: float = QUICK_SECONDS, between: Callable[[], object] = tuple) -> Finding:
    """Try remedies until one mends the failure or the time is up. `between` is called often, and may raise."""
    trials, finding = Trials(failure, seconds, between), Finding(best_never_arrives=_best_never_arrives(failure))
    plan = list(_plan(failure, _causes(failure, finding.best_never_arrives)))
    for index, cause in enumerate(plan):
        if not (config := _changed(failure, cause.keys)):
            continue
        try:
            trial = trials.run(config, failure.seed + (cause.name == "luck"))
        except TrialTimeError:
            guess = next((each for each in plan[index:] if each.is_likely), None)
            return replace(finding, cause=finding.cause or guess, is_complete=False)
        except InputError:  # A user's agent has failed.
            trial = Trial(Effect.NONE, range(0), {})
        finding = replace(finding, tried=finding.tried + bool(cause.keys))
        is_final = trial.effect == Effect.MENDED or (trial.effect and cause.name == "luck")
        if is_final or (trial.effect and cause.keys and not finding.trial):  # The first to help stays, until one mends.
            finding = replace(finding, cause=cause._replace(keys=_spelled_out(failure, cause.keys)), trial=trial)
        if is_final:
            break
    return finding


def _best_never_arrives(failure: Failure) -> bool:
    """Whether the goal can be reached, but the rewards and the discount make it best to stay away."""
    env, discount = failure.config.env, failure.config.learner.discount
    if not failure.drives_poorly or env.fastest_is_optimal(discount) or not rocking(env):
        return False
    # Where only the goal pays, waiting can tie with going, and a greedy drive may then dither though arriving is best.
    car = failure.config.car
    only_the_goal_pays = not car.shaping and car.step_reward <= 0 < car.goal_reward
    return not (only_the_goal_pays or best_policy_arrives(env, discount))


def _causes(failure: Failure, best_never_arrives: bool) -> list[Cause]:
    """The possible causes of a failure, without duplicates or those whose remedies would change nothing."""
    config, kept = failure.config, list[Cause]()
    rewards = reward_causes(config, is_likely=True) if best_never_arrives else ()
    for cause in itertools.chain(rewards, possible_causes(failure)):
        if _changed(failure, cause.keys) not in (None, config) and all(cause.keys != each.keys for each in kept):
            kept.append(cause)
    return kept


def _plan(failure: Failure, causes: list[Cause]) -> Iterator[Cause]:
    """The remedies to try for a failure, in order: single ones before combinations, so no needless change is blamed."""
    if not causes:
        return
    if failure.was_edited:
        yield Cause("edits", "These settings do well when used from the start", "Start again", {}, False)
    elif not failure.has_ended and failure.symptom.name != "trapped":
        yield Cause("early", "The run does well by its end", "", {}, False)
    likely = [cause for cause in causes if cause.is_likely]
    for size in (1, 2, 3):
        yield from filter(None, map(_joined, itertools.combinations(likely, size)))
    if not failure.config.learner.is_deterministic:  # If other seeds do well, so would almost any change.
        yield Cause("luck", "Other seeds do better with the same settings", "", {}, False)
    others = [cause for cause in causes if not cause.is_likely]
    yield from others
    yield from filter(None, (_joined([first, other]) for first in likely[:2] for other in others))


def _joined(causes: Sequence[Cause]) -> Cause | None:
    """Combine several causes of a failure into one whose remedy mends all. None if their remedies conflict."""
    first, keys = causes[0], {key: value for cause in causes for key, value in cause.keys.items()}
    if len(keys) < sum(len(cause.keys) for cause in causes) or len({cause.name for cause in causes}) < len(causes):
        return None
    title = ", and ".join([first.title, *(_in_sentence(cause.title) for cause in causes[1:])])
    remedy = ", and ".join([first.remedy, *(_in_sentence(cause.remedy) for cause in causes[1:])])
    return first._replace(title=title, remedy=remedy, keys=keys, is_likely=len(causes) == 1)


def _in_sentence(words: str) -> str:
    """A title or a remedy, as a clause of a longer sentence."""
    return words[0].lower() + words[1:]


def _changed(failure: Failure, keys: Keys) -> Config | None:
    """The failing configuration with a remedy, or None if that is not allowed, or the loaded weights would not fit."""
    with suppress(InputError):
        config = failure.config.changed(keys)
        if failure.start is None or config.weight_meaning() == failure.config.weight_meaning():
            return config
    return None


def _spelled_out(failure: Failure, keys: Keys) -> Keys:
    """All the settings that a remedy changes, including those that come with a new learner or new features.

    Written beside the user's own `--set` arguments, they then give the very configuration that was tried.
    """
    old, new = failure.config.flat(), failure.config.changed(keys).flat()
    return {**keys, **{key: value for key, value in new.items() if value != old.get(key, value)}}


def describe(failure: Failure, finding: Finding) -> Diagnosis:
    """Put a failure and its finding into words."""
    (symptom, title, evidence), cause, trial = failure.symptom, finding.cause, finding.trial
    if finding.best_never_arrives:
        shaped = "this shaped reward" if failure.config.env.values()["shaping"] else "these rewards"
        symptom, title = "best-never-arrives", f"With {shaped} and γ, even the best policy never arrives"
    diagnosis = Diagnosis(symptom, title, evidence, failure.figures, is_complete=finding.is_complete)
    if cause:
        title = f"{title}. {cause.title if trial else f'A guess: {_in_sentence(cause.title)}'}"
        evidence = f"{evidence} {cause.reason}".strip()
        diagnosis = replace(diagnosis, title=title, evidence=evidence, cause=cause.name, is_guess=not trial)
    if not (cause and trial):
        tried = f"{finding.tried} changes were tried, and none" if finding.tried > 1 else "One change was tried, and it"
        ending = " helped on every seed." if finding.tried > 1 else " did not help on every seed."
        return replace(diagnosis, trial=tried + ending if finding.tried else "")
    seeds = f"seeds {trial.seeds[0]} to {trial.seeds[-1]}" if trial.seeds[1:] else f"seed {trial.seeds[0]}"
    before, after = (_in_words(failure, figures) for figures in (failure.figures, trial.figures))
    label = f"After “{cause.remedy}”, on {seeds}" if cause.remedy else f"At the end of {seeds}"
    partly = " That helps only in part." if cause.keys and trial.effect < Effect.MENDED else ""
    words = f"This run: {before}. {label}: {after}.{partly}"
    return replace(
        diagnosis, remedy=cause.remedy, keys=cause.keys, seeds=tuple(trial.seeds), after=trial.figures, trial=words
    )


def _in_words(failure: Failure, figures: Figures) -> str:
    """A failing run's scores, such as its success rate and steps, as a phrase for the user."""
    symptom, phrases = failure.symptom.name, []
    if "rms_ve" in figures:
        phrases.append(f"a value error of {figures['rms_ve']:.3g}")
    if "success" in figures:
        phrases.append(f"{percentage(figures['success'])} arrive")
        by_return = Has.JUDGED_BY_RETURN in failure.config.offers
        phrases.append(f"return {number(figures['return'], 3)}" if by_return else f"{figures['steps']:,.0f} steps")
    if symptom == "trapped":
        phrases.append(f"at most {figures['longest']:,.0f} after the tenth episode")
    elif "unfinished" in figures:
        phrases.append(f"an episode unfinished after {figures['unfinished']:,.0f} steps")
    if symptom == "impossible" and "lowest_value" in figures:
        phrases.append(f"values {number(figures['lowest_value'], 3)} to {number(figures['highest_value'], 3)}")
    return ", ".join(phrases) or symptom
