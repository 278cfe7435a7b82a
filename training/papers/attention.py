"""Where BART's decoder looks, by the kind of span (figures 3 and 4, and appendix E, of the paper)."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from export.checkpoint import TRAINING_CARD
from monitor.generator.bart.decoding import MAX_OUTPUT_TOKENS
from monitor.generator.bart.representations import InputFormat
from training.corpus.pairs import Pair
from training.models.writer.examples import paper_examples

SPANS = ("Headline", "Delete", "Replace-Old", "Replace-New", "Insert", "Other")

_OPENS = {"<OLD_HEADLINE>": 0, "<DELETE>": 1, "<REPLACE_OLD>": 2, "<REPLACE_NEW>": 3, "<INSERT>": 4}


@dataclass(frozen=True)
class Attention:
    """The share of the decoder's attention that each kind of span got."""

    written: list[str]
    shares: Any
    """[layer, written token, span]: the attention on each kind of span, averaged over the heads."""
    uniform: Any
    """[span]: each kind's share of the input's tokens."""


def span_of_each(tokens: Sequence[str], special: set[str]) -> list[int]:
    """A tag itself is Other, and says what the tokens after it are."""
    spans, current = [], len(SPANS) - 1
    for token in tokens:
        current = _OPENS.get(token, len(SPANS) - 1) if token in special else current
        spans.append(len(SPANS) - 1 if token in special else current)
    return spans


def measure_attention(model_folder: Path, pairs: Sequence[Pair]) -> Iterator[Attention]:
    """While the adapter in `model_folder` decodes greedily."""
    import torch
    from peft import PeftModel
    from transformers import AutoTokenizer, BartForConditionalGeneration

    from training.models.writer.train import add_tokens

    card = json.loads((model_folder / TRAINING_CARD).read_bytes())
    reads = InputFormat(card["representation"], card["treebank"], card["max_tokens"])
    tokenizer = AutoTokenizer.from_pretrained(card["base"], revision=card["revision"])
    base = BartForConditionalGeneration.from_pretrained(
        card["base"], revision=card["revision"], attn_implementation="eager"
    )
    words, config = base.config.vocab_size, base.config
    add_tokens(base, tokenizer, reads.tags)
    model = PeftModel.from_pretrained(base, str(model_folder)).merge_and_unload().eval()
    for example in paper_examples(pairs, reads):
        ids = tokenizer(example.prompt, truncation=True, max_length=reads.max_tokens).input_ids
        kinds = np.eye(len(SPANS))[span_of_each(tokenizer.convert_ids_to_tokens(ids), {*reads.tags, "<s>", "</s>"})]
        written, shares, cache = [config.decoder_start_token_id, config.bos_token_id], list[Any](), None
        with torch.no_grad():
            encoded = model.get_encoder()(torch.tensor([ids]))
            while len(shares) < MAX_OUTPUT_TOKENS and (not shares or written[-1] != config.eos_token_id):
                fed = torch.tensor([written[-1:] if shares else written])
                step = model(
                    encoder_outputs=encoded, decoder_input_ids=fed, past_key_values=cache, output_attentions=True
                )
                shares.append([layer[0, :, -1].mean(dim=0).numpy() @ kinds for layer in step.cross_attentions])
                written, cache = [*written, int(step.logits[0, -1, :words].argmax())], step.past_key_values
        yield Attention(
            [tokenizer.decode([token]) for token in written[2:]], np.swapaxes(shares, 0, 1), kinds.mean(axis=0)
        )
