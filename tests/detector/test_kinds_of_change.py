"""Live blogs, corrections, figures that hold and other languages, with the real models. The stories are made up."""

from itertools import product
from random import Random

import pytest

from tests.support.stories import REST, decide, update

LIVE = "Orlby floods live: harbour bridge closed as river rises"
OPENING = [
    "09:10 The harbour bridge in Orlby has been closed as the river keeps rising.",
    "09:00 Good morning. We are following the floods in Orlby.",
]
SUBJECTS = (
    "The council",
    "A ferry company",
    "The fire service",
    "A primary school",
    "The water board",
    "A football club",
)
DOINGS = (
    "has asked people to check on their neighbours.",
    "says that it has had {n} calls since dawn.",
    "is handing out {n} sandbags in Skarra Road.",
    "will give another briefing this afternoon.",
    "has reopened its car park in Ternby.",
    "has thanked {n} volunteers for their work overnight.",
    "says that two of its staff were unable to get to work.",
    "has cancelled an event that was planned for Saturday.",
    "has published pictures of the river from the air.",
    "is warning drivers not to go through standing water.",
)


def blog(entries):
    """The revisions of a page that shows its newest 40 entries."""
    lines = list(OPENING)
    yield {"article_id": "live", "version": 0, "headline": LIVE, "body": "\n".join(lines)}
    for number, entry in enumerate(entries, start=1):
        lines.insert(0, f"{10 + number // 60}:{number % 60:02} {entry}")
        yield {"article_id": "live", "version": number, "body": "\n".join(lines[:40])}


def routine(count):
    rng, entries = Random(0), [" ".join(parts) for parts in product(SUBJECTS, DOINGS)]
    return [rng.choice(entries).format(n=rng.randint(3, 900)) for _ in range(count)]


def read(headline, old, new, **settings):
    return update(headline, f"{old}\n{REST}", f"{new}\n{REST}", detector="reader", **settings)


@pytest.mark.slow
@pytest.mark.parametrize("detector", ["reader", "words"])
def test_300_routine_entries_interrupt_nobody(detector):
    proposals = [d.proposal for d in decide(*blog(routine(300)), detector=detector) if d.proposal]
    assert [p.reason for p in proposals if p.status == "open" and p.urgency == "now"] == []


def test_a_live_blogs_contradiction_is_raised_once_and_later_entries_leave_it_alone():
    news = "The harbour bridge has reopened to all traffic, and the river is falling."
    revisions = list(blog([*routine(3), news, *routine(45)]))
    decisions = decide(
        *revisions, revisions[-1] | {"version": 99, "headline": "Orlby floods live: latest pictures"}, detector="reader"
    )
    opened, closed = (d.proposal for d in decisions if d.proposal)
    assert (opened.version, opened.urgency, news in opened.evidence[0].new) == (4, "now", True)
    assert "live" not in " ".join(opened.stale_words)
    assert ({d.outcome for d in decisions[4:-1]}, closed.version, closed.fixed) == ({"stale"}, 99, True)


def test_a_live_blogs_alert_closes_when_its_entry_is_corrected():
    wrong, right = (f"The harbour bridge {state}." for state in ("has reopened to all traffic", "is still closed"))
    decisions = decide(*blog([wrong, *routine(2)]), list(blog([right, *routine(3)]))[-1], detector="reader")
    assert [d.outcome for d in decisions[1:]] == ["stale", "stale", "stale", "fits"]


def test_an_explainer_is_never_behind():
    old, new = (
        "A fire broke out at a flour mill in Orlby on Monday.",
        "A man has been charged with arson over Monday's fire at a flour mill in Orlby.",
    )
    assert read("Fire breaks out at Orlby flour mill", old, new).kind == "behind"
    assert read("What we know about the Orlby flour mill fire", old, new).outcome == "fits"


@pytest.mark.parametrize(
    ("headline", "lead", "note", "mend"),
    [
        ("Orlby baker, 84, wins national prize", "An 84-year-old baker from Orlby has won a national prize.", "Correction: He is 86, not 84.", "86"),
        ("Seaweed diet eases arthritis, study finds", "A diet of seaweed eases arthritis, a study has found.", "Editor's note: The authors have since withdrawn the paper, saying that its data were faulty.", None),
    ],
)  # fmt: skip
def test_a_note_that_touches_the_headline_interrupts(headline, lead, note, mend):
    proposal = read(headline, lead, f"{note}\n{lead}", generator="auto").proposal
    assert (proposal.kind, proposal.urgency, proposal.evidence[0].new) == ("wrong", "now", note)
    assert not mend or mend in proposal.proposed_headline


@pytest.mark.parametrize(
    "note", ["Correction: The prize is given in May, not June.", "Editor's note: This story has been updated."]
)
def test_another_note_does_not(note):
    lead = "An 84-year-old baker from Orlby has won a national prize."
    assert read("Orlby baker, 84, wins national prize", lead, f"{note}\n{lead}").outcome == "fits"


@pytest.mark.parametrize(
    ("headline", "old", "new"),
    [
        ("Gale cuts power to 600,000 homes", "A gale has cut power to 600,000 homes.", "A gale has cut power to 604,200 homes."),
        ("Wheat tops £200 a tonne", "Wheat rose above £200 a tonne on Monday.", "Wheat rose to £203.40 a tonne on Monday."),
        ("Five hurt in Orlby mill fire", "Five people were hurt in a mill fire in Orlby.", "Three men and two women were hurt in a mill fire in Orlby."),
        ("Two dead in Orlby mill fire", "Two people have died in a mill fire in Orlby.", "Two people have died in a mill fire in Orlby.\nIn 1987 a fire at the same mill killed 11 people."),
    ],
)  # fmt: skip
def test_a_figure_that_still_holds_passes(headline, old, new):
    assert read(headline, old, new).outcome == "fits"


@pytest.mark.parametrize(("detector", "english"), [("reader", "meaning"), ("words", "words")])
def test_a_decision_says_what_was_checked(detector, english):
    french = "Le conseil du port a {} le projet de nouveau quai, ont annoncé les élus lundi soir après un long débat."
    story = {"article_id": "a", "headline": "Le port approuve le quai"}
    first, second = decide(
        *(story | {"body": french.format(verb)} for verb in ("approuvé", "rejeté")), detector=detector
    )
    assert (first.checked, second.outcome, second.checked) == ("nothing", "fits", "numbers")
    assert second.reason == "The text is not English, so only numbers were checked."
    assert update("Mill fire", REST, f"{REST}\nIt rained.", detector=detector).checked == english
