import sys
from pathlib import Path

# The scripts import each other by bare name.
sys.path.append(str(Path(__file__).parents[2] / "packaging"))
