"""Registering the cars with Gymnasium, without importing it for those who never use it."""

from mcgui.students.guest.imports import after_import


class DefaultLimit(int):
    """The registered step limit, whose type tells it from a `max_episode_steps` that the user gave.

    Gymnasium registers one limit for a name, and ours depends on the variant. So `apply_variant` replaces this one.
    """


def _register() -> None:
    from gymnasium.envs.registration import WrapperSpec, register

    register(
        "mcgui/MountainCar-v0",
        "mcgui.students.environment:MountainCar",
        max_episode_steps=DefaultLimit(100_000),  # That of the default variant.
        additional_wrappers=(WrapperSpec("apply_variant", "mcgui.students.environment:apply_variant", {}),),
    )


def register_with_gymnasium() -> None:
    """Register the cars now if Gymnasium is imported, and otherwise when it is.

    `gymnasium.make` imports mcgui to register it, which does nothing if mcgui was imported before Gymnasium.
    """
    after_import("gymnasium", lambda _: _register())
