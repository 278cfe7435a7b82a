"""Pages, wires and exports as they really come. Every story is made up."""

import json
import time
import tracemalloc
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from monitor.intake.documents import ReadOptions
from monitor.intake.read import read_files
from monitor.settings import Settings
from monitor.text.normalise import normalise_body
from tests.intake.test_reading import read
from tests.support.servers import page
from tests.support.stories import HEADLINE, body, decide, mill, outcomes, update

PARAGRAPHS = "".join(f"<p>{line}</p>" for line in body().split("\n"))
LINK = '<link rel="canonical" href="https://example.org/mill">'


def described(**fields):
    return f'<script type="application/ld+json">{json.dumps({"@type": "NewsArticle"} | fields)}</script>'


def nitf(docdata, headline=HEADLINE):
    return f"<nitf><head>{docdata}</head><body><body.head><hl1>{headline}</hl1></body.head><body.content>{PARAGRAPHS}</body.content></body></nitf>"


def item(*parts):
    return f'<rss xmlns:wp="http://wordpress.org/export/1.2/"><channel><item><guid>1</guid><description>Text.</description>{"".join(parts)}</item></channel></rss>'


@pytest.mark.parametrize(
    "markup",
    [
        page(HEADLINE, body()).replace("</head>", described(articleBody="A mill is alight.") + "</head>"),
        page(HEADLINE, body()).replace("</head>", described(headline="Orlby fire: what we know") + "</head>"),
        page(HEADLINE, body()).replace("<nav>", "<h1><a href='/'>Orlby Courier</a></h1><nav>").replace("article>", "div>"),
        page(HEADLINE, body()).replace("h1>", "h2>").replace("<nav>", "<h1>Courier</h1><nav>").replace("<title>", f"<title>{HEADLINE} | "),
        page(HEADLINE, f"{HEADLINE}\n{body()}"),
        page(HEADLINE, "Loading").replace("</head>", described(articleBody=body()) + "</head>"),
    ],
    ids=["a summary in articleBody", "an SEO title", "a logo", "an h2 under a logo", "a repeated headline", "only JSON-LD"],
)  # fmt: skip
def test_a_page_gives_what_its_reader_sees(markup):
    (revision,) = read(markup.replace("</head>", f"{LINK}</head>"))
    assert (revision.headline, revision.body) == (HEADLINE, body())


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        ("<p>A fire at the mill has left<br>four people hurt.</p>", "A fire at the mill has left four people hurt."),
        ("The fire at the flour mill, which began before dawn, hurt\nfour people and closed the towpath, said the town's mayor\nAda Orlby on Monday.\n\nIt is out.", "The fire at the flour mill, which began before dawn, hurt four people and closed the towpath, said the town's mayor Ada Orlby on Monday.\nIt is out."),
        ("Four were hurt.Crews are there.", "Four were hurt. Crews are there."),
        ("<h2>What happened at the mill</h2><p>Crews came.</p><ul><li>flour</li><li>bran</li></ul>", "What happened at the mill\nCrews came.\nflour\nbran"),
    ],
)  # fmt: skip
def test_sentences_come_whole_and_apart(raw, text):
    assert normalise_body(raw) == text


def test_evidence_shows_a_change_at_the_end_of_a_long_sentence():
    opening = "The service, " + "which had sent crews from near and far, " * 30
    (evidence,) = update(
        HEADLINE, *(f"{opening}said {toll} people were injured." for toll in ("four", "six"))
    ).proposal.evidence
    assert (evidence.old.endswith("four people were injured."), evidence.new.endswith("six people were injured.")) == (
        True,
        True,
    )


def test_arcs_lists_and_quotations_are_kept():
    text = {"type": "text", "content": "Four hurt."}
    elements = [
        text,
        {"type": "list", "items": [text]},
        {"type": "quote", "content_elements": [text]},
        {"type": "gallery", "content_elements": [text]},
    ]
    assert read({"_id": "a", "content_elements": elements})[0].body.count("Four hurt.") == 3


@pytest.mark.parametrize(
    "document",
    [
        f"<NewsML><NewsItem><Identification><NewsIdentifier><NewsItemId>7</NewsItemId><RevisionId>2</RevisionId></NewsIdentifier></Identification><NewsLines><HeadLine>{HEADLINE}</HeadLine></NewsLines><ContentItem><DataContent>{PARAGRAPHS}</DataContent></ContentItem></NewsItem></NewsML>",
        {"status": "ok", "data": {"items": [{"meta": {}, "item": {"uri": "7", "headline": HEADLINE, "body_html": PARAGRAPHS}}]}},
        nitf("<docdata/>"),
        nitf('<docdata><doc-id id-string="7"/></docdata>', f"UPDATE\n   2-{HEADLINE}"),
        f"<rss><channel><item><guid>7</guid><title>{HEADLINE}</title><description><![CDATA[{PARAGRAPHS}]]></description></item></channel></rss><br>Cached in 2 ms",
        {"found": 1, "posts": [{"ID": 7, "site_ID": 1, "title": HEADLINE, "content": PARAGRAPHS, "status": "publish"}]},
    ],
    ids=["NewsML 1", "an envelope", "NITF with no id", "a wrapped prefix", "junk after a feed", "WordPress.com"],
)  # fmt: skip
def test_ordinary_input_is_read(document):
    assert [(revision.headline, revision.body) for revision in read(document)] == [(HEADLINE, body())]


@pytest.mark.parametrize(
    ("document", "article_id", "status"),
    [
        (item("<wp:status>draft</wp:status>"), "1", "draft"),
        (item("<wp:status>future</wp:status>"), "1", "draft"),
        (item("<wp:status>trash</wp:status>"), "1", "withdrawn"),
        (nitf('<docdata management-status="canceled" management-doc-idref="1"><doc-id id-string="2"/></docdata>'), "1", "withdrawn"),
        ('<newsItem guid="1"><itemMeta><pubStatus uri="http://cv.iptc.org/newscodes/pubstatusg2/withheld"/></itemMeta></newsItem>', "1", "withdrawn"),
    ],
)  # fmt: skip
def test_statuses(document, article_id, status):
    assert [(revision.article_id, revision.status) for revision in read(document)] == [(article_id, status)]


def test_a_story_dated_next_week_is_held_and_a_slip_makes_nothing_late():
    now = datetime.now(UTC)
    assert read(item(f"<pubDate>{now + timedelta(days=7):%a, %d %b %Y %T} GMT</pubDate>"))[0].is_held(now)
    dated = (mill(None, revised_at="2092-01-01"), mill(None, "Six", revised_at="2030-05-01"))
    assert outcomes(*dated) == ["first_seen", "stale"]


def test_the_newsrooms_time_zone():
    def hour(document, zone):
        (found,) = read(document, timezone=zone and ZoneInfo(zone))
        return getattr(found, "cause", None) or f"{found.revised_at:%H:%M}"

    ist = mill(1, revised_at="1 May 2020 12:00 IST")
    assert [hour(ist, zone) for zone in ("Asia/Kolkata", "Europe/Dublin")] == ["06:30", "11:00"]
    assert "set `timezone`" in hour(ist, None)
    assert hour(item("<pubDate>Fri, 01 May 2020 12:00:00 IST</pubDate>"), "Asia/Kolkata") == "06:30"
    assert hour(mill(1, revised_at="2020-05-01 12:00"), "America/Chicago") == "17:00"
    assert (
        hour(
            {"id": 1, "title": {"raw": "A"}, "content": {"raw": "B"}, "modified_gmt": "2020-05-01T12:00:00"},
            "America/Chicago",
        )
        == "12:00"
    )


def test_wordpress_revisions_are_replayed_oldest_first():
    listed = [
        {"id": n, "parent": 1, "title": {"rendered": HEADLINE}, "content": {"rendered": body(toll)}}
        for n, toll in ((10, "Six"), (9, "Four"))
    ]
    assert [revision.version for revision in read(listed)] == [9, 10]


def test_a_wordpress_post_has_what_alerts_are_routed_by():
    post = {
        "id": 7,
        "title": {"rendered": HEADLINE},
        "content": {"rendered": PARAGRAPHS},
        "guid": {"rendered": "https://example.org/blog/?p=7"},
        "excerpt": {"rendered": "<p>Four in hospital.</p>"},
        "yoast_head_json": {"title": "Mill fire: four hurt - Courier", "og_title": HEADLINE, "og_site_name": "Courier"},
        "_embedded": {"author": [{"name": "Night desk"}], "wp:term": [[{"name": "Fire &amp; rescue"}]]},
    }
    (found,), (made_up,) = read(post), read(post | {"excerpt": {"rendered": PARAGRAPHS}})
    assert (found.section, found.author) == ("Fire & rescue", "Night desk")
    assert found.edit_url == "https://example.org/blog/wp-admin/post.php?post=7&action=edit"
    assert (found.titles, list(made_up.titles)) == (
        {"standfirst": "Four in hospital.", "seo": "Mill fire: four hurt"},
        ["seo"],
    )
    assert decide(mill(1, author="Night desk"), mill(2, "Six"))[1].proposal.author == "Night desk"


def test_stray_spaces_in_a_mapping():
    mapping = Settings(mapping={"article_id ": " story.key\xa0", "body": "Story text"}).mapping
    assert read({"story": {"key": 7}, "Story text": "Hurt."}, mapping=mapping)[0].article_id == "7"
    assert read("story.key,Story\xa0text \n7,Hurt.", mapping=mapping)[0].body == "Hurt."


def test_an_empty_file_is_refused(tmp_path):
    (path := tmp_path / "empty.jsonl").write_text("\n")
    assert [record.error for record in read_files([str(path)], ReadOptions())] == ["it holds no records"]


@pytest.mark.parametrize(
    "piece", ["<div/>", "<div></b>", "<b><div></b>", "<div><object></div></object>", "<svg><div/>"]
)
def test_html_that_only_seems_shallow_is_refused_at_once(piece):
    started = time.process_time()
    (letter,) = read(mill(1, body=piece * 60_000))
    assert ("nested deeper" in letter.cause, time.process_time() - started < 0.5) == (True, True)


def test_a_drawing_is_not_deep():
    assert read(mill(1, body="<p>Hurt.</p><svg>" + "<path d='M0 0'/>" * 2000 + "</svg>"))[0].body == "Hurt."


def test_deep_rss_is_refused():
    for tail in ("", "&"):
        assert "deeper" in read(item(tail, "<a>" * 600, "</a>" * 600))[0].cause


def test_json_of_empty_objects_is_refused_before_it_is_built():
    data = b"[" + b"{}," * 3_000_000 + b"{}]"
    tracemalloc.start()
    (letter,) = read(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ("too many values" in letter.cause, peak < 6 * len(data)) == (True, True)
