import asyncio
import csv
import json
from functools import partial

import pytest

from monitor.newsroom.alerts.channels import alert_sender
from monitor.newsroom.alerts.notifier import Notifier
from monitor.newsroom.alerts.outbox import Outbox
from monitor.newsroom.alerts.wording import compose, story_link
from monitor.newsroom.desk.export import spreadsheet_row
from monitor.settings import Channel
from tests.support.processes import eventually
from tests.support.stories import body, decide, mill

HOSTILE = "@everyone <!channel> <at>all</at> *bold* [link](https://x.example) `code`\r\nBcc: spy@example.org"


def proposals(*revisions, **fields):
    return [d.proposal.model_copy(update=fields) for d in decide(mill(1), *revisions) if d.proposal]


@pytest.fixture
async def alerts(database, site):
    tasks = []

    def alerts(settle=0.0, **channels):
        channels = [
            Channel(name=name, url=f"{site.url}/{name}", **routes) for name, routes in (channels or {"a": {}}).items()
        ]
        notifier = Notifier(database, channels, settle)
        for channel in channels:
            site.pages.setdefault(f"/{channel.name}", (200, {}, ""))
            sent = partial(notifier.sent, channel.name)
            tasks.append(asyncio.create_task(Outbox(database).deliver(channel.name, alert_sender(channel, None), sent)))
        return notifier

    yield alerts
    for task in tasks:
        task.cancel()


async def drained(database, left=0):
    await asyncio.to_thread(eventually, lambda: database.value("SELECT count(*) FROM outbox") == left)


def tolls(site, channel="a"):
    return [json.loads(request.body)["proposed_headline"].split()[0] for request in site.seen(f"/{channel}", 200)]


async def test_five_quick_changes_give_one_alert_with_the_newest(alerts, database, site):
    notifier = alerts(settle=0.5)
    for proposal in proposals(*(mill(n, toll) for n, toll in enumerate(("Five", "Six", "Seven", "Eight", "Nine"), 2))):
        notifier.record(proposal)
    await drained(database)
    assert tolls(site) == ["Nine"]


async def test_a_resolved_proposal_gives_none_even_if_it_is_redelivered(alerts, database, site):
    notifier, (opened, closed) = alerts(settle=0.3), proposals(mill(2, "Six"), mill(3))
    for proposal in (opened, closed, opened):
        notifier.record(proposal)
    await drained(database)
    assert site.requests == []


async def test_a_channel_can_take_only_wrong_headlines(alerts, database, site):
    notifier = alerts(a={"kinds": ["wrong"]}, b={})
    for sequence, kind in enumerate(("behind", "wrong"), start=1):
        notifier.record(*proposals(mill(2, "Six"), kind=kind, sequence=sequence))
        await drained(database)
    kinds = {name: [json.loads(request.body)["kind"] for request in site.seen(f"/{name}")] for name in "ab"}
    assert kinds == {"a": ["wrong"], "b": ["behind"]}


def test_an_alert_says_its_kind_and_which_title_and_quotes_the_story_once():
    alert = compose(*proposals(mill(2, "Six"), title="seo"), None)
    assert alert.title.startswith("Stale SEO title: Four")
    assert ("Why it is wrong: " in alert.body, alert.body.count("people have been injured")) == (True, 2)


async def test_the_same_advice_is_not_alerted_twice(alerts, database, site):
    notifier = alerts()
    for proposal in proposals(mill(2, "Six"), mill(3, body=body("Six") + "\nIt rained."), mill(4, "Nine")):
        notifier.record(proposal)
        await drained(database)
    assert tolls(site) == ["Six", "Nine"]


async def test_routes(alerts, database, site):
    notifier = alerts(
        news={"sections": ["NEWS"]}, sport={"sections": ["Sport"]}, wire={"sources": ["Wire"]}, sure={"min_score": 0.9}
    )
    notifier.record(proposals(mill(2, "Six"), section="News", score=0.7)[0])
    await drained(database)
    assert [request.path for request in site.requests] == ["/news"]


async def test_a_dead_channel_delays_no_other_and_loses_nothing(alerts, database, site):
    site.pages["/dead"] = (429, {"Retry-After": "1"}, "")
    alerts(dead={}, live={}).record(proposals(mill(2, "Six"))[0])
    await drained(database, left=1)
    await asyncio.to_thread(eventually, lambda: site.seen("/dead"))
    assert (tolls(site, "live"), tolls(site, "dead")) == (["Six"], [])
    site.pages["/dead"] = (200, {}, "")
    await drained(database)
    assert tolls(site, "dead") == ["Six"]


def test_article_text_cannot_act_in_a_chat():
    (proposal,) = proposals(
        mill(2, "Six"), current_headline=HOSTILE, reason=HOSTILE, url="https://x.example/<!here>|@everyone"
    )
    text = "\n".join(compose(proposal, None))
    assert [live for live in ("@everyone", "<", ">", "*", "`", "](", "\r", "\nBcc") if live in text] == []
    assert story_link("javascript:alert(1)") is None


async def test_a_chat_service_gets_the_inert_text(site):
    site.pages["/hooks/token"] = (200, {}, "ok")
    (proposal,) = proposals(mill(2, "Six"), current_headline=HOSTILE)
    await alert_sender(Channel(name="chat", url=f"mmost://127.0.0.1:{site.port}/token"), None)(proposal.encode())
    text = json.loads(site.requests[0].body)["text"]
    assert ("everyone" in text, "@everyone" in text) == (True, False)


async def test_article_text_cannot_add_a_mail_header_or_markup(mailbox):
    (proposal,) = proposals(mill(2, "Six"), current_headline=HOSTILE + " <img src=x>")
    await alert_sender(Channel(name="mail", url=mailbox.url), None)(proposal.encode())
    (mail,) = mailbox.messages
    assert mail["bcc"] is None
    assert mail.get_body(("html",)) is None


def test_a_formula_stays_text_in_a_spreadsheet():
    (cells,) = csv.reader([spreadsheet_row(["=1+1", " @SUM(A1)", "-2", "Plain", -2])])
    assert cells == ["'=1+1", "' @SUM(A1)", "'-2", "Plain", "-2"]
