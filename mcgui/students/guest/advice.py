"""Advice about a user's program that is worded one way for the command line, and another for the window."""

from enum import Enum

_OPTIONS = "under “Python and arguments”"


class Advice(Enum):
    """The two wordings of a piece of advice. Messages are cached and saved as text, with the command line's."""

    CHOOSE_PYTHON = "the Python that has it with --python", f"the Python that has it {_OPTIONS}"
    GIVE_ARGUMENTS = "give them after --.", f"give them {_OPTIONS}."
    SHIFT_SCRIPT_SEEDS = "set program.shift_seeds=true", "tick “Shift its seeds”"
    SHIFT_AGENT_SEEDS = "set learner.shift_seeds=true", "tick “Shift its seeds”"
    PASS_MARK = "an exercise's pass mark or --pass", "an exercise's pass mark"
    FIND_FAIR_MARK = " `mcgui new` finds a fair mark.", ""

    def __str__(self) -> str:
        return self.value[0]
