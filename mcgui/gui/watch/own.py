"""What a session does for a user's own agent. Like the session, this runs on the worker's thread."""

from typing import NamedTuple

from mcgui.agents.child import Printed
from mcgui.agents.describing import built_in
from mcgui.agents.faults import AgentError
from mcgui.checking.results import Check, Difference
from mcgui.gui.watch.documents import Finding, RunDocument
from mcgui.gui.watch.pace import Mode
from mcgui.gui.watch.session import Report, Session
from mcgui.training.config import Config
from mcgui.training.presets import Preset
from mcgui.training.timeline import Timeline


class Told(NamedTuple):
    """What the window shows of an agent, besides its run."""

    fault: AgentError | None = None
    printed: tuple[Printed, ...] = ()
    finding: Finding | None = None

    def check_at(self, step: int) -> Check | None:
        """If this is the first step that differs."""
        return self.finding.check if self.finding and self.finding.step == step else None


def told_by(session: Session) -> Told:
    if not (run := session.agent_run):
        return Told()
    last = max(run.step, (run.fault and run.fault.step) or 0)
    return Told(run.fault, tuple(each for each in run.printed if each.step <= last), session.document.finding)


def own_settings(session: Session) -> Config:
    """The user's, even while a check shows others."""
    timeline = _own_document(session).timeline
    return timeline.run.current if timeline.head else timeline.config


def leave_check(session: Session) -> None:
    if (document := _own_document(session)) is not session.document:
        session.open(document)


def take_agent(session: Session, source: Config, config: Config, *, again: bool) -> bool:
    """Run it, unless it is the one that is here. An agent that is run `again` has been watched, and goes flat out.

    False if the settings are no longer those of the `source` that it was loaded on.
    """
    if own_settings(session) != source:
        return False
    if config == source:
        return True
    leave_check(session)
    old = session.document
    session.start_anew(config, old.preset, related=True)
    if old.branches and not old.timeline.head_rows:  # It failed before it had a curve to leave.
        session.document.branches = old.branches[-1:]
    session.document.flat_out = again
    session.resume()
    return True


def take_preset(session: Session, config: Config, preset: Preset) -> Report:
    leave_check(session)
    return session.start_anew(config, preset)


def take_built_in(session: Session) -> Report:
    if not session.agent_run:
        return Report()
    leave_check(session)
    return session.start_anew(built_in(own_settings(session)), session.document.preset, related=True)


def show_check(session: Session, checked: Config, check: Check) -> bool:
    """Go to the first step that differs. False if the agent or its settings have changed meanwhile."""
    if own_settings(session) != checked:
        return False
    leave_check(session)
    document = session.document
    document.finding = Finding(check)
    if difference := check.difference:
        config = checked.with_edits(()).changed(_keys_that_matter(checked, difference))
        if config == document.timeline.config:
            document.finding = Finding(check, difference.step)
        else:
            changes = {key: value for key, value in config.flat().items() if value != checked.flat()[key]}
            finding = Finding(check, difference.step, changes, document)
            session.open(RunDocument(Timeline(config), document.preset, finding=finding, panels=document.panels))
        _go_to(session, difference.step)
    return True


def _own_document(session: Session) -> RunDocument:
    finding = session.document.finding
    return (finding and finding.left) or session.document


def _keys_that_matter(config: Config, difference: Difference) -> dict[str, object]:
    """A step limit that is never reached is no reason to leave the user's own run."""
    keys = dict(difference.keys)
    if "env.max_steps" in keys and difference.step < min(keys["env.max_steps"], config.env.step_limit):
        del keys["env.max_steps"]
    return keys


def _go_to(session: Session, step: int) -> None:
    session.mode = Mode.PAUSED
    session.prepare()
    session.seek(step)
    timeline = session.timeline
    while timeline.run.step == timeline.head < step and timeline.run.outcome in (None, "finished"):
        if timeline.run.outcome and not timeline.extend():
            return
        timeline.advance(step - 1 - timeline.head)
        timeline.watch_step()
