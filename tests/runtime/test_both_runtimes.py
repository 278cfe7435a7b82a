"""The same journeys through `serve` and through the Kafka workers."""

import json
import time
from datetime import UTC, datetime, timedelta

from monitor.infra import signatures
from tests.support.processes import eventually, parsed
from tests.support.servers import page, rss
from tests.support.stories import HEADLINE, body, decide, mill


def test_a_changed_page_reaches_the_webhook_and_the_mailbox(either_runtime, site, mailbox):
    site.pages |= {"/feed": rss(f"{site.url}/mill"), "/mill": page(HEADLINE, body()), "/hook": (204, {}, "")}
    monitor = either_runtime(
        feeds=f"{site.url}/feed",
        notify=f"{site.url}/hook?key=hunter2 {mailbox.url}",
        webhook_secret="sesame",
        poll_seconds=0.3,
        allow_private_addresses=True,
        desk_url="https://desk.example.org",
    )
    eventually(lambda: monitor.timeline("story-1") == ["first_seen"])
    site.pages["/mill"] = page(HEADLINE, body("Six"))

    (hook,) = eventually(lambda: site.seen("/hook"))
    (signature := signatures.Signature("sesame", hook.headers)).update(hook.body)
    assert signature.is_valid()
    assert json.loads(hook.body)["proposed_headline"] == "Six injured in fire at Orlby flour mill"
    (mail,) = eventually(lambda: mailbox.messages)
    text = mail.get_body(("plain",)).get_content()
    assert mail["subject"] == f"Stale headline: {HEADLINE}"
    for part in (
        "⟦Six⟧ injured in fire",
        "⟦Four⟧ people",
        "⟦Six⟧ people",
        f"{site.url}/mill",
        "desk.example.org/#story=story-1",
    ):
        assert part in text
    assert "hunter2" not in monitor.log + monitor.get("/metrics").text


def test_a_held_revision_is_decided_when_its_embargo_ends(either_runtime):
    monitor, until = either_runtime(), datetime.now(UTC) + timedelta(seconds=5)
    monitor.submit(mill(1), mill(2, "Eleven", embargoed_until=until.isoformat()))
    (proposal,) = eventually(monitor.proposals)
    assert datetime.fromisoformat(proposal["created_at"]) >= until
    assert proposal["proposed_headline"].startswith("Eleven injured")
    eventually(lambda: monitor.timeline("mill") == ["first_seen", "held", "stale"])
    assert "Eleven" not in monitor.log


def test_a_dismissal_reaches_the_detector_the_cms_and_the_training_data(either_runtime, site):
    site.pages["/cms"] = (200, {}, "")
    monitor = either_runtime(cms_webhook=f"{site.url}/cms")
    monitor.submit(mill(1), mill(2, "Six"))
    path = f"/v1/proposals/{eventually(monitor.proposals)[0]['proposal_id']}/verdict"
    time.sleep(0.5)
    assert monitor.post(
        path, {"action": "dismiss", "reason": "The headline still fits", "editor": "Night desk"}
    ).is_success
    second = monitor.post(path, {"action": "accept"})
    assert (second.status_code, second.json()["detail"]) == (409, "Night desk has already dismissed this.")
    assert json.loads(eventually(lambda: site.seen("/cms"))[0].body)["action"] == "dismiss"
    eventually(lambda: monitor.proposals(status="resolved")[0]["sequence"] == 2)

    monitor.submit(mill(3, body=body("Six") + "\nIt rained."), mill(4, "Nine"))
    eventually(lambda: monitor.timeline("mill") == ["first_seen", "stale", "dismiss", "fits", "stale"])
    pair = parsed(monitor.get("/v1/feedback?shape=training").text)
    assert [(r["headline"], r["body"]) for r in pair] == [(HEADLINE, body()), (HEADLINE, body("Six"))]


def test_a_story_that_comes_back_after_expiry_gets_a_higher_sequence(either_runtime):
    monitor = either_runtime(expire_days=3 / 86_400)
    monitor.submit(mill(1), mill(2, "Six"))
    (closed,) = eventually(lambda: monitor.proposals(status="resolved"))
    assert closed["reason"] == "The story has gone quiet."
    monitor.submit(mill(1), mill(2, "Nine"))
    assert eventually(monitor.proposals)[0]["sequence"] > closed["sequence"]
    eventually(lambda: monitor.timeline("mill") == ["first_seen", "stale"] * 2)


def test_the_reader_decides_in_order_and_as_replay_does(either_runtime):
    update = f"{body()}\nUPDATE: The number of people hurt has risen to nine, the fire service said."
    history = [mill(1), mill(2, body=update), mill(3, body=update, headline="Nine injured in Orlby flour mill fire")]
    others = [mill(1, article_id="slip", headline="Forty injured in fire at Orlby flour mill"), mill(1, article_id="b")]
    monitor = either_runtime(detector="reader")
    monitor.submit(*history[:2], *others)
    eventually(lambda: len(monitor.proposals()) == 2)
    expected = [d.proposal for d in decide(*history[:2], *others, detector="reader") if d.proposal]
    found = {(p["proposal_id"], p["score"], p["kind"], *p["stale_words"]) for p in monitor.proposals()}
    assert found == {(p.proposal_id, p.score, "wrong", *p.stale_words) for p in expected}
    monitor.submit(history[2])
    eventually(lambda: monitor.timeline("mill") == ["first_seen", "stale", "retitled"])
    alone = monitor.post("/v1/check", {"new": others[0]}).json()
    assert (alone["outcome"], alone["stale_words"]) == ("stale", ["Forty"])
