"""Errors that a user can act on. Commands print them as one line, without a traceback."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class SpinsweepError(Exception):
    pass


class InputError(SpinsweepError, ValueError):
    """Bad input, with the keys that lead to it."""

    def __init__(self, problem: str, *place: object) -> None:
        super().__init__(problem, *place)
        self.problem, self.place = problem, place

    def __str__(self) -> str:
        where = ".".join(key if key.isprintable() else repr(key) for key in map(str, self.place))
        return f"{where}: {self.problem}" if where else self.problem


class Impossible(InputError):
    """Valid values that cannot occur together. A sweep leaves such a point out."""


@contextmanager
def at(*place: object) -> Iterator[None]:
    """Put `place` before the place of any input error raised inside."""
    try:
        yield
    except InputError as error:
        raise type(error)(error.problem, *place, *error.place) from None


def suggestion(word: object, choices: Iterable[str]) -> str:
    """The nearest valid word as a question, or else all of them."""
    by_lower = {choice.lower(): choice for choice in choices}
    typed = str(word).lower()[:100]
    near = difflib.get_close_matches(typed, by_lower, n=1, cutoff=0.7)
    near = near or sorted((c for c in by_lower if typed.startswith(c)), key=len)[-1:]
    near = near or difflib.get_close_matches(typed, by_lower, n=1, cutoff=0.5)
    if near:
        return f"Did you mean {by_lower[near[0]]}?"
    return f"Choose from {', '.join(by_lower.values())}." if by_lower else "It takes none."
