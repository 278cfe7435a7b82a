"""What BART learns from. The stories are made up."""

from random import Random

from monitor.generator.bart.representations import InputFormat
from monitor.text.diff import Change
from tests.support.processes import json_lines
from training.corpus.pairs import Story
from training.models.writer.examples import load_examples
from training.synthetic.phrases import phrase_pairs

READS = InputFormat("lead-changes-2")


def test_a_phrase_is_taken_out_of_both_the_headline_and_the_lead():
    story = Story(
        "gazette",
        "2030-01-01",
        "Orlby ferry services suspended after engine faults",
        "Ferry services from Orlby have been suspended until Friday because of repeated engine faults.",
    )
    pairs = [pair for seed in range(20) for pair in phrase_pairs([story], Random(seed))]
    assert {(pair.old_headline, pair.new_headline) for pair in pairs} == {
        ("Orlby ferry services suspended", story.headline)
    }
    assert all("engine" not in pair.old_body and pair.grounded for pair in pairs)


def test_a_word_that_the_model_cannot_see_is_not_learned(tmp_path):
    versions = [
        ("Board to vote on ferry berth", "The harbour board will vote on a ferry berth."),
        ("Board approves costly ferry berth", "The harbour board has approved a ferry berth."),
    ]
    history = [{"article_id": "a", "version": n, "headline": h, "body": b} for n, (h, b) in enumerate(versions)]
    for split in ("train", "valid"):
        (tmp_path / f"own-{split}.jsonl").write_text(json_lines(history))
    (example,), _ = load_examples(tmp_path, READS, "grounded", 0, 0)
    assert [example.target[start:end] for start, end in example.unseen] == ["costly"]


def test_training_skips_hidden_words_and_ends_on_the_late_examples(tiny_bart, tmp_path, monkeypatch):
    from training.models.writer import train as bart
    from training.models.writer.examples import Example

    seen, step = [], bart._Trainer.step
    monkeypatch.setattr(bart._Trainer, "step", lambda self, batch, rate: seen.extend(batch) or step(self, batch, rate))
    examples = [Example(" a", " the big ship", ((5, 8),), late=True)] * 3 + [Example(" a", " the ship")] * 3
    bart.train_bart(bart.Recipe(str(tiny_bart), None, READS, batch_size=1, epochs=1), examples, examples, tmp_path)
    assert [[label < 0 for label in example.labels] for example in seen] == (
        [[False] * 4] * 3 + [[False, False, True, False, False]] * 3
    )


def test_only_the_second_input_has_a_space_before_the_headline():
    change = Change("Two boats sank.", "Five boats sank.")
    assert InputFormat().prompt("Two sink", change) == "Two sink</s> Two</s> [ Five ] boats sank."
    assert READS.prompt("Two sink", change) == " Two sink</s> Two</s> [ Five ] boats sank."
    assert (InputFormat().answer("Five sink"), READS.answer("Five sink")) == ("Five sink", " Five sink")
