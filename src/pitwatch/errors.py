"""The errors that users see: one message each, and no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class PitwatchError(Exception):
    """The work ran, but its result is not good enough to use."""

    exit_status = 1


class InputError(PitwatchError):
    """A mistake in what the user gave. The message names the file, line or key, and the remedy."""

    exit_status = 2


def suggest(word: str, choices: Iterable[str]) -> str:
    """The sentence that follows "unknown word": the nearest choice, or else all of them."""
    choices = list(choices)
    by_folded = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    return f"Choose from: {', '.join(choices)}."
