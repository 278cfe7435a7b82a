"""Compare an export with transformers, where that is installed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from tokenizers import Tokenizer

from export.checkpoint import Checkpoint, ExportError
from export.deberta import TOKEN_HEAD, TOKEN_TYPES, first_adapted_layer
from export.manifest import ReaderManifest
from monitor.generator.bart.engine import OnnxBart
from monitor.reader.input import encode_excerpt
from monitor.text.passages import find_excerpt
from monitor.text.sentences import Sentence

TOLERANCES = {"float32": 5e-3, "float16": 0.02, "int8": 0.15}
"""In any probability, but for a float32 writer in any log-probability. An int8 reader's marks count as their RMS."""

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
    causal = np.tri(places.shape[1], places.shape[1] + 1, 1, np.bool_)
    causal[:, 0] = False
    passes = [
        (places[:, a:b], np.tile(causal[a:b, : b + 1], (len(places), 1, 1)))
        for a, b in pairwise([0, 2, 3, len(causal)])
    ]
    found = np.concatenate([model.decode(cache, *inputs) for inputs in passes], axis=1)
    difference = 0.0
    for article, shortlist in enumerate(source.shortlists):
        listed = [*range(model.manifest.common_tokens), *shortlist.own]
        expected, exported = logits[article][:, listed].log_softmax(-1).numpy(), found[article, :, : len(listed)]
        if model.manifest.precision != "float32":
            expected, exported = np.exp(expected[1:]), np.exp(exported[1:])
        difference = np.maximum(difference, np.abs(exported - expected).max())
    if not difference <= TOLERANCES[model.manifest.precision]:
        raise ExportError(f"the export differs from transformers by {difference:.2g}; try --precision float32")
    return float(difference)


class TransformersReader:
    """The reader with its adapter merged, in transformers."""

    def __init__(self, checkpoint: Checkpoint, device: str = "cpu") -> None:
        import torch

        self.name, self.device, dtype = checkpoint.base, device, torch.float16 if device == "cuda" else torch.float32
        self.tokenizer = Tokenizer.from_file(str(checkpoint.folder() / "tokenizer.json"))
        self.tokenizer.no_padding()
        self._model = import_deberta().DebertaV2ForSequenceClassification.from_pretrained(
            checkpoint.folder(), dtype=dtype
        )
        weights = {name: torch.tensor(weight) for name, weight in checkpoint.weights().items()}
        self._model.load_state_dict({name: weights[name] for name in self._model.state_dict()})
        self._layer = self._model.to(device).eval().deberta.encoder.layer[first_adapted_layer(checkpoint)]
        self.types, self._head, self._bias = (
            weights[name].to(device, dtype) for name in (TOKEN_TYPES, f"{TOKEN_HEAD}.weight", f"{TOKEN_HEAD}.bias")
        )

    def run(self, ids: Sequence[int], types: Sequence[int]) -> tuple[Any, Any]:
        import torch

        added = self.types[list(map(int, types))]
        with torch.inference_mode(), self._layer.register_forward_pre_hook(lambda _, x: (x[0] + added, *x[1:])):
            output = self._model(input_ids=torch.tensor([ids], device=self.device), output_hidden_states=True)
            marks = output.hidden_states[-1][0] @ self._head[0] + self._bias
        return output.logits[0].float().cpu().numpy(), marks.float().cpu().numpy()


def verify_reader(
    checkpoint: Checkpoint, folder: Path, run: Callable[[Sequence[int], Sequence[int]], tuple[Any, Any]]
) -> float:
    """The difference from transformers in probability. The long text reaches the logarithmic positions."""
    reference, difference = TransformersReader(checkpoint), 0.0
    precision = ReaderManifest.read(folder).precision
    excerpt = find_excerpt(Sentence("Two hurt in mill fire"), _STORY.replace("Two", "Five"), _STORY)
    for passages in (excerpt.passages, excerpt.passages * 12):
        encoded = encode_excerpt(replace(excerpt, passages=passages), reference.tokenizer)
        ids, types = encoded.ids, encoded.types
        (labels, marks), (true_labels, true_marks) = run(ids, types), reference.run(ids, types)
        # Among hundreds of tokens, one near a half always moves in int8, by an amount that depends on the processor.
        gaps = np.abs(expit(marks) - expit(true_marks)) if len(marks) else np.zeros(1)
        by_token = np.sqrt(np.mean(gaps**2)) if precision == "int8" else gaps.max()
        difference = np.max([difference, by_token, *np.abs(softmax(labels) - softmax(true_labels))])
    if not difference <= TOLERANCES[precision]:
        raise ExportError(f"the export differs from transformers by {difference:.2g}; try --precision float32")
    return float(difference)


def import_deberta() -> Any:
    """transformers, with what its DeBERTa needs on import and newer releases of torch lack."""
    import torch

    if not hasattr(torch.jit, "script"):
        torch.jit.script = lambda function: function
    import transformers

    return transformers
