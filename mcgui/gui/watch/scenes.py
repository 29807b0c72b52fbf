"""What a frame shows on the hill: the training episode or a drive by the greedy policy, with the rival's car."""

import time
import weakref
from dataclasses import replace

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.space import State
from mcgui.gui.panels.playback import CarScene, OtherCar, car_of, playing_time, result_of, shown_steps, steps_since
from mcgui.gui.watch.documents import is_awaited
from mcgui.gui.watch.optima import Optima
from mcgui.gui.watch.pace import Mode
from mcgui.gui.watch.rival_curves import RIVAL_COLOUR, names_of
from mcgui.gui.watch.session import Session
from mcgui.students.errors import NoAnswerError
from mcgui.students.runs import ProgramRunOnPlane
from mcgui.training.evaluation import Drive
from mcgui.training.exercises import against_pass_mark
from mcgui.training.run import Run

PLAYBACK_STEPS = 300
_DELAY_STEPS = 8  # That the car may make before a frame reaches the screen.


class HillScenes:
    """Makes the scenes of a session's hill: its training episode, or a playback of its greedy policy."""

    def __init__(self, session: Session, optima: Optima) -> None:
        self._session, self._optima = session, optima
        self.shows_ghost = False
        self._scored: tuple[object, float] = None, 0.0  # A moment of a run, and its greedy return.

    def optimal_drive(self, start: State) -> Drive | None:
        """How the near-optimal policy drives from a state, or None until that policy has been found."""
        optimum = self._optima.of(self._session.run.current)
        return optimum.drive((start[0], start[1]), self._session.run.seed) if optimum and optimum.steps else None

    def greedy_return(self) -> float:
        """The mean return of the run's greedy policy. It takes many drives, so the latest is remembered."""
        run = self._session.run
        moment = weakref.ref(run), run.config, run.step
        if self._scored[0] != moment:
            self._scored = moment, run.metrics()["greedy_return"]
        return self._scored[1]

    def episode(self) -> CarScene:
        """The training episode so far, with the rival's car if there is one."""
        run, rival = self._session.run, self._session.rival
        caption, start = "Press Run to start learning", run.current.env.usual_start
        if is_awaited(run.config):
            caption = "Waiting for the program"
        if not (run.episode and self._session.ready) or is_awaited(run.config):
            ranged = Has.ACTION_RANGE in run.current.learner.requires
            return CarScene(car_of(run), caption, Drive(np.array([[*start, np.nan]]), False, ranged=ranged))
        drive = run.episode_so_far()
        if run.step:
            steps = max(run.time, rival.run.time) if rival and rival.run.episode == run.episode else run.time
            caption = f"Episode {run.episode:,}, step {steps:,}" + (
                ": the goal" if drive.reached_goal and not rival else ""
            )
        ghost = self._ghost(drive.path[0] if drive.steps == run.time else start)
        scene = CarScene(car_of(run), caption, drive, time=run.time, ghost=ghost)
        return _with_rivals_episode(scene, run, rival.run) if rival else scene

    def playback(self, old: CarScene | None, is_fast: bool) -> CarScene | None:
        """The episode to animate on the hill while training is too fast to watch. `old` is the one being animated."""
        replay, greedy = (old, None) if old and old.is_recorded else (None, old)
        try:
            return self._greedy_playback(greedy, is_fast) if self._session.can_step else None
        except NoAnswerError:
            return self._replayed_episode(replay, is_fast)

    def _replayed_episode(self, old: CarScene | None, is_fast: bool) -> CarScene | None:
        """The latest episode of a program that has no action values to drive by, while it runs too fast to show."""
        run = self._session.run
        if not (is_fast and run.step and isinstance(run, ProgramRunOnPlane)):
            return None
        if old and steps_since(old.began) < playing_time(old.drive, None):
            return old
        drive, number = run.latest_episode(PLAYBACK_STEPS), max(run.row_count, 1)
        part = "part of " if drive.steps == PLAYBACK_STEPS or not run.row_count else ""
        caption = f"Too fast to show: replaying {part}episode {number:,}"
        return CarScene(car_of(run), caption, drive, True, time.perf_counter(), judged=True, is_recorded=True)

    def _greedy_playback(self, old: CarScene | None, is_fast: bool) -> CarScene | None:
        session = self._session
        run = session.run
        runs = [run, session.rival.run] if session.rival else [run]
        old_drives = [old.drive, old.rival.drive if old.rival else None] if old else [None, None]
        if session.mode is Mode.RUNNING and run.step and (is_fast or not run.episode):
            caption, judged = f"Driving by the policy of {run.step_name} {run.step:,}", True
            if run.episode:
                caption = f"Too fast to show: driving by the policy of episode {run.episode:,}"
            began = old.began if old else 0.0
            if not (old and began and steps_since(began) < playing_time(old.drive, old.rival)):
                began, old_drives = time.perf_counter(), [None, None]
            elif Has.SCRIPT in run.offers:  # Each new stretch would hold the script up, so its drive is played out.
                return old
            drives = [continued_drive(each, so_far, began) for each, so_far in zip(runs, old_drives, strict=False)]
        else:
            began, (caption, judged) = 0.0, self._still_caption(run)
            if not caption or (session.mode is Mode.PAUSED and not session.is_caught_up):
                if not run.is_recorded:
                    run.drive(limit=0)  # Compiled now, it holds up no plot later.
                return None
            drives = [each.drive(limit=shown_steps(each, PLAYBACK_STEPS)) for each in runs]
            if old and old.caption == caption and all(map(_is_same, drives, old_drives)):
                drives[0] = old.drive  # The hill does not play the same drive twice.
        scene = CarScene(
            car_of(run), caption, drives[0], True, began, ghost=self._ghost(drives[0].path[0]), judged=judged
        )
        if len(runs) == 1:
            return scene
        own, other = names_of(*(each.current for each in runs))
        return replace(scene, name=own, rival=OtherCar(other, RIVAL_COLOUR, drives[1]))

    def _still_caption(self, run: Run) -> tuple[str, bool]:
        """The caption for animating a fixed policy on the hill ("" if there is none), and whether it states a score."""
        is_trained = run.outcome == "finished"
        if run.step == 0:
            caption = "The loaded policy" if run.start else ""
        elif not run.episode:
            caption = f"The policy of {run.step_name} {run.step:,}"
        else:
            caption = "Trained: replaying the greedy policy" if is_trained and not self._session.explaining else ""
        if caption and is_trained and self._session.rival:  # A score of one would seem to be that of both.
            return "Trained: replaying both greedy policies", True
        # Only marking can say whether a program passes an exercise, and the exercise's card shows that.
        mark = None if self._session.agent_run and run.current.exercise else run.current.pass_mark
        if mark is None or not (caption and (is_trained or run.step == 0)):
            return caption, False
        verdict = against_pass_mark(self.greedy_return(), mark).replace("-", "−")
        return f"{'Trained' if run.step else 'Loaded'}: {verdict}", True

    def _ghost(self, start: State) -> Drive | None:
        """The optimal policy's episode from a state, shown as a see-through car if the user has asked for it."""
        return self.optimal_drive(start) if self.shows_ghost else None


def _with_rivals_episode(scene: CarScene, run: Run, rival: Run) -> CarScene:
    """The scene of a training episode with the rival's car in it, and each car tagged with its name and result."""
    (own, other), drive = names_of(run.current, rival.current), rival.episode_so_far()
    if run.row_count == run.episode:
        own += f": {run.time:,} steps" if scene.drive.reached_goal else f": {result_of(scene.drive)}"
    if rival.outcome == "diverged":
        other += f": diverged in episode {rival.episode:,}"
    elif rival.outcome and rival.episode < run.episode:
        other += f": ended after episode {rival.episode:,}"
    elif rival.episode != run.episode:
        other += f": catching up, at episode {rival.episode:,}"
    elif not rival.under_way:
        other += f": {rival.time:,} steps" if drive.reached_goal else f": {result_of(drive)}"
    return replace(scene, name=own, rival=OtherCar(other, RIVAL_COLOUR, drive))


def continued_drive(run: Run, old: Drive | None, began: float) -> Drive:
    """The episode to animate while training goes on: `old` as far as it was shown, continued by the latest policy."""
    limit, shown = shown_steps(run, PLAYBACK_STEPS), int(steps_since(began)) + _DELAY_STEPS
    if old is None:
        return run.drive(limit=limit)._replace(judged_by_return=False)  # Several policies have no one return.
    if shown >= old.steps:
        return old
    position, velocity = old.path[shown, :2].tolist()
    # With one seed, every stretch would meet the same few draws of noise.
    rest = run.drive((position, velocity), max(min(limit, run.drive_limit) - shown, 0), seed=shown)
    whole = Drive(np.concatenate([old.path[:shown], rest.path]), rest.reached_goal, ranged=rest.ranged)
    return run.with_details(whole)._replace(judged_by_return=False)


def _is_same(drive: Drive, other: Drive | None) -> bool:
    return other is not None and np.array_equal(drive.path, other.path, equal_nan=True)
