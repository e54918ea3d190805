"""Text files, and the wording that messages about them share."""

import difflib
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from charset_normalizer import from_bytes

from ..errors import InputError
from .limits import check_size

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: Path, limit_mb: int) -> str:
    """Return the text of a file of at most `limit_mb`, in UTF-8, UTF-16 or Windows-1252."""
    check_size(path, limit_mb)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None
    # With an empty sample the library takes the first encoding that is valid. Given one, it judges
    # how much the text looks like prose, and takes a short UTF-8 table with "TNF-α" for cp1252.
    match = from_bytes(
        content, cp_isolation=_ENCODINGS, steps=1, chunk_size=0, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(
            f"{path} is not UTF-8 text, nor UTF-16 or Windows-1252. Save it again as UTF-8 "
            "(in Excel: CSV UTF-8, or xlsx)."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")


def unreadable(path: Path, error: OSError) -> InputError:
    return InputError(
        f"{path} cannot be read ({error.strerror}). "
        "Close it in other programs, and check its permissions."
    )


def name_key(name: str) -> str:
    """What is left of a name without its case, spacing, final full stop and Unicode form."""
    return "".join(unicodedata.normalize("NFKC", name).split()).casefold().removesuffix(".")


def one_line(name: str) -> str:
    """A name with single spaces, and with accents encoded one way, whatever system typed it."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def listing(names: Iterable[object], most: int = 12) -> str:
    """Join names for a message, cutting a long list short."""
    texts = [str(name)[:80] for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest of `choices`, or else lists them."""
    by_key = {name_key(choice): choice for choice in choices}
    typed = name_key(name)[:80]
    near = difflib.get_close_matches(typed, by_key, n=1, cutoff=0.7)
    near = near or [key for key in by_key if key.startswith(f"{typed}_")]
    if near:
        return f"Did you mean '{by_key[near[0]]}'?"
    return f"Choose from: {listing(by_key.values(), 30)}."


def refuse(subject: object, problems: list[str]) -> InputError:
    """One error that lists everything that is wrong with `subject`."""
    if len(problems) == 1:
        return InputError(f"{subject}: {problems[0]}")
    shown = problems[:40] + ([f"and {len(problems) - 40} more"] if len(problems) > 40 else [])
    return InputError("\n  - ".join([f"{subject} has {len(problems)} problems:", *shown]))


def duration(seconds: float) -> str:
    """A time, to about three figures."""
    if seconds < 600:
        return f"{seconds:.{int(seconds < 99.95)}f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else "{} h {} min".format(*divmod(minutes, 60))


def rough_duration(seconds: float) -> str:
    """A time that is only foreseen, in whole seconds or minutes."""
    if seconds < 99.5:
        return f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 60 else "{} h {} min".format(*divmod(minutes, 60))
