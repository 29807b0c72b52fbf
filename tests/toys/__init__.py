"""A problem and an agent that live only here. Importing this lets mcgui find them as it finds its own files.

That lasts for the whole process, so test_toys.py loads it into another one, as a pytest plugin.
"""

from pathlib import Path

import mcgui.envs
import mcgui.learners

mcgui.envs.__path__.append(str(Path(__file__).with_name("envs")))
mcgui.learners.__path__.append(str(Path(__file__).with_name("learners")))
