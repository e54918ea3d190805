"""What people write in a plate map that is neither a well nor a class."""

import re

Columns = dict[str, dict[str, str]]  # a column's or grid's name, then each well's text

# What people and programs write for "nothing". "Na" and "none" can be classes, and stay.
UNKNOWN = re.compile(r"|NA|NULL|null|(?i:#?n/a|nan|<na>|unknown)|[-–—?.]+")
DITTO = re.compile(
    r"""(?i)[-–— ]*(["“”„〃″]{1,2}|''|’’|//)[-–— ]*|ditto\.?|dito|idem|(same )?as above"""
)
# The heading of the explanations below a map.
LEGEND = re.compile(r"(?i)(legend|legende|légende|key|abbreviations|codes|notes?)\s*:?")
