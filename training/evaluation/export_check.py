"""Compare an export with transformers, where that is installed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from export.checkpoint import Checkpoint, ExportError
from export.deberta import TOKEN_HEAD, TOKEN_TYPES, first_adapted_layer
from export.manifest import ReaderManifest
from monitor.generator.bart.engine import OnnxBart

TOLERANCES = {"float32": 5e-3, "float16": 0.02, "int8": 0.15}
"""In any log-probability for float32, and in any probability for the others."""

_PROMPTS = ["Two hurt in mill fire</s> Two</s> [ Five ] people were hurt in a fire at a mill.", "Ferry sails again"]
_STORY = "Two people were hurt in a fire at a mill on Monday."
_TARGET = "Five hurt in mill fire"


def can_verify(checkpoint: Checkpoint) -> bool:
    return all(map(find_spec, ["torch", "transformers", *["peft"] * bool(checkpoint.adapter)]))


def verify(checkpoint: Checkpoint, folder: Path) -> float:
    """The largest difference from transformers, over a padded batch, with and without the key-value cache."""
    import torch
    import transformers

    reference: Any = transformers.BartForConditionalGeneration.from_pretrained(checkpoint.folder(), dtype=torch.float32)
    if checkpoint.adapter:
        import peft

        reference = peft.PeftModel.from_pretrained(reference, str(checkpoint.adapter))
    model = OnnxBart(folder, "cpu")
    prompts = [encoding.ids for encoding in model.tokenizer.encode_batch(_PROMPTS)]
    target = np.array([[model.manifest.start_tokens[0], *model.tokenizer.encode(_TARGET).ids]] * len(prompts))
    tokens, real = map(torch.tensor, model.pad(prompts))
    with torch.no_grad():
        logits = reference.eval()(input_ids=tokens, attention_mask=real, decoder_input_ids=torch.tensor(target)).logits
    source = model.encode(prompts, target.tolist())
    cache, places = model.start(source), np.array([listed.places(target[0]) for listed in source.shortlists])
    found = np.concatenate([model.decode(cache, part[:, None]) for part in np.split(places, [2, 3], axis=1)], axis=2)
    difference = 0.0
    for article, shortlist in enumerate(source.shortlists):
        listed = [*range(model.manifest.common_tokens), *shortlist.own]
        expected, exported = logits[article][:, listed].log_softmax(-1).numpy(), found[article, 0, :, : len(listed)]
        if model.manifest.precision != "float32":
            expected, exported = np.exp(expected[1:]), np.exp(exported[1:])
        difference = np.maximum(difference, np.abs(exported - expected).max())
    if not difference <= TOLERANCES[model.manifest.precision]:
        raise ExportError(f"the export differs from transformers by {difference:.2g}; try --precision float32")
    return float(difference)


def verify_reader(
    checkpoint: Checkpoint, folder: Path, run: Callable[[Sequence[int], Sequence[int]], tuple[Any, Any]]
) -> float:
    """The largest difference from transformers in any probability. The long text reaches the logarithmic positions."""
    import torch

    transformers = import_deberta()
    reference: Any = transformers.DebertaV2ForSequenceClassification.from_pretrained(
        checkpoint.folder(), dtype=torch.float32
    )
    weights = {name: torch.tensor(weight) for name, weight in checkpoint.weights().items()}
    reference.load_state_dict({name: weights[name] for name in reference.state_dict()})
    tokenizer, difference = transformers.AutoTokenizer.from_pretrained(checkpoint.folder()), 0.0
    for story in (_STORY, " ".join([_STORY] * 12)):
        ids = tokenizer(story, _TARGET).input_ids
        types = [place % len(weights[TOKEN_TYPES]) for place in range(len(ids))]
        added = weights[TOKEN_TYPES][types]
        layer = reference.deberta.encoder.layer[first_adapted_layer(checkpoint)]
        with (
            torch.no_grad(),
            layer.register_forward_pre_hook(lambda _, inputs, added=added: (inputs[0] + added, *inputs[1:])),
        ):
            output = reference.eval()(input_ids=torch.tensor([ids]), output_hidden_states=True)
        marks = output.hidden_states[-1][0] @ weights[f"{TOKEN_HEAD}.weight"][0] + weights[f"{TOKEN_HEAD}.bias"]
        labels, tokens = map(torch.tensor, run(ids, types))
        gaps = labels.softmax(-1) - output.logits[0].softmax(-1), tokens.sigmoid() - marks.sigmoid()
        difference = np.maximum(difference, torch.cat(gaps).abs().max().item())
    if not difference <= TOLERANCES[ReaderManifest.read(folder).precision]:
        raise ExportError(f"the export differs from transformers by {difference:.2g}; try --precision float32")
    return float(difference)


def import_deberta() -> Any:
    """transformers, with what its DeBERTa needs on import and newer releases of torch lack."""
    import torch

    if not hasattr(torch.jit, "script"):
        torch.jit.script = lambda function: function
    import transformers

    return transformers
