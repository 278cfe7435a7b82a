"""The small model that reads before the reader. The stories are made up."""

import json
import shutil

import pytest

from monitor.detector.calibration import SCREEN
from monitor.infra import metrics
from monitor.runtime.assemble import SHIPPED_READER, build_detector
from monitor.settings import Settings
from monitor.text.passages import find_excerpt
from monitor.text.sentences import Sentence
from tests.support.stories import HEADLINE, body, decide, mill


def story(place, headline=HEADLINE):
    """Each test has its own place, since a reader remembers what it has read."""
    return mill(1, headline=headline.replace("Orlby", place), body=body().replace("Orlby", place))


def readings(*revisions, **settings):
    """The last decision, and how often the screen and the reader ran."""

    def counts():
        samples = metrics.STAGE_SECONDS.collect()[0].samples
        ran = {sample.labels["stage"]: sample.value for sample in samples if sample.name.endswith("_count")}
        return ran.get("screen", 0), ran.get("reader", 0)

    before = counts()
    decision = decide(*revisions, detector="reader", generator="copy", **settings)[-1]
    return decision, tuple(after - earlier for after, earlier in zip(counts(), before, strict=True))


def test_a_headline_that_plainly_fits_does_not_reach_the_reader():
    decision, ran = readings(story("Ternby"))
    assert (decision.outcome, decision.checked, ran) == ("first_seen", "meaning", (1, 0))


def test_an_alert_is_the_readers_own():
    slip = story("Marram", "Forty injured in fire at Orlby flour mill")
    decision, ran = readings(slip)
    unscreened, _ = readings(slip, screen=False)
    assert (decision.outcome, ran[0]) == ("stale", 1)
    assert (decision.score, decision.reason) == (unscreened.score, unscreened.reason)


@pytest.mark.parametrize(
    ("place", "settings", "expected"), [("Fenwick", {"screen": False}, 0), ("Skarra", {"strict_threshold": 0}, 1)]
)
def test_the_reader_reads_everything_with_no_screen_or_below_the_screens_threshold(place, settings, expected):
    screened, read = readings(story(place), **settings)[1]
    assert screened == expected
    assert read >= 1


def test_a_reader_works_without_a_screen_and_with_one_that_cannot_be_loaded(tmp_path):
    folder = shutil.copytree(SHIPPED_READER, tmp_path / "reader", ignore=shutil.ignore_patterns(SCREEN))
    for _ in ("absent", "empty"):
        assessor = build_detector(Settings(detector="reader", reader=folder)).judge.assessor
        assert assessor.screen is None
        assert assessor.as_it_stands("Forty injured in fire at Orlby flour mill", body()).score > 0.5
        (folder / SCREEN).mkdir(exist_ok=True)


def test_the_screens_base_is_pinned():
    assert len(json.loads((SHIPPED_READER / SCREEN / "adapter_config.json").read_text())["revision"]) == 40


def test_a_first_sight_reads_the_lead_the_closest_sentence_and_any_update():
    sentences = [
        "A fire broke out on Tuesday.",
        "Crews came from three towns.",
        "The road is closed.",
        "Four people were injured at the flour mill.",
        "UPDATE: The cause is not known.",
    ]
    short = find_excerpt(Sentence(HEADLINE), "\n".join(sentences)).shortened()
    assert [passage.sentence.text for passage in short.passages] == [sentences[0], *sentences[3:]]


def test_a_long_story_that_is_cleared_from_two_of_its_passages_is_judged_without_a_fault():
    filler = "Crews came from three towns.\nThe road is closed.\nThe mill was built in 1921.\nIts owner is abroad."
    text = f"Four people were injured in a fire at Orlby flour mill.\n{filler}\nUPDATE: The fire at the mill is out."
    decision, _ = readings(mill(1, body=text))
    assert (decision.outcome, decision.checked) == ("first_seen", "meaning")


def test_a_retitle_that_plainly_fits_does_not_reach_the_reader():
    first = story("Holmby")
    retitled = first | {"version": 2, "headline": "Holmby flour mill fire leaves four injured"}
    decision, (_, read) = readings(first, retitled | {"body": first["body"].replace("three towns", "nearby towns")})
    assert (decision.proposal, decision.checked, read) == (None, "meaning", 0)


def test_a_retitle_that_the_story_contradicts_gets_past_the_screen():
    first = story("Eskby")
    retitled = first | {"version": 2, "headline": "Forty injured in fire at Eskby flour mill"}
    decision, _ = readings(first, retitled | {"body": first["body"].replace("three towns", "nearby towns")})
    assert decision.outcome == "stale"


def test_the_screen_shares_the_readers_tokenizer_and_marks_no_words():
    assessor = build_detector(Settings(detector="reader")).judge.assessor
    excerpt = find_excerpt(Sentence("Forty injured in fire at Orlby flour mill"), body())
    assert assessor.screen.model.tokenizer is assessor.reader.model.tokenizer
    assert (assessor.screen.read(excerpt).stale_words, assessor.reader.read(excerpt).stale_words) == ((), ("Forty",))
