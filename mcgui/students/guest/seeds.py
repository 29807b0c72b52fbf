"""Seeding every random generator that a program is likely to use, and noticing the seeds that it sets itself."""

from __future__ import annotations

import functools
import random
import sys
from collections.abc import Callable
from numbers import Integral
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from . import files
from .imports import after_import, patch

_SHIFT = 1_000_003  # Far enough that a program which seeds each episode by its number never meets another run's.
_PASSING_ON = ("reset", "seed", "env_reset_passive_checker")  # Functions of gym that hand a seed on to the car.
_seed_random, _system_entropy = random.Random.seed, np.random.bit_generator.randbits  # type: ignore[attr-defined]


class RandomState(NamedTuple):
    """The state of the global generators, and of the stream from which unseeded new generators take their seeds."""

    python: tuple[Any, ...]
    numpy: Any
    entropy: Callable[[int], int]  # numpy asks this for so many random bits.
    torch: Any

    @staticmethod
    def now() -> RandomState:
        torch = sys.modules.get("torch")
        return RandomState(random.getstate(), np.random.get_state(), _entropy(), torch and torch.get_rng_state())

    @staticmethod
    def seeded(seed: int) -> RandomState:
        """The state in which a run on this seed begins."""
        torch = sys.modules.get("torch")
        return RandomState(
            random.Random(seed).getstate(),
            np.random.RandomState(divmod(seed, 2**32)[::-1] if seed >= 2**32 else seed).get_state(),
            random.Random(f"entropy {seed}").getrandbits,
            torch and torch.Generator().manual_seed(seed).get_state(),
        )

    def install(self) -> None:
        """Make this the state of the global generators."""
        random.setstate(self.python)
        np.random.set_state(self.numpy)
        patch(np.random.bit_generator, randbits=self.entropy)
        patch(random.Random, seed=_seed_random if self.entropy == _system_entropy else _seed_from_entropy)
        patch(random, seed=random.random.__self__.seed)  # type: ignore[attr-defined]
        if self.torch is not None:
            sys.modules["torch"].set_rng_state(self.torch)


class OwnSeeds:
    """Records the seeds that a user's program sets itself. With `shift`, the run's seed is added to each."""

    def __init__(self) -> None:
        self.lines: dict[tuple[str, int], int] = {}  # The first seed that each file's line gave.
        self.shift = 0

    def used(self, seed: object, depth: int) -> object:
        """Record a seed that the user's code sets, `depth` frames up, and return it with any `shift` applied."""
        caller = sys._getframe(depth + 1)
        while caller.f_back and caller.f_code.co_name in _PASSING_ON and not files.is_users(caller.f_code.co_filename):
            caller = caller.f_back
        if not (isinstance(seed, Integral) and files.is_users(caller.f_code.co_filename)):
            return seed
        self.lines.setdefault((files.original(caller.f_code.co_filename), caller.f_lineno), int(seed))
        return (int(seed) + _SHIFT * self.shift) % 2**32 if self.shift else seed

    def watched(self, function: Callable[..., Any], position: int = 0) -> Callable[..., Any]:
        """Wrap a seeding function so that its seed, at `position` or the keyword `seed`, goes through `used`."""

        @functools.wraps(function)
        def seeding(*arguments: object, **keywords: object) -> object:
            given = list(arguments)
            if "seed" in keywords:
                keywords["seed"] = self.used(keywords["seed"], 1)
            elif len(given) > position:
                given[position] = self.used(given[position], 1)
            return function(*given, **keywords)

        return seeding

    def watched_class(self, usual: type) -> type:
        """Wrap a generator class so that its seed goes through `used`. Instances and `isinstance` stay as usual."""

        class Watching(type):
            def __call__(cls, *given: object, **keywords: object) -> object:
                if cls is not stand_in:
                    return super().__call__(*given, **keywords)
                if given:
                    given = self.used(given[0], 1), *given[1:]
                elif "seed" in keywords:
                    keywords["seed"] = self.used(keywords["seed"], 1)
                return usual(*given, **keywords)

            def __instancecheck__(cls, instance: object) -> bool:
                return isinstance(instance, usual) if cls is stand_in else super().__instancecheck__(instance)

        stand_in = Watching(usual.__name__, (usual,), {"__module__": "numpy.random"})
        return stand_in


own_seeds = OwnSeeds()


def _entropy() -> Callable[[int], int]:
    """The function that numpy asks for random bits when a generator is made without a seed."""
    return np.random.bit_generator.randbits  # type: ignore[attr-defined]


def _seed_from_entropy(generator: random.Random, a: Any = None, version: int = 2) -> None:
    """Takes the place of `random.Random.seed`, which would ask the system for a missing seed."""
    caller = sys._getframe(1)
    if a is None and not (caller.f_back and caller.f_back.f_globals.get("__name__") == "tempfile"):
        a = _entropy()(128)
    _seed_random(generator, own_seeds.used(a, 2 if caller.f_code is random.Random.__init__.__code__ else 1), version)  # type: ignore[arg-type]


def seed_process(seed: int, shift_own: int) -> None:
    """Seed Python's, numpy's and later-imported libraries' generators, in a process that only the program uses.

    `shift_own` is as in OwnSeeds.
    """
    RandomState.seeded(seed).install()
    own_seeds.shift = shift_own
    patch(np.random, seed=own_seeds.watched(np.random.seed), default_rng=own_seeds.watched(np.random.default_rng))
    for name in ("RandomState", "PCG64", "MT19937", "SeedSequence"):
        setattr(np.random, name, own_seeds.watched_class(getattr(np.random, name)))

    def seed_torch(torch: ModuleType) -> None:
        torch.manual_seed(seed)
        patch(torch, manual_seed=own_seeds.watched(torch.manual_seed))

    def seed_old_gym(seeding: ModuleType) -> None:
        if create := getattr(seeding, "create_seed", None):  # It asks the system, and not numpy.
            patch(seeding, create_seed=lambda a=None, **_: create(_entropy()(63) if a is None else a))

    after_import("torch", seed_torch)
    after_import("tensorflow", lambda tensorflow: tensorflow.compat.v1.set_random_seed(seed))
    after_import("gym.utils.seeding", seed_old_gym)
