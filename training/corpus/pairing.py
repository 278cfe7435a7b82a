"""Turn one article's history into pairs, by the paper's rules."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from monitor.detector.noise import same_wording
from monitor.messages import Revision
from training.corpus.pairs import Pair

LONGEST_GAP = timedelta(days=7)
MOST_PAIRS = 8


class DatedPair(NamedTuple):
    pair: Pair
    time: datetime | None


def pairs_of(history: Sequence[Revision], dropped: Counter[str]) -> list[DatedPair]:
    """`dropped` counts each pair that is left out, by its reason."""
    versions: list[Revision] = []
    for revision in history:
        headline = revision.headline or (versions[-1].headline if versions else None)
        is_repeat = versions and versions[-1].headline == headline and same_wording(versions[-1].body, revision.body)
        if headline and revision.body and not is_repeat:
            versions.append(revision.model_copy(update={"headline": headline}))
    changed = [i for i in range(1, len(versions)) if not same_wording(versions[i - 1].body, versions[i].body)]
    if len(changed) > MOST_PAIRS:
        dropped[f"the article has more than {MOST_PAIRS} pairs"] += len(changed)
        return []
    pairs = []
    for index in changed:
        old, new = versions[index - 1], versions[index]
        # An editor often mends the headline in the next save, which changes nothing else.
        is_late = new.headline == old.headline and index + 1 < len(versions) and index + 1 not in changed
        headline = versions[index + is_late].headline
        pair = Pair(new.source or old.source or "", old.headline or "", old.body, headline or "", new.body)
        if old.revised_at and new.revised_at and new.revised_at - old.revised_at > LONGEST_GAP:
            dropped["the versions are over a week apart"] += 1
        elif pair.new_headline != pair.old_headline and not pair.updated:
            dropped["the headline's change is trivial"] += 1
        else:
            pairs.append(DatedPair(pair, new.revised_at))
    return pairs
