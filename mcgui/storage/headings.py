"""What the headings of a CSV file say: which column is which action, or that the file is a log."""

import re
from collections.abc import Sequence
from pathlib import Path

from mcgui.core.errors import InputError

# Other words for the car's actions, in English, German, French, Spanish, Portuguese and Italian.
_SYNONYMS = {
    "reverse": "left|l|back|backwards?|rev|bwd|links|gauche|izquierda|esquerda|sinistra|←",
    "coast": "none|n|no|not|don|dont|noo?p|nothing|neutral|idle|stay|still|stop|wait|zero|null|nichts|rien|nada|niente",
    "forward": "right|r|forwards|fwd|rechts|droite|derecha|direita|destra|→",
}
_EPISODE_WORDS = "episodes?|ep|rewards?|returns?|scores?|length"
_TRAINING_WORDS = "steps?|timesteps?|iterations?|epochs?|loss|epsilon"


def _mentions(heading: str, words: str) -> bool:
    return bool(re.search(rf"(?<![^\W\d_])({words})(?![^\W\d_])", heading))


def _actions_in(heading: str, action_names: Sequence[str]) -> list[str]:
    # The heading is in lower case, so PushLeft and QLeft have become one word.
    words = {
        name: f"(q|push|go|move|do)?({_SYNONYMS.get(name, re.escape(name))}|{re.escape(name)})" for name in action_names
    }
    return [name for name in action_names if _mentions(heading, words[name])]


def action_columns(headings: Sequence[str], action_names: Sequence[str]) -> list[int] | None:
    """The column of each action, by the headings' words or else by their numbers. None if they do not tell."""
    columns = range(len(headings))
    named = [_actions_in(heading, action_names) for heading in headings]
    if named.count([]) == 1:  # One unknown word is the action that is left.
        named[named.index([])] = [name for name in action_names if [name] not in named]
    if sorted(named) == sorted([name] for name in action_names):
        return [named.index([name]) for name in action_names]
    numbers = [re.findall(r"(?:(?<![^\W_])-)?\d{1,9}", heading) for heading in headings]
    if all(numbers) and len({int(found[-1]) for found in numbers}) == len(headings):
        return sorted(columns, key=lambda column: int(numbers[column][-1]))
    return list(columns) if len(set(headings)) == 1 or "".join(headings) in "abcdefgh" else None


def refuse_log(path: Path, header: Sequence[str]) -> None:
    """Raise an error if these are the headings of a log. Stable-Baselines3's monitor.csv has r, l and t."""
    others = " ".join(heading for heading in header if not _actions_in(heading, list(_SYNONYMS)))
    of_episodes = {"r", "l", "t"} <= set(header) or _mentions(others, _EPISODE_WORDS)
    if of_episodes or _mentions(others, _TRAINING_WORDS):
        raise InputError(
            f"{path} is a log of {'episodes' if of_episodes else 'training'}, with the columns "
            f"{', '.join(header)[:100]}. It holds no weights or action values: give the file that does."
        )
