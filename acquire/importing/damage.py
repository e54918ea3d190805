"""A damaged file is listed and left out, but an ambiguous one stops the import."""

import logging
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import ParseError

from ..errors import InputError

_DAMAGE = (OSError, ValueError, LookupError, ParseError, struct.error, zlib.error)


class AmbiguousError(InputError):
    """A file is whole, but could be read in more than one way."""


@contextmanager
def or_skipped(file: Path, skipped: list[str]) -> Iterator[None]:
    """Add the cause to `skipped` if `file` is damaged. tifffile's own log would only repeat it."""
    log = logging.getLogger("tifffile")
    was_disabled, log.disabled = log.disabled, True
    try:
        yield
    except AmbiguousError:
        raise
    except InputError as error:
        skipped.append(str(error).partition(". ")[0] + ".")
    except _DAMAGE as error:
        skipped.append(f"{file} cannot be read ({error}).")
    finally:
        log.disabled = was_disabled
