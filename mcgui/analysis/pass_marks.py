"""Wording for whether a policy's mean return meets the pass mark, at which its problem counts as solved."""


def against_pass_mark(mean_return: float, mark: float) -> str:
    """Words that say whether a return meets the pass mark, with enough digits to show a near miss."""
    digits = next((each for each in range(1, 9) if round(mean_return, each) != mark), 1)
    verb = "meets" if mean_return >= mark else "misses"
    return f"greedy return {mean_return:.{digits}f} {verb} the pass mark of {mark:g}"
