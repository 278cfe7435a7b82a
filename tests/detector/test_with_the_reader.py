"""The detector with the real reader. The stories are made up."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import monitor
from monitor.detector.classifier import SHIPPED
from monitor.detector.state import ArticleState
from monitor.errors import ModelError, SettingsError
from monitor.intake.validate import parse_revision
from monitor.messages import Arrival, Verdict
from monitor.runtime.assemble import SHIPPED_READER, build_detector
from monitor.settings import Settings
from tests.support.processes import json_lines, parsed, run
from tests.support.stories import HEADLINE, NOW, REST, body, core, decide, mill, update

SLIP = "Forty injured in fire at Orlby flour mill"
RAINED = body() + "\nIt rained."


def read(*revisions, **settings):
    return decide(*revisions, detector="reader", **settings)


def test_a_headline_that_is_wrong_when_first_seen_stays_stale_until_it_is_mended():
    first, second, third = read(mill(1, headline=SLIP), mill(2, headline=SLIP, body=RAINED), mill(3, body=RAINED))
    assert [d.outcome for d in (first, second, third)] == ["stale", "stale", "retitled"]
    assert (first.kind, first.stale_words) == ("wrong", ("Forty",))
    assert first.proposal.evidence[0].new.startswith("Four people")
    assert {d.proposal.proposal_id for d in (first, second, third)} == {first.proposal.proposal_id}


def test_a_headline_that_has_caught_up_with_an_update_fits_though_the_lead_has_not():
    updated = body() + "\nUPDATE: The fire service now says that nine people have been injured."
    mended = {"headline": HEADLINE.replace("Four", "Nine"), "body": updated}
    decisions = read(mill(1), mill(2, body=updated), mill(3, **mended), mill(1, article_id="other", **mended))
    assert [d.outcome for d in decisions] == ["first_seen", "stale", "retitled", "first_seen"]


def test_an_update_does_not_excuse_the_figure_that_it_replaces_or_a_slip():
    updated = body() + "\nUPDATE: The number of injured has risen from four to nine."
    assert read(mill(1), mill(2, body=updated), mill(3, body=updated, headline=SLIP))[-1].outcome == "stale"
    assert read(mill(1, body=updated))[0].score > 0


def test_a_mistyped_new_headline_is_stale_and_a_setting_turns_that_off():
    history = mill(1), mill(2, headline=SLIP), mill(1, article_id="other", headline=SLIP)
    assert [d.outcome for d in read(*history)] == ["first_seen", "stale", "stale"]
    assert [d.outcome for d in read(*history, check_new_headlines=False)] == ["first_seen", "retitled", "first_seen"]


@pytest.mark.parametrize(("action", "outcome"), [("accept", "retitled"), ("edit", "stale")])
def test_an_accepted_headline_is_not_questioned_when_it_is_published_but_a_typed_one_is(action, outcome):
    detector = core(detector="reader")[0]
    step = detector.step(ArticleState(), Arrival(revision=parse_revision(mill(1))), NOW)
    step = detector.step(step.state, Arrival(revision=parse_revision(mill(2, "Six"))), NOW)
    verdict = Verdict(article_id="mill", proposal_id=step.job.proposal.proposal_id, action=action, headline=SLIP)
    state = ArticleState.decode(detector.step(step.state, verdict, NOW).state.encode())
    published = detector.step(state, Arrival(revision=parse_revision(mill(3, "Six", headline=SLIP))), NOW)
    assert published.decision.outcome == outcome


@pytest.mark.parametrize("history", [[mill(1, headline=SLIP)], [mill(0), mill(1, "Six")]])
def test_dismissed_advice_stays_away_until_there_is_news(history):
    state, detector = ArticleState(), core(detector="reader")[0]

    def step(event):
        nonlocal state
        result = detector.step(state, event, NOW)
        state = ArticleState.decode(result.state.encode())
        return result

    def revise(fields):
        return step(Arrival(revision=parse_revision(fields))).decision

    opened, last = [revise(fields) for fields in history][-1].proposal, history[-1]
    step(Verdict(article_id="mill", proposal_id=opened.proposal_id, action="dismiss"))
    quiet = last | {"version": 2, "body": last["body"] + "\nRoads nearby have reopened."}
    news = last | {"version": 3, "body": quiet["body"] + "\nIn all, nine people are now known to have been injured."}
    assert [revise(quiet).outcome, revise(news).outcome] == ["fits", "stale"]


def test_a_second_update_at_the_foot_is_new_advice():
    updates = [f"{body()}\nUPDATE: The number of injured has risen to {toll}." for toll in ("six", "nine")]
    _, first, same, second = read(
        mill(1), mill(2, body=updates[0]), mill(3, body=updates[0].replace("towpath", "path")), mill(4, body=updates[1])
    )
    assert first.proposal.advice == same.proposal.advice != second.proposal.advice


def test_each_title_is_judged_and_gets_its_proposal_in_turn():
    titles = {"SEO": "Orlby mill fire: four people injured", "social": "Fire at Orlby flour mill"}
    mended = HEADLINE.replace("Four", "Six")
    _, both, seo, done = read(
        mill(1, titles=titles),
        mill(2, "Six"),
        mill(3, "Six", headline=mended),
        mill(4, "Six", headline=mended, titles=titles | {"SEO": "Orlby mill fire: six people injured"}),
    )
    assert (both.proposal.title, both.proposal.stale_titles) == ("headline", ("headline", "seo"))
    assert "Also stale: the SEO title" in both.reason
    assert (seo.proposal.title, seo.proposal.proposed_headline) == ("seo", "Orlby mill fire: six people injured")
    assert (seo.headline, done.outcome, done.proposal.status) == (mended, "retitled", "resolved")


def test_a_new_title_is_read_though_nothing_else_changed():
    decision = read(mill(1), mill(1, **{"Titles.Push": SLIP}))[1]
    assert (decision.outcome, decision.proposal.title) == ("stale", "push")


@pytest.mark.parametrize(
    "titles", [["a CMS's own list"], {"seo": 7}, {"og:title": HEADLINE}, dict.fromkeys("abcdefghi", SLIP)]
)
def test_titles_of_another_shape_do_not_cost_the_story(titles):
    assert read(mill(1, titles=titles))[0].outcome == "first_seen"


def test_titles_that_were_mended_in_turn_are_stale_when_the_story_changes_back():
    six = HEADLINE.replace("Four", "Six")
    history = [mill(1, titles={"seo": HEADLINE}), mill(2, "Six"), mill(3, "Six", headline=six)]
    history += [mill(4, "Six", headline=six, titles={"seo": six}), mill(5, headline=six)]
    assert decide(*history)[-1].proposal.stale_titles == ("headline", "seo")
    assert decide(*history[:3], history[4])[-1].proposal.stale_titles == ("headline",)


def test_a_verdict_is_the_same_whatever_else_is_being_read():
    model = core(detector="reader")[0].judge.assessor.reader.model
    texts = [
        model.tokenizer.encode(body(toll)[:length], HEADLINE).ids for toll in ("Four", "Six") for length in (70, 300)
    ]

    def logits(ids):
        return model.run(ids, [0] * len(ids))[0].tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(logits, texts)) == [logits(ids) for ids in texts[::-1]][::-1]


def test_the_python_call_needs_no_old_body():
    checker = monitor.Checker(detector="reader", generator="copy", check_new_headlines=False)
    story = {"headline": SLIP, "body": body()}
    calls = checker.check(story), checker.check(None, story), checker.check({"headline": SLIP}, {"body": body()})
    assert [decision.stale_words for decision in calls] == [("Forty",)] * 3
    assert checker.check(new=mill(1)).outcome == "first_seen"
    with pytest.raises(monitor.MonitorError, match="only the reader"):
        monitor.Checker(detector="words", generator="copy").check(story)


def test_without_the_model_it_compares_words_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    monkeypatch.delenv("HF_HUB_CACHE", raising=False)
    given = {"input": json_lines([mill(1), mill(2, "Six")]), "generator": "substitution", "cache_dir": tmp_path}
    result = run("replay", "-", detector="auto", **given)
    assert (parsed(result.stdout)[0]["kind"], "by their words alone" in result.stderr) == ("wrong", True)
    result = run("replay", "-", detector="reader", **given)
    assert (result.returncode, "cannot be downloaded" in result.stderr) == (2, True)


def test_a_classifier_of_publishers_changes_decides_alone():
    assert build_detector(Settings(detector="auto", classifier=SHIPPED)).judge.assessor.reader is None
    with pytest.raises(SettingsError, match="no gate"):
        build_detector(Settings(detector="reader", classifier=SHIPPED))


def test_a_folder_that_is_no_reader_is_named(tmp_path):
    with pytest.raises(ModelError, match="is not a reader"):
        build_detector(Settings(detector="auto", reader=tmp_path))
    assert len(json.loads((SHIPPED_READER / "adapter_config.json").read_text())["revision"]) == 40


def test_state_that_the_first_release_stored_goes_on():
    stored = {"format": 1, "version": 2, "headline": HEADLINE, "body": body("Six"), "baseline": body(), "sequence": 1}
    stored["open"] = {"proposal_id": "earlier", "advice": "be7da30a1c65b76b1c54f443", "is_fact": True}
    later = Arrival(revision=parse_revision(mill(3, body=body("Six") + "\nIt rained.")))
    proposal = (
        core(detector="reader")[0].step(ArticleState.decode(json.dumps(stored).encode()), later, NOW).job.proposal
    )
    assert (proposal.proposal_id, proposal.sequence, proposal.kind) == ("earlier", 2, "wrong")


@pytest.mark.parametrize(
    ("headline", "lead", "old", "new"),
    [
        ("Theft cost Orlby baker £40,000", "A clerk who stole £40,000 from an Orlby baker was jailed.", "£", "$"),
        ("Harbour repairs to cost €8m", "Repairs to the harbour at Orlby will cost €8m, the council said.", "€", "£"),
        ("Orlby bridge to shut for three weeks", "Orlby bridge will shut for three weeks in May.", "weeks", "months"),
    ],
)
def test_a_new_unit_for_the_same_number_is_flagged_and_fixed_whatever_the_reader_thinks(headline, lead, old, new):
    bodies = f"{lead}\n{REST}", f"{lead.replace(old, new)}\n{REST}"
    proposal = update(headline, *bodies, detector="reader", generator="auto").proposal
    assert (proposal.urgency, proposal.proposed_headline) == ("now", headline.replace(old, new))
