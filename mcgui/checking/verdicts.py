"""From an agent's class to its verdict, in this process."""

from collections.abc import Collection
from functools import partial

import numpy as np

from mcgui.checking.choices import ORDERS, BadChoice, bad_exploration, bad_ties, strays
from mcgui.checking.comparing import Evidence, evidence_of
from mcgui.checking.driving import Recording, record
from mcgui.checking.methods import other_methods, why_not_shadowed
from mcgui.checking.mistakes import (
    DROPS_TRACES,
    LARGEST_OWN_STEP_SIZE,
    mistakes,
    other_step_size,
    own_schedules,
    own_step_size,
    styles,
)
from mcgui.checking.own_settings import ONE_STEP, adopted, loose_fractions, own_note, own_number, own_step_sizes
from mcgui.checking.redraws import may_be_missed
from mcgui.checking.results import Check, Difference, Mistake
from mcgui.checking.search import Guess, Search
from mcgui.checking.shadows import Quirks
from mcgui.checking.training import try_out
from mcgui.checking.trials import SCHEDULED, plan_trials, schedule_of
from mcgui.core.capabilities import Has
from mcgui.learners.parts.derivation import number
from mcgui.students.agent_classes import AgentCode
from mcgui.students.describing import describe_agent, with_description
from mcgui.students.guest.server import activity
from mcgui.training.config import Config

OWN_FEATURES = "It has features of its own, so its values cannot be compared with the built-in method's."
TOO_MANY_DRAWS = (
    "It agrees until the step limit. It may draw an A′ for each update that waits there, and they are too many to find."
)


def judge(source: Config, code: AgentCode, file: str) -> Check:
    """A fault in the agent's code is raised as a ProgramError."""
    own = with_description(source, describe_agent(code, source))
    about, activity.quiet = own.own_agent, False
    reason = why_not_shadowed(source)
    if reason or "values" not in about.has:
        try_out(code, own)
        return Check(
            file, "unchecked", reason or "It has no method values(self, state), so its updates cannot be seen."
        )
    asked, (source, keywords) = source.learner.values(), adopted(source, own)
    recordings = [record(code, own, trial) for trial in plan_trials(source, keywords)]
    if any(each.first_values is None for each in recordings):
        return Check(file, "unchecked", "Its first values are drawn as it goes, so no shadow can start from them.")
    made = [evidence_of(each) for each in recordings if each.trial.shadowed]
    if len(evidence := [each for each in made if each]) < len(made):
        return Check(file, "unchecked", OWN_FEATURES)
    changes = [*styles(source, keywords, recordings[0].numbers[0]), *mistakes(source, keywords, other_methods(source))]
    changes += own_schedules(source, recordings)
    if "step_size" not in keywords:  # Its own may happen to be the source's, undivided.
        changes += [own_step_size(source, each) for each in own_step_sizes(own) if each <= LARGEST_OWN_STEP_SIZE]
    if "trace_decay" in source.learner.parameters():
        changes.append(DROPS_TRACES)
    search = Search(evidence, changes, partial(other_step_size, source, keywords))
    guess = search.agreeing()
    if guess is None:
        return _unexplained(source, search, file)
    found = tuple(each.mistake for each in guess if each.mistake)
    difference = _first_difference(search, tuple(each for each in guess if not each.mistake))
    if not found and not any(each.learned[-1] > 1e-9 for each in evidence):
        return _idle(evidence[0], file)
    if Has.POLICY in source.offers and "no-learning" not in (each.name for each in found):
        for recording, bad in _bad_choices(source, recordings, keywords):
            found += (bad.mistake,)
            difference = difference or _difference_of_choice(recording, bad)
    if found:
        return Check(file, "differs", " ".join(each.sentence for each in found) + _where(difference), found, difference)
    held = dict(source.learner.values())
    if "epsilon" in held and "epsilon" not in keywords and not schedule_of(source, "epsilon"):
        held |= {"epsilon": own_number("epsilon", recordings[0].numbers[0]) or held["epsilon"]}
    notes = [own_note(source, name, value) for name, value in held.items() if value != asked[name]]
    notes += [each.note for each in guess if each.note]
    steps = sum(each.steps for each in evidence)
    return Check(file, "matches", " ".join([f"It agrees with {source.learner.title} in all {steps:,} steps.", *notes]))


def _first_difference(search: Search, guess: Guess) -> Difference | None:
    if not (parting := search.parting(guess)):
        return None
    return search.evidence[parting.trial].difference(*search.applied(guess, parting.trial), parting.gap.step)


def _unexplained(source: Config, search: Search, file: str) -> Check:
    first, parting = search.evidence[0], search.parting(search.fairest)
    difference = _first_difference(search, search.fairest)
    assert parting
    assert difference
    if Has.CHAIN in source.offers:
        # Who starts from the chain's own uneven values has copied its features.
        own = not first.recording.uses_task_features and not (first.starts_as_usual and np.ptp(first.first_values))
    else:
        own = not (first.recording.uses_task_features and first.features.could_give(first.recording))
    if own:
        return Check(file, "unchecked", OWN_FEATURES)
    recording = search.evidence[parting.trial].recording
    learner = recording.trial.config.learner
    moment, values = recording.moments[parting.gap.step], learner.values()
    waiting = min(values.get("n", 1), moment.time + 1)
    if moment.ends_episode and not moment.terminated and may_be_missed(waiting, values.get("epsilon", 0)):
        return Check(file, "unchecked", TOO_MANY_DRAWS)
    unlevelled = (key for name in SCHEDULED for key in schedule_of(source, name) if key.endswith("_final"))
    if moment.episode and any(
        f"learner.{key}" not in recording.trial.keys and getattr(learner, key) != getattr(source.learner, key)
        for key in unlevelled
        if key.startswith("step_size") or _target_uses_epsilon(search, parting.trial)
    ):
        reason = "It agrees for one episode. Then it seems to follow a schedule of its own, which cannot be shadowed."
        return Check(file, "unchecked", reason)
    name, _, _, expected, own_value = difference.values.rows[0]
    numbers = f"{name} should be {number(float(expected), 6)}, and is {number(float(own_value), 6)}."
    return Check(file, "differs", f"It is not {source.learner.title}: {numbers}{_where(difference)}", (), difference)


def _target_uses_epsilon(search: Search, trial: int) -> bool:
    learner, quirks = search.applied(search.fairest, trial)
    other = learner.model_copy(update={"epsilon": 0.77, "epsilon_final": 0.77})
    return search.evidence[trial].first_gap(learner, quirks) != search.evidence[trial].first_gap(other, quirks)


def _idle(evidence: Evidence, file: str) -> Check:
    """Neither side moved, so the agreement shows nothing."""
    if evidence.starts_as_usual or np.abs(evidence.first_values).max() > 1e-9:
        return Check(file, "unchecked", "No value moves with these settings, so there is nothing to compare.")
    sentence = "Its weights start at zero, where there is nothing to learn. Start from the problem's initial weights."
    return Check(file, "differs", sentence, (Mistake("wrong-initial-weights", sentence),))


def _bad_choices(
    source: Config, recordings: list[Recording], keywords: Collection[str]
) -> list[tuple[Recording, BadChoice]]:
    # An agent keeps to one order of choosing and updating, though its one-step case may be code of its own.
    alike: dict[tuple[bool, ...], list[Recording]] = {}
    for each in recordings:
        values = each.trial.config.learner.values()
        alike.setdefault(tuple(values.get(name) == value for name, value in ONE_STEP.items()), []).append(each)
    explorations = (found for group in alike.values() for found in _bad_explorations(source, group, keywords))
    ties = ((each, bad_ties(each)) for each in recordings if each.trial.all_ties)
    firsts = (next(((each, bad) for each, bad in found if bad), None) for found in (explorations, ties))
    return [each for each in firsts if each]


def _bad_explorations(
    source: Config, recordings: list[Recording], keywords: Collection[str]
) -> list[tuple[Recording, BadChoice | None]]:
    """In the likeliest order of choosing and updating. Empty if its choices are right in any."""
    counts, found = [sum(strays(each, order) for each in recordings) for order in ORDERS], []
    for order in sorted(ORDERS, key=counts.__getitem__):
        explores = counts[order] > 0  # Or any small number would pass for its ε.
        found.append([(each, _bad_exploration(source, each, order, keywords, explores)) for each in recordings])
        if not any(bad for _, bad in found[-1]):
            return []
    return found[0]


def _bad_exploration(
    source: Config, recording: Recording, order: int, keywords: Collection[str], explores: bool
) -> BadChoice | None:
    """Against the ε that it was given, or else the one that it has."""
    given = [recording.trial.config.learner.values()["epsilon"]]
    if schedule_of(source, "epsilon") and "epsilon_final" not in keywords:
        given += [0.0, source.learner.values()["epsilon_final"]]
    own = [each for numbers in recording.numbers if (each := own_number("epsilon", numbers)) is not None]
    bad = bad_exploration(recording, order, 0.0 if recording.trial.many_episodes else min(given), max(given))
    if bad and own and 0 <= min(own) <= max(own) <= 1 and ("epsilon" not in keywords or own[0] != own[-1]):
        return bad_exploration(recording, order, min(own), max(own))
    if bad and not own and "epsilon" not in keywords and explores:
        # A large one is more likely its γ or λ, and would excuse exploring when it should not.
        loose = [each for each in loose_fractions(source, recording.numbers[0]) if each <= 0.5]
        return bad if all(bad_exploration(recording, order, each, each) for each in loose) else None
    return bad


def _difference_of_choice(recording: Recording, bad: BadChoice) -> Difference | None:
    if bad.step is None or not (evidence := evidence_of(recording)):
        return None
    return evidence.difference(recording.trial.config.learner, Quirks(), min(bad.step, evidence.steps - 1), True)


def _where(difference: Difference | None) -> str:
    if not difference:
        return ""
    keys = {key: value for key, value in difference.keys.items() if key.startswith("learner.")}
    settings = ", ".join(f"{key.partition('.')[2]} = {value}" for key, value in keys.items())
    return f" It first shows at step {difference.step:,}" + (f" of a run with {settings}." if settings else ".")
