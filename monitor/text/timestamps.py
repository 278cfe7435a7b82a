"""Recognise a line that only says when a page was published or how long it takes to read."""

from __future__ import annotations

import re

_LONGEST = 120
_LABEL = re.compile(r"(?:(?:last|first|originally) )?(?:updated?|published|posted|modified|edited|filed)\b")
_SELF_EVIDENT = re.compile(r"\b(?:ago|just now)\b|\bmin(?:ute)?s? read\b|^\d{4}-\d\d-\d\dt\d\d:")
_CLOCK = re.compile(r"\b\d{1,2}:\d\d")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_WORD = re.compile(r"[^\W\d_]+")
_TIME_WORDS = frozenset(
    """last first originally update updated published posted modified edited filed on at and a an few about of
    ago just now today yesterday read second seconds sec secs minute minutes min mins hour hours hr hrs day days
    week weeks month months year years moment moments one two three four five six seven eight nine ten
    s m h d p t z am pm st nd rd th local time
    monday tuesday wednesday thursday friday saturday sunday mon tue tues wed thu thur thurs fri sat sun
    january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec
    utc gmt bst cet cest eet et est edt ct cst cdt mt mst mdt pt pst pdt ist jst hkt sgt aest aedt nzst nzdt""".split()
)


def is_timestamp_line(line: str) -> bool:
    """A bare date or time can be news (a timeline, a kick-off), so it needs a label, an age, or a clock and a year."""
    if len(line) > _LONGEST:
        return False
    text = line.lower().lstrip("([|•·-– ")
    if not _TIME_WORDS.issuperset(_WORD.findall(text)):
        return False
    return bool(_LABEL.match(text) or _SELF_EVIDENT.search(text) or (_CLOCK.search(text) and _YEAR.search(text)))
