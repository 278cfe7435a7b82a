"""Judge one title against a story, by its words and, where they give cause, by the reader."""

from __future__ import annotations

from dataclasses import dataclass, replace

from monitor.detector.assessment import Assessment
from monitor.detector.calibration import Calibration
from monitor.detector.classifier import Classifier
from monitor.detector.tracking_features import is_summary
from monitor.messages import Checked
from monitor.reader.reading import Reader, Reading
from monitor.text.language import is_english
from monitor.text.links import is_only_links
from monitor.text.passages import Excerpt, find_excerpt
from monitor.text.sentences import Sentence, split_sentences
from monitor.text.swaps import find_swaps

_PLAINLY_FITS = 0.9
"""From here the reader overrules a replaced fact, which was then another thing's number or a name put another way."""


@dataclass(frozen=True)
class Assessor:
    """With no reader, the classifier's score is the score."""

    classifier: Classifier
    reader: Reader | None = None
    calibration: Calibration | None = None
    screen: Reader | None = None
    """A smaller reader that goes first. It can find that a title fits, and leaves every alert to the reader."""

    @property
    def thresholds(self) -> dict[str, float]:
        return (self.calibration or self.classifier).thresholds

    def compare(
        self, title: str, old_body: str, new_body: str, source: str | None = None, *, news_only: bool = False
    ) -> Assessment:
        """With `news_only` the reader sees just what changed, so that it cannot find a known fault again."""
        found = self.by_words(title, old_body, new_body, source)
        if not (self.reader and self.calibration and found.checked == "words"):
            return self._without_reading(found)
        found = replace(found, checked="meaning")
        if news_only and not found.swaps:
            changed = tuple(passage for passage in found.excerpt.passages if passage.changed)
            if not changed:
                return replace(found, score=0.0)
            found = replace(found, excerpt=replace(found.excerpt, passages=changed))
        if not self.passes_gate(found) or not self._passes_screen(found, self.calibration):
            return replace(found, score=min(found.score, self.calibration.gate_threshold))
        reading = self.reader.read(found.excerpt)
        if any(swap.keeps_its_digits or reading.fits < _PLAINLY_FITS for swap in found.swaps):
            return replace(found, score=1.0, wrong=1.0, reading=reading, is_urgent=True)
        wrong, behind = self.calibration.chances(reading, *self.context(found))
        found = replace(found, swaps=[], reading=reading)
        if found.doubts_only_what_holds:
            wrong = 0
        if found.is_live_blog:
            # Hundreds of entries are each a chance to be mistaken, so only a plain contradiction counts.
            wrong *= reading.wrong >= self.calibration.strict_threshold and found.is_about_headline
        behind *= found.can_be_behind
        is_urgent = wrong >= self.calibration.urgent_threshold
        # 1 is kept for a replaced fact.
        score = min(round(wrong + behind, 4), 0.9999)
        return replace(found, score=score, wrong=wrong, is_urgent=is_urgent)

    def may_be_plainly_wrong(self, title: str, old_body: str, new_body: str) -> bool:
        """False where it is quick to tell that `compare` would find no replaced fact and no plain contradiction."""
        excerpt = find_excerpt(Sentence(title), new_body, old_body)
        assert excerpt.change is not None
        if Assessment(excerpt, 0).rests_on_old_text or find_swaps(excerpt.headline, excerpt.change):
            return True
        if not (self.reader and self.calibration):
            return False
        if not self.screen or _has_update(excerpt) or not is_english(excerpt.change.new):
            return True
        # The title is next judged as it stands, which begins with these same readings.
        return not self._clearing(find_excerpt(excerpt.headline, new_body).shortened())

    def _without_reading(self, found: Assessment) -> Assessment:
        if found.swaps:
            return replace(found, score=1.0, is_urgent=True)
        if found.is_live_blog or (found.kind == "behind" and not found.can_be_behind):
            return replace(found, score=0.0)
        return replace(found, is_urgent=found.kind == "wrong" and found.score >= self.classifier.thresholds["quiet"])

    def checks(self, body: str) -> Checked:
        """What a comparison of this text can check."""
        return "numbers" if not is_english(split_sentences(body)) else "meaning" if self.reader else "words"

    def passes_gate(self, found: Assessment) -> bool:
        return self.calibration is not None and passes_gate(found, self.calibration.gate_threshold)

    def _passes_screen(self, found: Assessment, calibration: Calibration) -> bool:
        # The reader is as quick on a summary as it would be to screen one and then read most of them.
        if not self.screen or found.swaps or _is_summary(found.excerpt):
            return True
        chances = calibration.chances(self.screen.read(found.excerpt.shortened()), *self.context(found))
        return sum(chances) >= calibration.screen_threshold

    def by_words(self, title: str, old_body: str, new_body: str, source: str | None = None) -> Assessment:
        """With the classifier's own score, even where a fact was replaced."""
        excerpt = find_excerpt(Sentence(title), new_body, old_body)
        assert excerpt.change is not None
        swaps = find_swaps(excerpt.headline, excerpt.change)
        if not is_english(excerpt.change.new):
            swaps = [swap for swap in swaps if swap.kind in ("number", "quantity")]
            return Assessment(excerpt, float(bool(swaps)), swaps, old_body, checked="numbers")
        score = self.classifier.score(excerpt.headline, excerpt.change, source, excerpt.passages)
        return Assessment(excerpt, round(score, 4), swaps, old_body)

    def context(self, found: Assessment) -> tuple[float, bool]:
        """The gate's score, which may not speak against an update, and whether the text is a feed's summary."""
        gate = max(found.score, self.classifier.threshold) if _has_update(found.excerpt) else found.score
        return gate, _is_summary(found.excerpt)

    def as_it_stands(self, title: str, body: str) -> Assessment | None:
        """With no earlier version, so the score is the probability of `wrong`. None if the reader cannot say."""
        if not self.reader or is_only_links(body) or not is_english(split_sentences(body)):
            return None
        whole = find_excerpt(Sentence(title), body)
        clearing = self._clearing(short := whole.shortened())
        excerpt, reading = (short, clearing) if clearing else (whole, self.reader.read(whole))
        found = Assessment(excerpt, min(round(reading.wrong, 4), 0.9999), reading=reading, checked="meaning")
        is_excused = found.follows_update or found.doubts_only_what_holds
        return replace(found, score=0.0) if is_excused else replace(found, is_urgent=True)

    def _clearing(self, short: Excerpt) -> Reading | None:
        """The screen's reading of a shortened excerpt, or else the reader's, if it leaves too little doubt to go on."""
        if self.screen and self.reader and (limits := self.calibration):
            steps = (self.screen, limits.strict_screen_threshold), (self.reader, limits.strict_short_threshold)
            for model, threshold in steps:
                if (reading := model.read(short)).wrong < threshold:
                    return reading
        return None


def passes_gate(found: Assessment, threshold: float) -> bool:
    """Any change to a summary does: it is quick to read, and a change of tense there can be all the news."""
    is_likely = found.excerpt.has_news and (found.score >= threshold or _is_summary(found.excerpt))
    return found.checked != "numbers" and (bool(found.swaps) or _has_update(found.excerpt) or is_likely)


def _is_summary(excerpt: Excerpt) -> bool:
    return bool(excerpt.change and is_summary(excerpt.change.old_body, excerpt.change.new_body))


def _has_update(excerpt: Excerpt) -> bool:
    """An update or a correction need share no word with the headline, so the words cannot rule it out."""
    return any(passage.changed and passage.is_update for passage in excerpt.passages)
