"""The ways in which instruments and people name their pictures.

Each regular expression must match the end of a file's path, from a folder's boundary, without its
suffix. The group ``prefix`` is the text before the well, and ``number`` is a bare number that may
or may not count fields.
"""

_WELL = r"(?P<well>[A-Z]{1,2}\d{1,3})"
_PREFIX = r"(?:(?P<prefix>[^/]*)[_ -])?"
_FIELD_WORD = r"(?:s|f|p|site|field|fov|pos|xy)_?"
_TIME_AND_Z = r"(?:_t(?P<time>\d+)|_z(?P<z>\d+)){0,2}"
_CHANNEL = r"[_-](?![zt]\d+(?:_|$))(?P<channel>[A-Z][^/_]*|\d{3})"
# Straight after the well, "s2" is a field, and a number is a channel only if it is a wavelength.
_NOT_A_FIELD = rf"(?![_-](?:{_FIELD_WORD}\d+|[0129]\d\d)(?:_|$))"
_GUID = r"_?[0-9A-F]{8}-[0-9A-F-]{27}"
_USEQ_INDEX = (
    r"(?:t(?P<time>\d{4,})|p(?P<position>\d{3,})|g(?P<field>\d{3,})|c(?P<channel>\d{2,})"
    r"|z(?P<z>\d{3,})|(?P<camera>cam\d+))"
)
# For a folder that pymmcore-plus is known to have written, whatever prefix it was given.
IMAGE_SEQUENCE = rf"(?:[^/]*?_)??(?:{_USEQ_INDEX}(?:_|$))+"

INSTRUMENTS = {
    "imagexpress": (
        r"(?:TimePoint_(?P<time>\d+)/)?(?:ZStep_(?P<z>\d+)/)?"
        rf"{_PREFIX}(?!s\d+_w|(?-i:[sw])){_WELL}(?(time)|(?=_[sw]\d|{_GUID}))"
        rf"(?:_s(?P<field>\d+))?(?:_w(?P<channel>\d))?(?:{_GUID})?"
    ),
    "opera": (
        r"r(?P<row>\d+)c(?P<column>\d+)f(?P<field>\d+)p(?P<z>\d+)"
        r"-ch(?P<channel>\d+)(?:sk|t)(?P<time>\d+)[^/]*"
    ),
    "cellvoyager": (
        rf"{_PREFIX}(?P<well>[A-Z]{{1,2}}\d{{1,3}}(?:\.[a-d][1-4])?)"
        r"_T(?P<time>\d+)F(?P<field>\d+)L\d+A\d+Z(?P<z>\d+)C(?P<channel>\d+)"
    ),
    "incell": (
        rf"{_PREFIX}(?P<row>[A-Z]{{1,2}})(?: - )?(?P<column>\d+)\((?:fld (?P<field>\d+) ?)?"
        r"(?:wv (?P<channel>[^/]+?))?(?: z (?P<z>\d+))?(?: time (?P<time>\d+)[^/]*)?\)"
    ),
    "incell-7": (
        rf"{_PREFIX}(?P<row>[A-Z]{{1,2}})_(?P<column>\d+)_f(?P<field>\d+)_c(?P<channel>\d+)"
        r"_x[^/]*_m(?P<stain>[^/]*)_z(?P<z>\d+)_t(?P<time>\d+)"
    ),
    "cellomics": rf"{_PREFIX}{_WELL}f(?P<field>\d+)d(?P<channel>\d+)",
    "scanr": rf"{_WELL}--W\d+--P(?P<field>\d+)--Z(?P<z>\d+)--T(?P<time>\d+)--(?P<channel>[^/]+)",
    "cytation": (
        rf"{_PREFIX}{_WELL}_(?P<read>-?\d+)_\d+_(?P<field>\d+)(?:Z(?P<z>\d+))?"
        r"_(?P<channel>[A-Z][^/]*)_(?P<time>\d{3,})"
    ),
    "incucyte": (
        rf"(?:(?P<prefix>[^/]*?)[_ -])??(?:(?P<channel>phase|green|red|orange|nir)_)?{_WELL}"
        r"_(?P<field>\d+)_(?P<time>(?:\d+y\d+m)?\d+d_?\d+h\d+m)"
    ),
    "micro-manager": (
        r"(?P<position>[^/]+)/img_channel(?P<channel>\d+)_position\d+_time(?P<time>\d+)_z(?P<z>\d+)"
    ),
    "micro-manager-1.4": r"(?P<position>[^/]+)/img_(?P<time>\d+)_(?P<channel>[^/]*)_(?P<z>\d+)",
    "pymmcore-plus": rf"(?:\d{{5,}}_)?(?=[^/]*p\d{{3}})(?:{_USEQ_INDEX}(?:_|$))+",
}
# These fit many names by accident, so they only get the files that no instrument's preset fits.
GENERAL = {
    "well-field-channel": (
        rf"{_PREFIX}{_WELL}[_-](?:{_FIELD_WORD})?_?(?P<field>\d+){_CHANNEL}{_TIME_AND_Z}"
    ),
    "well-channel": rf"{_PREFIX}{_WELL}{_NOT_A_FIELD}{_CHANNEL}{_TIME_AND_Z}",
    "well-field": (
        rf"{_PREFIX}{_WELL}[_-](?:{_FIELD_WORD}(?P<field>\d+)|(?P<number>\d+)){_TIME_AND_Z}"
    ),
    "position-channel": (
        rf"{_PREFIX}(?:(?:pos|position|xy)[_-]?|p(?=\d{{3}}))(?P<position>\d+)"
        rf"(?:{_CHANNEL})?{_TIME_AND_Z}"
    ),
    "well": rf"{_PREFIX}(?!(?<=_)[tz]\d){_WELL}{_TIME_AND_Z}",
}
PRESETS = INSTRUMENTS | GENERAL
