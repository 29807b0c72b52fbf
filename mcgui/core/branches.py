"""Moved. This file goes when its last users have followed."""

from mcgui.jit.branches import *  # noqa: F403
