"""InputError, the exception whose message is shown to users, and helpers that word such messages."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause and what is allowed, and is shown without a traceback."""


class TableError(InputError):
    """Bad input in a parameter that is a table, with its name and the leading indices of the cells to blame.

    An index of None stands for any.
    """

    def __init__(self, message: str, table: str = "", place: Iterable[int | None] = ()) -> None:
        super().__init__(message)
        self.table, self.place = table, tuple(place)


def unknown(what: str, name: object, allowed: Iterable[str], if_none: str = "There is none here.") -> InputError:
    """The error for a name that is not among the allowed ones, with the nearest as a suggestion.

    `if_none` takes the place of the list where nothing is allowed.
    """
    names = list(allowed)
    if not names:
        return InputError(f"Unknown {what} {name!r}. {if_none}")
    nearest = get_close_matches(str(name), names, n=1, cutoff=0.5)
    suggestion = f" Did you mean {nearest[0]}?" if nearest else ""
    return InputError(f"Unknown {what} {name!r}.{suggestion} Allowed: {', '.join(names)}.")


def first_line(error: Exception) -> str:
    """The first line of an error's message, for a notice that has no room for a traceback or quoted code."""
    return str(error).partition("\n")[0]
