"""Forgiving look-up of the names that users type."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from .errors import InputError


def normalise(name: str) -> str:
    """The form in which names are compared: without case, hyphens, underscores or spaces."""
    return re.sub(r"[-_\s]", "", name).casefold()


def match(name: str, known: Iterable[str], what: str) -> str:
    """The known name that `name` spells; a miss names `what` and suggests the nearest."""
    spellings: dict[str, str] = {}
    for candidate in known:
        if candidate == name:
            return candidate
        spellings.setdefault(normalise(candidate), candidate)

    wanted = normalise(name)
    if wanted in spellings:
        return spellings[wanted]

    nearest = get_close_matches(wanted, spellings, n=1, cutoff=0)
    hint = f"the nearest is {spellings[nearest[0]]!r}" if nearest else "there are none"
    raise InputError(f"unknown {what} {name!r}; {hint}")


def narrow(names: Iterable[str], known: set[str], what: str) -> set[str]:
    """The known names that `names` spell, or all of them if it names none."""
    return {match(name, known, what) for name in names} or known
