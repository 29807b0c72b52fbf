"""The settings that the Fourier and polynomial bases share. A term is one feature's pair of frequencies or powers."""

from typing import Any, ClassVar

import numpy as np

from mcgui.core.errors import InputError
from mcgui.core.parameters import parameter
from mcgui.core.records import Array
from mcgui.features.base import FeatureSettings

HIGHEST_ORDER = 60
Terms = tuple[tuple[int, ...], ...]


def chosen_terms(meaning: str) -> Any:
    """Declare the parameter `terms`, a list of pairs whose `meaning` is frequencies or powers."""
    help = f"Pairs of {meaning} for position and velocity, such as [0, 0], [1, 0]. If given, they replace the order."
    return parameter((), "Terms", help, longest=((HIGHEST_ORDER + 1) ** 2, 2), ge=0, le=HIGHEST_ORDER)


class TermSettings(FeatureSettings):
    """The base class of the settings of the Fourier and polynomial bases, whose features are pairs of numbers."""

    sparse: ClassVar[bool] = False

    order: int
    terms: Terms

    def check(self) -> None:
        seen = set()
        for number, term in enumerate(self.terms, 1):
            if len(term) != 2:
                raise InputError(f"features.terms[{number}] is {list(term)}. A term is a pair, such as [1, 0].")
            if term in seen:
                raise InputError(f"features.terms has {list(term)} twice. Give each term once.")
            seen.add(term)

    @property
    def size(self) -> int:
        return len(self.terms) or (self.order + 1) ** 2

    def term_table(self) -> Array:
        """Each feature's frequencies or powers, a row per axis. By default, all pairs up to the order."""
        return np.transpose(self.terms) if self.terms else np.indices((self.order + 1,) * 2).reshape(2, -1)
