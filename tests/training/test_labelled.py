"""The commands that learn from labelled pairs, end to end on made-up stories and tiny models."""

import json
import shutil
from random import Random

import numpy as np
import pytest

from monitor.detector.calibration import Calibration
from monitor.errors import InputError, ModelError
from monitor.generator.base import Candidate, StaleStory
from monitor.generator.rank import Ranking
from monitor.settings import Settings
from monitor.text.numbers import spell
from tests.support.processes import eventually, json_lines
from tests.support.stories import HEADLINE, body, core, mill, update
from tests.training.test_training import command
from training.corpus.labelled import LabelledPair, is_held_out, read_labelled, read_own_pairs, read_written
from training.models.writer.ranking import candidate_key, fit_ranking, read_labels
from training.synthetic import candidates, placement

PLACES = "Orlby Ternby Marram Fenwick Skarra".split()
SHIPPED_CACHE = Settings().cache_dir


def pair(number):
    place, toll = PLACES[number % 5], spell(2 + number // 5).capitalize()
    old = f"{toll} people have been injured in a fire at a mill in {place}."
    fields = {"headline": f"{toll} injured in {place} mill fire", "old_body": old}
    if number % 3 == 0:
        news = {"new_body": f"The fire at a mill in {place} was a drill, it has emerged.", "stale_words": ["injured"]}
        return fields | news | {"label": "wrong", "mended": f"{place} mill fire was a drill"}
    return fields | {"new_body": old.replace("a fire", "a large fire"), "label": "fits"}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    (folder / "labelled").mkdir()
    for split, numbers in {"train": range(90), "valid": range(90, 120)}.items():
        (folder / "labelled" / f"own-{split}.jsonl").write_text(json_lines(map(pair, numbers)))
    return folder


@pytest.fixture(scope="module")
def tiny_deberta(torch, tmp_path_factory):
    """The reader's real architecture and tokenizer, with random weights."""
    from training.evaluation.export_check import import_deberta
    from training.models.reader.train import ReaderRecipe

    transformers, recipe, folder = import_deberta(), ReaderRecipe(), tmp_path_factory.mktemp("deberta")
    sizes = {"hidden_size": 16, "pooler_hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2}
    config = transformers.AutoConfig.from_pretrained(
        recipe.base, revision=recipe.revision, num_hidden_layers=3, initializer_range=0.3, **sizes
    )
    torch.manual_seed(0)
    transformers.DebertaV2ForSequenceClassification(config).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(recipe.base, revision=recipe.revision).save_pretrained(folder)
    return folder


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch, request):
    """Tiny models stay out of the user's cache."""
    if "tiny_deberta" in request.fixturenames:
        monkeypatch.setenv("HEADLINE_MONITOR_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


def train(data, base, output, *flags):
    return command("train", "reader", "--data", data, "--base", base, "--layers", 2, "--output", output, *flags)


def test_a_gate_and_a_reader_are_trained_exported_and_served(data, tiny_deberta, tmp_path):
    gate = tmp_path / "gate.npz"
    command("train", "gate", "--data", data, "--output", gate)
    train(data, tiny_deberta, tmp_path, "--learning-rate", 0.02, "--classifier", gate)
    assert "Verified" in command(
        "export", tmp_path / "adapter", "--precision", "float32", "--output", tmp_path / "onnx"
    )
    fields = {"detector": "reader", "reader": tmp_path / "onnx", "classifier": gate}
    wrong, fits = (update(*list(pair(n).values())[:3], check_new_headlines=False, **fields) for n in (3, 4))
    assert (wrong.outcome, fits.outcome) == ("stale", "fits")
    flags = [item for name, value in fields.items() for item in (f"--{name}", value)]
    assert "| No earlier version" in command("evaluate", "alerts", data / "labelled" / "own-valid.jsonl", *flags)
    with pytest.raises(ModelError, match="is a reader, not a writer"):
        command("demo", "--once", "--model", tmp_path / "onnx")


def test_a_screen_joins_its_reader_is_exported_with_it_and_keeps_its_alerts(data, tiny_deberta, tmp_path):
    train(data, tiny_deberta, tmp_path, "--learning-rate", 0.02)
    command(
        "train", "screen", tmp_path / "adapter", "--data", data, "--base", tiny_deberta, "--output", tmp_path / "run"
    )
    printed = command("export", tmp_path / "adapter", "--precision", "float32", "--output", tmp_path / "onnx")
    fields = {"detector": "reader", "reader": tmp_path / "onnx"}
    assessor = core(**fields)[0].judge.assessor
    assert printed.count("Verified") == 2 and assessor.screen.model.name != assessor.reader.model.name
    assert assessor.calibration.strict_screen_threshold > 0
    assert update(*list(pair(93).values())[:3], **fields).outcome == "stale"


def test_the_export_gives_what_the_trained_network_gave(torch, data, tiny_deberta, tmp_path):
    from export.checkpoint import Checkpoint
    from monitor.reader.engine import load_onnx_reader
    from training.models.reader.deberta import Deberta

    train(data, tiny_deberta, tmp_path, "--learning-rate", 0.05, "--epochs", 1)
    network = Deberta.of_adapter(Checkpoint.at(str(tmp_path / "adapter")), "cpu")
    ids, types = [1, 500, 900, 2, 700, 2], [0, 3, 1, 0, 5, 0]
    padded = [torch.tensor([[*row, 0, 0]]) for row in (ids, types)]
    labels, tokens = (found[0].detach().numpy() for found in network(*padded, padded[0] > 0))
    served = load_onnx_reader(tmp_path / "adapter", tmp_path, "cpu", 1, "float32").run(ids, types)
    assert np.concatenate(served) == pytest.approx(np.concatenate([labels, tokens[:6]]), abs=1e-3)


def test_a_reader_is_trained_further_with_more_layers_but_not_with_fewer(data, tiny_deberta, tmp_path):
    train(data, tiny_deberta, tmp_path / "two", "--epochs", 1)
    flags = "--epochs", 1, "--share", 0.5, "--start-from", tmp_path / "two" / "adapter"
    train(data, tiny_deberta, tmp_path / "three", *flags, "--layers", 3)
    config = json.loads((tmp_path / "three" / "adapter" / "adapter_config.json").read_text())
    assert config["layers_to_transform"] == [0, 1, 2]
    with pytest.raises(InputError, match="no more than --layers"):
        train(data, tiny_deberta, tmp_path / "one", *flags, "--layers", 1)


def test_a_resumed_reader_ends_where_an_unbroken_one_does_and_notices_other_data(
    data, tiny_deberta, tmp_path, monkeypatch
):
    from training.models.reader import train as reader

    def weights(name, folder=data):
        recipe = reader.ReaderRecipe(str(tiny_deberta), None, layers=2)
        reader.train_reader(recipe, reader.LabelledEpochs(folder), tmp_path / name, "cpu", print)
        return (tmp_path / name / "adapter" / "adapter_model.safetensors").read_bytes()

    monkeypatch.setattr(reader, "_CHECKPOINT_STEPS", 2)
    whole, step, steps = weights("whole"), reader._Trainer.step, []

    def breaking(*arguments):
        steps.append(None)
        if len(steps) == 4:
            raise OSError("the power went")
        return step(*arguments)

    monkeypatch.setattr(reader._Trainer, "step", breaking)
    with pytest.raises(OSError, match="power"):
        weights("broken")
    assert weights("broken") == whole
    (tmp_path / "labelled").mkdir()
    (tmp_path / "labelled" / "own-train.jsonl").write_text(json_lines(map(pair, range(9))))
    with pytest.raises(InputError, match="another data"):
        weights("broken", tmp_path)


def test_each_epoch_has_other_written_pairs_and_none_that_is_held_out(data, tiny_deberta, tmp_path, monkeypatch):
    from tokenizers import Tokenizer

    from training.models.reader import epochs

    written = [pair(1) | {"headline": f"Written story {n}", "story": str(n)} for n in range(60)]
    shutil.copytree(data / "labelled", tmp_path / "labelled")
    (tmp_path / "written").mkdir()
    (tmp_path / "written" / "own-train.jsonl").write_text(json_lines(written))
    assert {p.label for p in read_own_pairs(tmp_path)} == {"wrong", "behind", "fits"} and not read_own_pairs(data)
    monkeypatch.setattr(epochs, "read_own_pairs", lambda _: [])
    tokenizer, source = (
        Tokenizer.from_file(str(tiny_deberta / "tokenizer.json")),
        epochs.LabelledEpochs(tmp_path, written_share=1 / 3),
    )
    texts = ([tokenizer.decode(e.ids) for e in source.examples(n, Random(n), tokenizer)] for n in range(2))
    first, second = ({text.split()[-1] for text in epoch if "Written" in text} for epoch in texts)
    held_out = {p.story for p in read_written(tmp_path) if is_held_out(p)}
    assert len(first) == len(second) > 15 and held_out
    assert not first & second and not (first | second) & held_out


def test_a_student_learns_what_its_teachers_answer_for_unlabelled_pairs_and_real_candidates(
    torch, data, tiny_deberta, tmp_path
):
    from tokenizers import Tokenizer

    from export.checkpoint import Checkpoint
    from training.models.reader.deberta import Deberta
    from training.models.reader.distillation import TaughtEpochs

    teacher, answers = tmp_path / "teacher" / "adapter", tmp_path / "answers.npz"
    train(data, tiny_deberta, teacher.parent, "--learning-rate", 0.02)
    (tmp_path / "labelled").mkdir()
    for split in ("train", "valid"):
        (tmp_path / "labelled" / f"own-{split}.jsonl").write_text(json_lines(map(pair, range(6))))
    (tmp_path / "own-train.jsonl").write_text(json_lines([mill(1, "Four"), mill(2, "Six")]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEADLINE_MONITOR_CACHE_DIR", str(SHIPPED_CACHE))
        command("train", "transfer-set", teacher, teacher, "--data", tmp_path, "--workers", 1, "--output", answers)
    tokenizer = Tokenizer.from_file(str(tiny_deberta / "tokenizer.json"))
    examples = TaughtEpochs(answers).examples(0, Random(0), tokenizer)
    texts = [tokenizer.decode(example.ids) for example in examples]
    for headline in (HEADLINE, HEADLINE.replace("Four", "Six")):
        assert any(text.startswith("Six people") and text.endswith(headline) for text in texts)

    flags = "--transfer-set", answers, "--learning-rate", 0.02, "--batch-size", 4, "--epochs", 8
    train(tmp_path, tiny_deberta, tmp_path / "student", *flags)
    student = Deberta.of_adapter(Checkpoint.at(str(tmp_path / "student" / "adapter")), "cpu")
    wanted = torch.tensor([example.answers for example in examples])
    learned = student.read(examples)[0].softmax(-1)
    assert (learned - wanted).abs().mean() < (wanted.mean(0) - wanted).abs().mean() / 2

    tokenizer.add_tokens(["<new>"])
    with pytest.raises(InputError, match="another vocabulary"):
        TaughtEpochs(answers).examples(0, Random(0), tokenizer)
    with pytest.raises(InputError, match="not a file that `train transfer-set` wrote"):
        train(tmp_path, tiny_deberta, tmp_path / "other", "--transfer-set", tmp_path / "own-train.jsonl")
    with pytest.raises(InputError, match="not an adapter that `train reader` wrote"):
        command("train", "transfer-set", tiny_deberta, "--data", tmp_path)


def test_a_base_whose_labels_are_in_another_order_starts_with_the_same_verdicts(torch, tiny_deberta, tmp_path):
    from export.checkpoint import Checkpoint
    from training.models.reader.deberta import Deberta

    shutil.copytree(tiny_deberta, tmp_path / "other")
    config = json.loads((tiny_deberta / "config.json").read_text())
    assert config["label2id"] == {"contradiction": 0, "entailment": 1, "neutral": 2}
    config["label2id"] = {"entailment": 0, "neutral": 1, "contradiction": 2}
    (tmp_path / "other" / "config.json").write_text(json.dumps(config))
    usual, other = (Deberta(Checkpoint(str(f)), 2, 1, "cpu").trained for f in (tiny_deberta, tmp_path / "other"))
    assert torch.equal(usual["classifier.weight"], other["classifier.weight"][[1, 2, 0]])


def test_editors_verdicts_train_the_reader_further(data, tiny_deberta, tmp_path, start):
    monitor = start("serve").ready()
    monitor.submit(*(mill(n + 1, toll, article_id=name) for name in "ab" for n, toll in enumerate(("Four", "Six"))))
    eventually(lambda: len(monitor.proposals()) == 2)
    for proposal, action in zip(monitor.proposals(), ("accept", "dismiss"), strict=True):
        monitor.post(f"/v1/proposals/{proposal['proposal_id']}/verdict", {"action": action})
    (tmp_path / "labelled").mkdir()
    (path := tmp_path / "labelled" / "desk-train.jsonl").write_text(monitor.get("/v1/feedback?shape=labelled").text)
    found = [(p.label, p.stale_words, p.mended, p.new_body) for p in read_labelled(path)]
    assert found == [
        ("wrong", ("Four",), HEADLINE.replace("Four", "Six"), body("Six")),
        ("fits", (), None, body("Six")),
    ]

    first, second = tmp_path / "first" / "adapter", tmp_path / "second" / "adapter"
    train(data, tiny_deberta, first.parent, "--epochs", 1)
    command("train", "reader", "--data", tmp_path, "--output", second.parent, "--start-from", first)  # on its own base
    assert Calibration.load(second) == Calibration.load(first)
    assert len({(folder / "adapter_model.safetensors").read_bytes() for folder in (first, second)}) == 2


@pytest.mark.parametrize("precision", ["int8", "float16"])
def test_the_shipped_reader_agrees_with_transformers(torch, tmp_path, precision):
    printed = command("export", "--reader", "--precision", precision, "--output", tmp_path / "reader")
    assert "Verified" in printed and "Use it with --reader" in printed


def test_the_writer_learns_mended_headlines_and_notices_other_data(data, tiny_bart, tmp_path):
    flags = ["--preset", "mended", "--base", tiny_bart, "--max-steps", 2, "--output", tmp_path]
    command("train", "bart", "--data", data, *flags)
    assert json.loads((tmp_path / "best" / "training.json").read_text())["representation"] == "stale-words"
    assert "Verified" in command("export", tmp_path / "best", "--output", tmp_path / "model")
    (tmp_path / "labelled").mkdir()
    for split in ("train", "valid"):
        (tmp_path / "labelled" / f"own-{split}.jsonl").write_text(json_lines(map(pair, range(9))))
    with pytest.raises(InputError, match="another data"):
        command("train", "bart", "--data", tmp_path, *flags)


def test_the_ranking_is_fitted_to_the_shipped_writers_candidates(torch, tmp_path, monkeypatch):
    monkeypatch.setattr("training.models.writer.ranking.is_held_out", lambda pair: True)
    fields = {"headline": HEADLINE, "old_body": body(), "new_body": body("Six"), "label": "wrong"}
    (tmp_path / "labelled").mkdir()
    mended = {"mended": HEADLINE.replace("Four", "Six")}
    (tmp_path / "labelled" / "own-train.jsonl").write_text(json_lines([fields | mended, pair(0), pair(3)]))
    command("train", "ranking", "--data", tmp_path, "--output", tmp_path / "ranking.json")
    assert Ranking.load(tmp_path / "ranking.json").checked["likelihood"] > 0


def test_labels_overrule_closeness_to_the_mended_headline(tmp_path):
    known = LabelledPair(**pair(0))
    story = StaleStory(known.headline, known.old_body, known.new_body, known.stale_words)
    close, other = Candidate(known.mended, "bart", -1), Candidate("Two injured in Orlby fire", "bart", -5)
    keys = [candidate_key(known, candidate.text) for candidate in (close, other)]
    (tmp_path / "labels.tsv").write_text(f'\n{keys[0]}\tno\r\n"{keys[1].upper()}";Yes\n')
    for labels, best in (({}, close), (read_labels(tmp_path / "labels.tsv"), other)):
        ranking = fit_ranking([(known, story, [close, other])], labels, print)
        assert ranking.in_order(story, [close, other])[0] == best
        assert ranking.chance(story, best) > 0.5


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{", "line 2: Invalid JSON"),
        (json.dumps(pair(0) | {"label": "bad"}), "line 2: label"),
        ("{}", "line 2: headline"),
    ],
)
def test_a_bad_labelled_pair_names_its_line(tmp_path, line, cause):
    (tmp_path / "pairs.jsonl").write_text(json_lines([pair(1) | {"label": " Fits"}]) + line)
    with pytest.raises(InputError, match=cause):
        read_labelled(tmp_path / "pairs.jsonl")


def test_a_detail_that_arrives_last_is_never_the_lead_and_needs_a_fitting_headline():
    story = LabelledPair(headline=HEADLINE, new_body=body(), label="fits")
    for seed in range(10):
        detailed = placement.detail_appended(story, Random(seed))
        assert detailed.old_body.startswith(body().split("\n")[0]) and detailed.excerpt().passages[-1].appended
    assert placement.detail_appended(story.replace(label="wrong"), Random(0)) is None


def test_made_up_examples_keep_their_labels_true():
    rng = Random(0)
    known = LabelledPair(**pair(0))
    moved = placement.lengthened(placement.appended(known, rng), body().split("\n")[1:])
    assert moved.excerpt().passages[-1].appended and moved.new_body.endswith(known.new_body)
    two = known.replace(
        headline="Two hurt as mill shuts", mended="Six hurt as mill reopens", stale_words=("Two", "shuts")
    )
    assert (candidates.half_mended(two).headline, candidates.only_cut(two)) == ("Two hurt as mill reopens", None)


@pytest.mark.parametrize(
    ("story", "wanted"),
    [
        ("Shares in Orlby Mills rose 3% after its results.", "Orlby Mills profit up 3%"),
        ("Profit at Orlby Mills rose by 19.6%.", None),
        ("Orlby Mills, which has 300 workers, made £2m.", None),
    ],
)
def test_only_a_figure_of_the_same_kind_for_another_thing_makes_a_false_candidate(story, wanted):
    fits = LabelledPair(headline="Orlby Mills profit up 20%", new_body=story, label="fits")
    made = candidates.other_quantity(fits, Random(0))
    assert (made and (made.headline, made.label)) == (wanted and (wanted, "wrong"))
