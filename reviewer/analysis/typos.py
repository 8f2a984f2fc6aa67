"""Whether one name is a mistyped form of another."""


def is_typo(typed: str, meant: str) -> bool:
    """Whether one letter is wrong, missing or extra, or two neighbours are swapped."""
    start = _shared_start(typed, meant)
    end = _shared_start(typed[start:][::-1], meant[start:][::-1])
    wrong, right = typed[start : len(typed) - end], meant[start : len(meant) - end]
    changed = wrong + right
    if not (changed.isalpha() and changed.islower()):
        return False
    return max(len(wrong), len(right)) == 1 or (len(wrong) == 2 and wrong == right[::-1])


def _shared_start(one: str, other: str) -> int:
    return [*map(str.__eq__, one, other), False].index(False)
