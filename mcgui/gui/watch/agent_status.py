"""What the agent's panel says, in each state that an agent can be in."""

from typing import Literal, NamedTuple

from mcgui.agents.faults import AgentError
from mcgui.agents.processes import AgentStoppedError, Wait
from mcgui.core.errors import InputError
from mcgui.core.labels import value_label
from mcgui.gui.watch.documents import AgentFinding

Tone = Literal["good", "bad", "doubt", "plain"]
LONG_WAIT = 1.0  # Seconds.
_VERDICT_TONES: dict[str, Tone] = {"matches": "good", "unchecked": "doubt"}


class Status(NamedTuple):
    """A message about a user's agent: a short badge in some tone, a sentence, lines of code, and a remark."""

    badge: str = ""
    tone: Tone = "plain"
    text: str = ""
    code: str = ""  # Lines of the user's own.
    aside: str = ""


def of_fault(fault: InputError, aside: str = "") -> Status:
    """The status of an agent that has raised an error, was stopped, or does not load."""
    if not isinstance(fault, AgentError):
        return Status("Error", "bad", str(fault), aside=aside)
    stopped = isinstance(fault, AgentStoppedError)
    # One frame is told whole by its line. Several show how it was reached.
    code = fault.traceback if fault.traceback.count('  File "') > 1 else _line_of(fault)
    return Status("Stopped" if stopped else "Error", "doubt" if stopped else "bad", fault.summary, code, aside)


def of_wait(wait: Wait) -> Status:
    """The status of an agent whose call has not yet returned."""
    if wait.stalled < LONG_WAIT or not wait.place.line:
        return Status("Working…")
    place = wait.place
    text = AgentError(f"It has not returned for {wait.stalled:.0f} s.", place.file, step=place.step).summary
    return Status("Waiting", "doubt", text, _line_of(place), "If this is an endless loop, press Stop.")


def of_finding(finding: AgentFinding) -> Status:
    """The status of an agent that has been checked against the built-in method."""
    check, aside = finding.check, ""
    if finding.left:
        labels = {key: each.label for key, each in finding.left.timeline.config.parameters().items()}
        changes = (f"{labels.get(key, key).lower()} {value_label(to)}" for key, to in finding.changes.items())
        aside = f"Shown at other settings: {', '.join(changes) or 'no edits in mid-run'}. Your own run is kept."
    return Status(
        check.verdict.capitalize(), _VERDICT_TONES.get(check.verdict, "bad"), check.message, check.traceback, aside
    )


def _line_of(fault: AgentError) -> str:
    """The number and the text of the user's line at which an error arose, if they are known."""
    return f"{fault.line}  {fault.source.strip()}" if fault.line and fault.source else ""
