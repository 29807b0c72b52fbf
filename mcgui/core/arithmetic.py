"""Moved. This file goes when its last users have followed."""

from mcgui.jit.arithmetic import *  # noqa: F403
