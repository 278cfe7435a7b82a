import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from export.checkpoint import Checkpoint
from monitor.generator.bart.decoding import Hypothesis, beam_search
from monitor.generator.bart.generator import SHIPPED_ADAPTER, BartGenerator, load_bart
from monitor.generator.base import StaleStory
from monitor.generator.guard import Guard
from monitor.generator.house_style import in_house_style, in_sentence_case
from monitor.generator.propose import Proposer
from monitor.messages import Job
from monitor.settings import Settings
from tests.support.processes import json_lines, parsed, run, succeed
from tests.support.stories import HEADLINE, body, core, decide, mill, update

VOTE = (
    "Harbour board to vote on new ferry berth",
    "The harbour board will vote on plans for a new ferry berth on Monday.",
    "The harbour board has approved plans for a new ferry berth.",
)
BRIEFS = [StaleStory(*VOTE), StaleStory(HEADLINE, body(), body("Six")), StaleStory("", "", body())]


@pytest.fixture(scope="module")
def bart():
    return next(generator for generator in core("bart")[1].generators if isinstance(generator, BartGenerator))


@pytest.mark.parametrize(
    ("candidate", "refusal"),
    [
        ("Six injured in fire at Orlby flour mill", None),
        ("6 injured in Orlby mill fire", None),
        (HEADLINE, "copy"),
        ("Four injured in Orlby mill fire", "replaced_value"),
        ("Seven injured in fire at Orlby flour mill", "number"),
        ("Six injured in fire at Marram flour mill", "name"),
        ("Six killed in fire at Orlby flour mill", "moved_number"),
        ("Six injured in arson at Orlby flour mill", "word"),
        ("Six not injured in fire at Orlby flour mill", "negation"),
        ("Six injured in 'riverside fire' at Orlby flour mill", "quotation"),
        ("Six injured in fire at", "garbled"),
        ("Six injured in fire at Orlby flour mill,", "garbled"),
        ("Six injured in fire at Orlby flour mill fire", "garbled"),
        ("Six " + "injured " * 30, "length"),
    ],
)
def test_the_guard(candidate, refusal):
    assert Guard(StaleStory(HEADLINE, body(), body("Six")), 160).refusal(candidate) == refusal


@pytest.mark.parametrize(
    ("text", "headline", "styled"),
    [
        ("Board approves plan for the pier.", "Board to Vote on Plan for the Pier", "Board Approves Plan for the Pier"),
        ("Board approves 'bold' plan", "Board weighs ‘bold’ plan", "Board approves ‘bold’ plan"),
        ("Board approves plan", "BOARD WEIGHS PLAN", "BOARD APPROVES PLAN"),
        ("Board fines eight firms", "Board fines 7 firms", "Board fines 8 firms"),
        ("Board fines twelve firms", "Board fines 11 firms", "Board fines 12 firms"),
        ("Board fines eight firms", "Board fines 11 firms", "Board fines eight firms"),
        ("8 firms fined", "Seven firms fined", "Eight firms fined"),
        ("Fares rise 8%", "Fares rise seven percent", "Fares rise 8%"),
        ("Ferry sold to U.S", "Ferry may go to U.S.", "Ferry sold to U.S."),
        ("U.K buys ferry", "Norway buys ferry", "U.K. buys ferry"),
        ("U.S buys ferry", "U.S eyes ferry", "U.S buys ferry"),
    ],
)
def test_house_style(text, headline, styled):
    assert in_house_style(text, headline) == styled


@pytest.mark.parametrize(
    ("headline", "cased"),
    [
        ("Orlby Board to Weigh Plan for Long-Closed Pier", "Orlby Board to weigh plan for long-closed pier"),
        ("Board Weighs U.K. Grant for Marram and the NHS", "Board weighs U.K. grant for Marram and the NHS"),
        ("Board weighs plan for Orlby Pier", "Board weighs plan for Orlby Pier"),
        ("BOARD WEIGHS PLAN", "BOARD WEIGHS PLAN"),
    ],
)
def test_a_title_case_headline_is_shown_as_the_story_writes_its_words_and_gets_its_capitals_back(headline, cased):
    story = "The Orlby Board met on the long-closed pier. Plan B was dropped."
    assert in_sentence_case(headline, headline, story) == cased
    assert in_house_style(cased, headline) == headline


def test_the_reader_may_judge_a_verb_that_the_story_lacks_but_no_other_word():
    guard = Guard(StaleStory(*VOTE), 160, before_reader=True)
    texts = "Harbour board endorses new ferry berth", "Harbour boar approves berth", "Board narrowly approves berth"
    assert list(map(guard.refusal, texts)) == [None, "word", "word"]


@pytest.mark.parametrize(("past", "present"), [("slid", "Slide"), ("swung", "Swing"), ("sprang", "Spring")])
def test_an_irregular_verb_of_the_story_may_stand_in_the_present_tense(past, present):
    story = StaleStory("Orlby Mills Shares Stay Flat", "", f"Shares in Orlby Mills {past} on Tuesday.")
    assert Guard(story, 160).refusal(f"Orlby Mills Shares {present}") is None
    assert Guard(story, 160).refusal("Orlby Mills Shares Soar") == "word"


@pytest.mark.parametrize(
    ("headline", "lead", "candidate", "refusal"),
    [
        ("Board to shut pier", "The board has shut the pier.", "Trump shuts pier", "word"),
        ("Board to shut pier", "The board has shut the pier.", "Board and Banks shut pier", "word"),
        ("Skipper to sell boat", "The skipper, Julian Marr, has sold his boat.", "Skipper Julia sells boat", "name"),
        ("Skipper to sell boat", "The skipper, Anne Marr, has sold her boat.", "Skipper Ann sells boat", "name"),
        ("Skipper to sell boat", "The skipper has sold a boat to the Russian navy.", "Skipper sells boat to Russia", None),
        ("Skipper to sell boat", "The skipper has sold a boat to the U.S. navy.", "Skipper sells boat to US navy", None),
        ("12 dead in Orlby ferry fire", "The captain was arrested over a ferry fire in which 12 died.", "Captain arrested over Orlby ferry fire", "worst_fact"),
        ("12 dead in Orlby ferry fire", "The captain was arrested over a ferry fire in which 12 died.", "Captain arrested after Orlby ferry fire kills 12", None),
        ("Orlby lido shuts for winter", "The mayor has resigned.", "The mayor has resigned", "subject"),
    ],
)  # fmt: skip
def test_a_candidate_keeps_the_storys_names_its_subject_and_its_dead(headline, lead, candidate, refusal):
    assert Guard(StaleStory(headline, "", lead), 160, before_reader=True).refusal(candidate) == refusal


def test_a_denial_is_not_turned_into_a_claim():
    guard = Guard(StaleStory("", "", "The lido will not reopen this summer."), 160)
    assert [guard.refusal(text) for text in ("Lido to reopen this summer", "Lido will not reopen")] == [
        "negation",
        None,
    ]


@pytest.mark.parametrize(
    ("headline", "lead", "unsafe", "refusal", "safe"),
    [
        ("Trawler was overloaded, police say", "A trawler was overloaded with crates, police said.", "Trawler was overloaded", "attribution", "Trawler was overloaded with crates, police say"),
        ("Trawler was overloaded, police believe", "Police believe that a trawler was overloaded with crates.", "Trawler was overloaded with crates", "attribution", "Police believe trawler was overloaded with crates"),
        ("Lido water is unsafe, study finds", "A study found that the lido's water is dirty.", "Lido water is dirty", "attribution", "Lido water is dirty, study finds"),
        ("Skipper was asleep - inquest told", "The skipper was drunk, an inquest was told.", "Skipper was drunk", "attribution", "Skipper was drunk - inquest told"),
        ("Marr wins Orlby seat, according to poll", "Lund has won the Orlby seat, according to a poll.", "Lund wins Orlby seat", "attribution", "Lund wins Orlby seat, according to poll"),
        ("More than 20 boats sink in gale", "In all, 27 boats sank in the gale.", "More than 27 boats sink in gale", "limit", "27 boats sink in gale"),
        ("Mill to cut at least 300 jobs", "The mill will cut up to 450 jobs.", "Mill to cut at least 450 jobs", "limit", "Mill to cut up to 450 jobs"),
        ("Pier repairs cost nearly £2m", "The pier's repairs cost over £3m.", "Pier repairs cost nearly £3m", "limit", "Pier repairs cost over £3m"),
        ("Orlby lido may close in winter", "The lido's losses have doubled.", "Orlby lido closes in winter", "hedge", "Orlby lido may close as losses double"),
        ("Mayor faces pier questions", "A video appears to show the mayor kicking a pier sign.", "Video shows mayor kicking pier sign", "hedge", "Video appears to show mayor kicking pier sign"),
        ("Jo Marr: Police find walker's coat", "Sam Marr has appealed for news of her mother Jo.", "Sam Marr: Police find walker's coat", "kicker", "Jo Marr: Sam appeals for news of mother"),
        ("Forty boats sink in Orlby gale, owners say", "Insurers said that most claims had been paid.", "Forty boats sink in Orlby gale, insurers say", "attribution", "Orlby gale: Most boat claims paid, insurers say"),
        ("Ferry firm plans sale", "A ferry firm has raised NZ$50m ($30m) in a sale.", "Ferry firm raises NZ$30m", "moved_number", "Ferry firm raises NZ$50m"),
    ],
)  # fmt: skip
def test_a_claim_keeps_what_qualifies_it(headline, lead, unsafe, refusal, safe):
    guard = Guard(StaleStory(headline, "", lead), 160)
    assert (guard.refusal(unsafe), guard.refusal(safe)) == (refusal, None)


def test_an_attribution_may_go_once_the_story_states_the_fact():
    story = StaleStory("Marr wins Orlby seat, poll suggests", "", "Jo Marr has won the Orlby seat.")
    assert Guard(story, 160).refusal("Marr wins Orlby seat") is None


@pytest.mark.parametrize(
    ("headline", "old", "new", "mended"),
    [
        ("More than 20 boats sink in gale", "More than 20 boats", "Some 27 boats", "27 boats sink in gale"),
        ("More than 20 boats sink in gale", "More than 20 boats", "Over 30 boats", "More than 30 boats sink in gale"),
        ("Over 200 boats sink in gale", "Over 200 boats", "Nearly 300 boats", "Nearly 300 boats sink in gale"),
        ("Gale sinks at least 20 boats", "At least 20 boats", "Some 27 boats", "Gale sinks at least 27 boats"),
        ("Gale sinks at least 20 boats", "At least 20 boats", "Up to 45 boats", "Gale sinks up to 45 boats"),
        ("Gale sinks up to £2m of boats", "Up to £2m of boats", "Over £3m of boats", "Gale sinks over £3m of boats"),
        ("Gale sinks more than a dozen boats", "More than a dozen boats", "Some 27 boats", "Gale sinks 27 boats"),
        ("Gale sinks nearly £2m of boats", "Nearly £2m of boats", "Almost £3m of boats", "Gale sinks nearly £3m of boats"),
        ("Boats sunk in gale top 20", "Over 20 boats", "Some 27 boats", "Boats sunk in gale top 27"),
        ("Row over three boats sunk in gale", "Three boats", "Four boats", "Row over four boats sunk in gale"),
    ],
)  # fmt: skip
def test_a_replaced_figure_takes_a_limit_that_is_true(headline, old, new, mended):
    bodies = (f"{boats} sank in a gale at Orlby." for boats in (old, new))
    assert update(headline, *bodies, generator="substitution").proposal.proposed_headline == mended


def test_bart_follows_the_news():
    proposal = update(*VOTE, generator="auto").proposal
    assert (proposal.proposed_headline.startswith("Harbour board approves "), proposal.generator) == (True, "bart")
    assert proposal.model.startswith("bart-base-")


def test_the_pointer_network_is_shipped_and_writes_words():
    (written,) = core("pointer")[1].generators[0].write([StaleStory(*VOTE)])
    assert written[0].text.startswith("Harbour board")


def test_copy_leaves_the_flag_with_no_text():
    decision = decide(mill(1), mill(2, "Six"), generator="copy")[1]
    assert (decision.outcome, decision.proposal.proposed_headline) == ("stale", None)


@pytest.mark.slow
@pytest.mark.parametrize("beams", [1, 4])
def test_the_search_finds_what_transformers_finds_or_better(beams, in_float32):
    """In float32: in int8 a near tie can fall either way."""
    bart, reference = in_float32
    for prompt in map(bart.prompt, BRIEFS):
        (found,) = beam_search(bart.model, bart.model.encode([prompt]), beams, [[]])
        expected = reference(prompt, beams)
        assert found[0].tokens == expected[0].tokens
        assert found[0].log_prob == pytest.approx(expected[0].log_prob, abs=0.01)
        assert all(ours.log_prob > theirs.log_prob - 0.01 for ours, theirs in zip(found, expected, strict=True))


@pytest.fixture(scope="module")
def in_float32():
    torch, peft, transformers = map(pytest.importorskip, ("torch", "peft", "transformers"))
    base = transformers.BartForConditionalGeneration.from_pretrained(Checkpoint.at(str(SHIPPED_ADAPTER)).folder())
    model = peft.PeftModel.from_pretrained(base, SHIPPED_ADAPTER).merge_and_unload().eval()

    @torch.no_grad()
    def reference(prompt, beams):
        search = {"num_beams": beams, "num_return_sequences": beams, "no_repeat_ngram_size": 2 * (beams > 1)}
        inputs, found = torch.tensor([prompt]), []
        for row in model.generate(inputs, **search, length_penalty=0.0, max_new_tokens=48, forced_bos_token_id=0):
            row = row[row != 1]
            log_probs = model(inputs, decoder_input_ids=row[None, :-1]).logits[0].log_softmax(-1)
            found.append(Hypothesis(tuple(row[2:-1].tolist()), log_probs[range(1, len(row) - 1), row[2:]].sum().item()))
        return found

    return BartGenerator(load_bart(None, Settings().cache_dir, "cpu", 0, "float32"), 1), reference


def test_a_proposal_does_not_depend_on_its_batch(bart):
    for story, together in zip(BRIEFS, bart.write(BRIEFS), strict=True):
        (alone,) = bart.write([story])
        assert [c.text for c in together] == [c.text for c in alone]
        assert [c.log_prob for c in together] == pytest.approx([c.log_prob for c in alone], abs=1e-4)


def test_twenty_beams_differ_and_repeat_no_bigram(bart):
    (found,) = beam_search(bart.model, bart.model.encode([bart.prompt(BRIEFS[0])]), 20, [[]])
    assert len({h.tokens for h in found}) == 20
    assert all(len(set(zip(h.tokens, h.tokens[1:], strict=False))) == len(h.tokens) - 1 for h in found)


def test_a_job_that_breaks_the_model_is_isolated_and_falls_back(bart):
    class Brittle:
        def write(self, stories):
            if any("Nine" in story.change.new_body for story in stories):
                raise RuntimeError("out of memory")
            return bart.write(stories)

    opened = decide(mill(1), mill(2, "Six"), generator="copy")[1].proposal
    jobs = [Job(proposal=opened, old_body=body(), new_body=body(toll)) for toll in ("Six", "Nine", "Ten")]
    proposer = Proposer([Brittle(), *core()[1].generators])
    assert [(p.proposed_headline.split()[0], p.generator) for p in proposer.propose(jobs)] == [
        ("Six", "bart"), ("Nine", "substitution"), ("Ten", "bart"),
    ]  # fmt: skip
    assert replace(proposer, generators=[Brittle()]).propose(jobs[1:2]) == [opened]


def test_cuda_is_never_a_silent_fallback():
    import onnxruntime

    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("this machine has CUDA")
    result = run("demo", "--once", "--device", "cuda")
    assert (result.returncode, "onnxruntime-gpu" in result.stderr) == (2, True)


@pytest.mark.slow
def test_two_first_uses_build_one_model_which_then_works_offline(tmp_path, monkeypatch, bart):
    def propose(_):
        text = succeed(
            "replay", "-", "--generator", "bart", input=json_lines([mill(1), mill(2, "Six")]), cache_dir=tmp_path
        )
        return parsed(text)[0]["proposed_headline"]

    with ThreadPoolExecutor() as pool:
        assert set(pool.map(propose, range(2))) == {"Six injured in fire at Orlby flour mill"}
    (folder,) = (path for path in (tmp_path / "models").iterdir() if path.is_dir())
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    assert propose(0).startswith("Six")

    (folder / "decoder.onnx").write_bytes(b"cut short")
    assert "missing or incomplete" in run("demo", "--once", "--model", folder).stderr


def test_the_shipped_models_are_small_pinned_and_no_pickles():
    files = [path for path in SHIPPED_ADAPTER.parent.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 30_000_000
    assert {path.suffix for path in files} <= {".json", ".safetensors", ".npz"}
    assert len(json.loads((SHIPPED_ADAPTER / "adapter_config.json").read_text())["revision"]) == 40


def test_a_folder_that_is_no_model_is_named(tmp_path):
    with pytest.raises(Exception, match="is not a model"):
        load_bart(tmp_path, Settings().cache_dir, "cpu", 0)


@pytest.mark.parametrize(
    ("old", "new", "proposed"),
    [
        ("Dozens of", "450", "450 homes flooded"),
        ("98", "Hundreds of", "Hundreds of homes flooded"),
        ("Dozens of", "98", None),
    ],
)
def test_vague_amounts(old, new, proposed):
    decision = update(f"{old} homes flooded", f"{old} homes have flooded.", f"{new} homes have flooded.", threshold=1)
    assert (decision.proposal and decision.proposal.proposed_headline) == proposed


def test_title_case_reaches_inside_a_quotation_and_not_past_an_apostrophe():
    styled = in_house_style("'ready and waiting' crew says it's 'fully trained'", "Lifeboat Crew Waits for Orders")
    assert styled == "'Ready and Waiting' Crew Says It's 'Fully Trained'"
