"""Moved. This file goes when its last users have followed."""

from mcgui.jit.decorators import *  # noqa: F403
