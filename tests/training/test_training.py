import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file as numpy_weights
from typer.testing import CliRunner

from monitor.cli import app
from monitor.detector.classifier import Classifier
from monitor.errors import InputError
from monitor.generator.bart.generator import BartGenerator, load_bart
from monitor.generator.bart.representations import InputFormat
from monitor.generator.base import StaleStory
from monitor.generator.baselines.pointer import START, Pointer
from monitor.text.diff import Change
from monitor.text.sentences import Sentence
from tests.support.processes import eventually
from tests.support.stories import HEADLINE, body, mill
from training.corpus.pairs import read_split
from training.models.average import average_adapters
from training.papers.attention import SPANS, span_of_each

CHANGE = Change("Two boats sank off Orlby.", "Five boats sank off Orlby. All are safe!")


def command(*arguments):
    """In this process, which imports torch once."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("h1", ""),
        ("h1+b2", " <NEW_BODY> Five boats sank off Orlby. All are safe!"),
        ("h1+b2+b1", " <NEW_BODY> Five boats sank off Orlby. All are safe! <OLD_BODY> Two boats sank off Orlby."),
        ("h1+changes", " <BODY_EDITS> <REPLACE_OLD> Two <REPLACE_NEW> Five <REPLACE_END> <INSERT> All are safe! <INSERT_END>"),
        ("h1+edits", " <BODY_EDITS> <REPLACE_OLD> Two <REPLACE_NEW> Five <REPLACE_END> <KEEP> boats sank off Orlby. <KEEP_END> <INSERT> All are safe! <INSERT_END>"),
    ],
)  # fmt: skip
def test_the_papers_inputs(name, text):
    assert InputFormat(name).prompt("Two sink <KEEP>", CHANGE) == "<OLD_HEADLINE> Two sink ‹KEEP>" + text
    assert (
        InputFormat("b2", treebank=True).prompt("Two sink", CHANGE)
        == "<NEW_BODY> five boats sank off orlby . all are safe !"
    )


def test_attention_spans():
    tokens = "<s> <OLD_HEADLINE> two <BODY_EDITS> <REPLACE_OLD> two <REPLACE_NEW> five <REPLACE_END> </s>".split()
    kinds = [SPANS[index] for index in span_of_each(tokens, {token for token in tokens if "<" in token})]
    assert [kind for kind in kinds if kind != "Other"] == ["Headline", "Replace-Old", "Replace-New"]


@pytest.mark.parametrize(
    "flags", [["--input", "h1+changes", "--pairs", "filtered"], ["--preset", "paper"]], ids=["lora", "full"]
)
def test_a_model_trains_exports_and_is_served_its_own_input(corpus, tiny_bart, tmp_path, flags):
    from transformers import AutoTokenizer

    from training.models.writer.train import add_tokens

    command(
        "train", "bart", "--data", corpus, "--base", tiny_bart, "--max-steps", 2, "--output", tmp_path / "run", *flags
    )
    assert "Verified" in command("export", tmp_path / "run" / "best", "--output", tmp_path / "model")
    model, reads = load_bart(tmp_path / "model", tmp_path, "cpu", 1), InputFormat("h1+changes", "paper" in flags)
    assert model.manifest.beams == (20 if "paper" in flags else None)

    import transformers

    tokenizer, reference = AutoTokenizer.from_pretrained(tiny_bart), transformers.AutoModel.from_pretrained(tiny_bart)
    add_tokens(reference, tokenizer, reads.tags)
    ids = BartGenerator(model, 1).prompt(StaleStory("Two sink", CHANGE.old_body, CHANGE.new_body))
    trained = tokenizer(reads.prompt("Two sink", CHANGE)).input_ids
    served = np.load(tmp_path / "model" / "embeddings.npy")[ids]
    assert served == pytest.approx(reference.get_input_embeddings().weight.data[trained].numpy(), abs=1e-3)


@pytest.mark.parametrize("precision", ["int8", "float16"])
def test_the_shipped_model_agrees_with_transformers_in_each_precision(torch, tmp_path, precision):
    """float16 is what a GPU runs, through the same I/O binding."""
    assert "Verified" in command("export", "--precision", precision, "--output", tmp_path / "model")
    generator = BartGenerator(load_bart(tmp_path / "model", tmp_path, "cpu", 0), 2)
    written = generator.write(
        [StaleStory(HEADLINE, body(), body("Six"), ["Four"]), StaleStory("Two sink", CHANGE.old_body, CHANGE.new_body)]
    )
    assert written[0][0].text == "Six injured in fire at Orlby flour mill"


def test_a_resumed_run_ends_where_an_unbroken_one_does(corpus, tiny_bart, tmp_path, monkeypatch):
    from training.models.writer import train as bart

    def train(name):
        flags = [
            "--epochs",
            50,
            "--max-steps",
            4,
            "--checkpoint-every",
            2,
            "--pairs",
            "positive",
            "--output",
            tmp_path / name,
        ]
        command("train", "bart", "--data", corpus, "--base", tiny_bart, *flags)
        return (tmp_path / name / "best" / "adapter_model.safetensors").read_bytes()

    whole, step, steps = train("whole"), bart._Trainer.step, []

    def breaking(*arguments):
        steps.append(None)
        if len(steps) == 4:
            raise OSError("the power went")
        return step(*arguments)

    monkeypatch.setattr(bart._Trainer, "step", breaking)
    with pytest.raises(OSError, match="power"):
        train("broken")
    assert (train("broken"), len(steps)) == (whole, 6)


def test_the_pointer_network_in_numpy_is_the_one_in_torch(torch, corpus, tmp_path):
    from safetensors.torch import load_file

    from training.papers.pointer import Network, PointerRecipe, encode

    (glove := tmp_path / "glove.txt").write_text("injured 0.1 0.2 0.3 0.4\n")
    command(
        "train",
        "pointer",
        "--data",
        corpus,
        "--input",
        "h1+b2+b1",
        "--epochs",
        2,
        "--glove",
        glove,
        "--output",
        tmp_path,
    )
    served = Pointer(tmp_path, 4)
    network = Network(PointerRecipe(served.input), len(served.index), 4).eval()
    network.load_state_dict(load_file(tmp_path / "pointer.safetensors"))
    pairs = read_split(corpus, "test")[:3]
    batch = [encode(type(p)("", f"Zebra {p.old_headline}", p.old_body[: 60 * n], "Zebra hurt in fire", p.new_body), served.input, served.index) for n, p in enumerate(pairs, 1)]  # fmt: skip
    for (source, target), expected in zip(batch, network(batch).tolist(), strict=True):
        memory, state = served.encode(source)
        for fed, wanted, log_prob in zip([START, *target], target, expected, strict=False):
            found, state = served.step([fed], state, memory, source)
            assert found[0, wanted] == pytest.approx(log_prob, abs=1e-3)
        assert target[0] >= len(served.index), "a word outside the vocabulary is copied"


def test_the_papers_classifier_has_its_1040_features(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("training.models.classifier.TOPICS", 7)
    command("train", "classifier", "--data", corpus, "--features", "paper", "--output", tmp_path / "model.npz")
    features = Classifier.load(tmp_path / "model.npz").features.of(
        Sentence(HEADLINE), Change(body(), body("Six")), "made up"
    )
    assert len(features) - 5 * 7 + 5 * 200 == 1040
    assert (features["wire.0"], features["changed.lead1"], features["headline_removed.lead1"]) == (1, 1, 1 / 8)


def test_every_table_and_analysis_can_be_made(corpus, tiny_bart, tmp_path, monkeypatch):
    monkeypatch.setattr("monitor.generator.bart.decoding.MAX_OUTPUT_TOKENS", 4)
    monkeypatch.setattr("training.evaluation.metrics._RESAMPLES", 100)
    flags = ["--data", corpus, "--runs", tmp_path, "--base", tiny_bart, "--minutes", 0.001]
    for number, rows in {"3": 14, "A.3": 7, "A.5": 6, "A.6": 4}.items():
        assert command("evaluate", "table", number, *flags, "--beams", 2).count("\n| ") == rows + 2
    for what in ("jaccard", "attention", "weights", "samples"):
        assert "\n| " in command("analyze", what, *flags, "--output", tmp_path)
    assert len(list(tmp_path.glob("*.png"))) == 4
    for scheme in ("updates", "hmm"):
        command("evaluate", "sheet", tmp_path / f"{scheme}.csv", "--scheme", scheme, "--examples", 6, *flags)
        assert json.loads((tmp_path / f"{scheme}.key.json").read_text())["tasks"]
    assert "| eager" in command("evaluate", "product", corpus / "corpus-test.jsonl.gz", "--compare", "substitution")
    assert "+ gap penalty" in command("evaluate", "hmm", "--data", corpus)


def test_the_guide_takes_an_archive_to_a_served_model(corpus, tiny_bart, tmp_path, monkeypatch, start):
    guide = (Path(__file__).parents[2] / "docs" / "training.md").read_text()
    *steps, serve = (
        shlex.split(line)[1:] for line in re.findall(r"^headline-monitor .*", guide.partition("\n## ")[0], re.M)
    )
    (tmp_path / "archive.jsonl").write_bytes((corpus.parent / "archive.jsonl").read_bytes())
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path)
        for step in steps:
            command(*step, *["--base", tiny_bart, "--max-steps", 2] * (step[:2] == ["train", "bart"]))
        monitor = start(*serve, generator="auto").ready()
    monitor.submit(mill(1), mill(2, "Six"))
    assert eventually(monitor.proposals)[0]["proposed_headline"].startswith("Six injured")
    assert f'model="{tiny_bart.name}-' in monitor.get("/metrics").text


def test_an_adapter_is_averaged_with_one_trained_further_from_it(corpus, tiny_bart, tmp_path):
    first, second, mean = tmp_path / "first" / "best", tmp_path / "second" / "best", tmp_path / "mean"
    flags = ["--data", corpus, "--base", tiny_bart, "--max-steps", 2]
    command("train", "bart", *flags, "--output", first.parent)
    command("train", "bart", *flags, "--output", second.parent, "--start-from", first)
    command("train", "average", first, second, "--output", mean)
    a, b, found = (numpy_weights(folder / "adapter_model.safetensors") for folder in (first, second, mean))
    name = next(name for name in a if "lora_B" in name)
    assert abs(a[name] - b[name]).max() > 1e-5
    assert found[name] == pytest.approx((a[name] + b[name]) / 2, abs=1e-6)
    assert load_bart(mean, tmp_path, "cpu", 1).manifest.representation == "lead-changes-2"
    for earlier, later, cause in ((second, first, "separate runs"), (first, second, "exists"), (first, tiny_bart, "only adapters")):  # fmt: skip
        with pytest.raises(InputError, match=cause):
            average_adapters(earlier, later, mean)
