"""Moved. This file goes when its last users have followed."""

from mcgui.jit.cache import *  # noqa: F403
