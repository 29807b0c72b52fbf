"""Finding the styles and mistakes with which a shadow agrees with the agent throughout."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from mcgui.checking.comparing import Evidence, Gap
from mcgui.checking.mistakes import DROPS_TRACES, Change
from mcgui.checking.shadows import Quirks

Guess = tuple[Change, ...]
MOST_MISTAKES, MOST_CHANGES = 2, 5
_PATIENCE = 3000  # Shadow steps for combinations that have not yet come any further. A count, so verdicts repeat.
_BEAM = 3


class Parting(NamedTuple):
    """Where a guess first fails."""

    trial: int
    gap: Gap

    @property
    def reach(self) -> tuple[int, int]:
        return self.trial, self.gap.step


class Search:
    def __init__(
        self, evidence: list[Evidence], changes: list[Change], fitted: Callable[[float], Change | None]
    ) -> None:
        self.evidence, self.changes, self.fitted = evidence, changes, fitted
        self.fairest: Guess = ()  # The styles that come furthest with no mistake.

    def applied(self, guess: Guess, trial: int) -> tuple[Any, Quirks]:
        learner, quirks = self.evidence[trial].recording.trial.config.learner, dict[str, Any]()
        for change in sorted(guess, key=lambda each: (each.slot == "method", each.mistake is not None)):
            learner = change.rewrite(learner)
            quirks.update(change.quirks)
        return learner, Quirks(**quirks)

    def parting(self, guess: Guess) -> Parting | None:
        for trial, evidence in enumerate(self.evidence):
            if gap := evidence.first_gap(*self.applied(guess, trial)):
                return Parting(trial, gap)
        return None

    def agreeing(self) -> Guess | None:
        """Changes are added one at a time, to the guesses that came furthest. Fewer mistakes are tried first."""
        if not (first := self.parting(())):
            return ()
        promising: dict[Guess, Parting] = {(): first}
        level: dict[Guess, Parting] = {}  # They alter the first failing step, and may mend it with a second change.
        spent = 0
        for _ in range(MOST_CHANGES):
            parents, promising = promising, {}
            doubtful, level = level, {}
            for guess, old in sorted(self._extended(parents | doubtful), key=lambda each: _rank(each[0])):
                is_doubtful, work = guess[:-1] in doubtful and _rank(guess) > 0, self._work()
                if is_doubtful and spent > _PATIENCE:
                    continue
                gap = self.evidence[old.trial].first_gap(*self.applied(guess, old.trial))
                spent += self._work() - work if is_doubtful else 0
                if gap and gap.step <= old.gap.step:
                    if gap.step == old.gap.step and gap.size != old.gap.size and not is_doubtful:
                        level[guess] = Parting(old.trial, gap)
                elif not (new := self.parting(guess)):
                    return guess
                elif new.reach > old.reach:
                    promising[guess] = new
            ranked = sorted(promising, key=lambda each: promising[each].reach, reverse=True)
            fair = [each for each in ranked if not _rank(each)][:1]
            self.fairest = fair[0] if fair else self.fairest
            promising = {each: promising[each] for each in ranked[:_BEAM] + fair}
        return None

    def _extended(self, parents: dict[Guess, Parting]) -> Iterator[tuple[Guess, Parting]]:
        tried = set()
        for guess, parting in parents.items():
            fitted = self.fitted(parting.gap.ratio) if parting.gap.ratio and parting.trial == 0 else None
            for change in [*self.changes, fitted] if fitted else self.changes:
                longer = (*guess, change)
                fits = all(each.slot != change.slot for each in guess) and _rank(longer) < 2 * MOST_MISTAKES + 2
                if fits and frozenset(longer) not in tried:
                    tried.add(frozenset(longer))
                    yield longer, parting

    def _work(self) -> int:
        return sum(each.work for each in self.evidence)


def _rank(guess: Guess) -> float:
    """A mistake that fits exactly goes before a style that fits roughly."""
    return 2 * sum(each.mistake is not None for each in guess) + (2.5 if DROPS_TRACES in guess else 0)
