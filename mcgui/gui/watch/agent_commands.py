"""The worker's commands for a user's own agent: taking it into the run, and showing the result of a check."""

from pathlib import Path
from typing import NamedTuple

from mcgui.checking.results import Check
from mcgui.core.capabilities import Has
from mcgui.gui.watch.documents import AgentFinding, RunDocument, single_run
from mcgui.gui.watch.exercises import baseline, made_for
from mcgui.gui.watch.pace import Mode
from mcgui.gui.watch.session import ChangeNotice, Session
from mcgui.runs.timeline import Timeline
from mcgui.students.describing import as_checked, built_in, preset_of
from mcgui.students.errors import ProgramError
from mcgui.students.guests import Printed
from mcgui.students.programs import needs_program
from mcgui.students.script_runs import ScriptRun
from mcgui.training.config import Config
from mcgui.training.presets import Preset


class AgentReport(NamedTuple):
    """What the window shows of a user's agent besides its run: its error, its printed lines and its check."""

    fault: ProgramError | None = None
    printed: tuple[Printed, ...] = ()
    finding: AgentFinding | None = None
    has_printed: bool = False  # At any step. Only the latest lines are kept, so a rewound run may have none to show.
    sets_seeds: bool = False  # Whether its own code has set a seed.
    has_ended: bool = False  # Whether a script has come to its own end.

    def check_at(self, step: int) -> Check | None:
        """The result of checking the agent, if this is the step at which it first differs from the built-in method."""
        return self.finding.check if self.finding and self.finding.step == step else None


def agent_report(session: Session) -> AgentReport:
    """The error, the printed lines up to this step and the check of a session's agent, if it has one."""
    if not (run := session.agent_run):
        return AgentReport()
    lines, last = run.printed, max(run.step, (run.fault and run.fault.step) or 0)
    printed = tuple(each for each in lines if each.step <= last)
    sets_seeds = run.answers and bool(run.recording.own_seeds)
    return AgentReport(run.fault, printed, session.document.finding, bool(lines), sets_seeds, session.has_ended)


def take_expression(session: Session, expression: str) -> None:
    """Make the watched run read its script's values with this Python expression. Pinned states are removed."""
    session.revive_agent()
    if isinstance(run := session.run, ScriptRun):
        run.use_expression(expression)
        session.unpin_all()
        session.timeline.watched, document = None, session.document
        document.preset = document.preset if document.preset.exercise else preset_of(run.config)
        document.panels = tuple(
            each.model_copy(update={"view": ""}) if each.view in ("actions", "visits") else each
            for each in document.panels
        )


def own_settings(session: Session) -> Config:
    """The user's chosen configuration, even while an agent check is showing a run with other settings."""
    timeline = _own_document(session).timeline
    return timeline.run.current if timeline.head else timeline.config


def own_work(session: Session) -> tuple[Config, Preset]:
    """The user's chosen configuration, and the preset or exercise that it began from."""
    return own_settings(session), session.document.preset


def leave_check(session: Session) -> None:
    """Return to the user's own run, if an agent check replaced it with one that has other settings."""
    if (document := _own_document(session)) is not session.document:
        session.open(document)


def take_agent(session: Session, source: Config, config: Config, *, again: bool) -> bool:
    """Start a run of a freshly loaded agent, unless the run has that agent already.

    It goes flat out if it is run `again`. Returns False if the settings are no longer the `source` it was loaded on.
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


def take_preset(session: Session, config: Config, preset: Preset) -> ChangeNotice:
    """Start a new run of a preset, after closing any run that an agent check opened."""
    leave_check(session)
    return session.start_anew(single_run(config), preset)


def prepare_for(session: Session, program: Path, remembered: tuple[str, str] | None) -> Preset | None:
    """Start a run of the exercise or method that a user's program was written for, unless the present run suits it.

    Returns the exercise that had to leave, if any.
    """
    shown, preset = own_work(session)
    found = made_for(program, remembered)
    if preset.exercise and not (found and found[1].exercise):
        found = preset.config, preset
    if not found:
        return None
    config, wanted = found
    is_its_run = shown.program_name == program.name and not session.document.is_placeholder
    if is_its_run and needs_program(shown) and wanted.exercise.title == preset.exercise.title:
        return None  # Its stored results are on show, even if the exercise has been revised since.
    is_same = wanted.exercise == preset.exercise and (not wanted.exercise or wanted.config == preset.config)
    suits = is_its_run if Has.SCRIPT in shown.offers else built_in(shown).learner.kind == config.learner.kind
    if not (is_same and suits):
        take_preset(session, config, wanted)
    return preset if preset.exercise and not is_same else None


def take_baseline(session: Session) -> ChangeNotice:
    """Restart the watched run with the same program or method, at the settings of its preset or exercise."""
    config, preset = own_work(session)
    return take_preset(session, baseline(config, preset), preset)


def take_built_in(session: Session) -> ChangeNotice:
    """Replace a user's agent in the watched run with the built-in method that it implements."""
    if not session.agent_run:
        return ChangeNotice()
    leave_check(session)
    return session.start_anew(built_in(own_settings(session)), session.document.preset, related=True)


def show_check(session: Session, checked: Config, check: Check) -> bool:
    """Seek to the first step at which an agent differs from the built-in method. False if the check is out of date."""
    if own_settings(session) != checked:
        return False
    leave_check(session)
    document = session.document
    finding = document.finding = AgentFinding(check)
    if (difference := check.difference) and (about := checked.description):
        preset = document.preset
        config = as_checked(baseline(checked, preset) if preset.exercise else checked, about, difference.keys)
        if config == document.timeline.config:
            document.finding = finding._replace(step=difference.step)
        else:
            own, shown = checked.flat(), config.flat()
            keys = [key for key in checked.parameters() if not key.startswith("run.") or key in difference.keys]
            changes = {key: shown[key] for key in keys if shown.get(key, own[key]) != own[key]}
            finding = finding._replace(step=difference.step, changes=changes, left=document)
            session.open(RunDocument(Timeline(config), document.preset, finding=finding, panels=document.panels))
        _go_to(session, difference.step)
    return True


def _own_document(session: Session) -> RunDocument:
    """The user's own run: the open document, or the one that an agent check replaced."""
    finding = session.document.finding
    return (finding and finding.left) or session.document


def _go_to(session: Session, step: int) -> None:
    """Seek to a step, training up to it if the run has not come so far."""
    session.mode = Mode.PAUSED
    session.prepare()
    session.seek(step)
    timeline = session.timeline
    while timeline.run.step == timeline.head < step and timeline.run.outcome in (None, "finished"):
        if timeline.run.outcome and not timeline.extend():
            return
        timeline.advance(step - 1 - timeline.head)
        timeline.watch_step()
