"""Moved. This file goes when its last users have followed."""

from mcgui.jit.rows import *  # noqa: F403
