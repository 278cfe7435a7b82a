"""Compare an export with transformers, where that is installed."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from export.checkpoint import Checkpoint, ExportError
from export.runtime import OnnxBart

TOLERANCE = 5e-3

_PROMPTS = ["Two hurt in mill fire</s> Two</s> [ Five ] people were hurt in a fire at a mill.", "Ferry sails again"]
_TARGET = "Five hurt in mill fire"


def can_verify(checkpoint: Checkpoint) -> bool:
    return all(map(find_spec, ["torch", "transformers", *["peft"] * bool(checkpoint.adapter)]))


def verify(checkpoint: Checkpoint, folder: Path) -> float:
    """The largest difference in any log-probability, over a padded batch, with and without the key-value cache."""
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
    expected = logits.log_softmax(-1).numpy()

    cache = model.start(model.encode(prompts))
    steps = [model.decode(cache, part[:, None]) for part in np.split(target, [2, 3], axis=1)]
    difference = float(np.abs(np.concatenate(steps, axis=2)[:, 0] - expected).max())
    if not difference <= TOLERANCE:
        raise ExportError(f"the export differs from transformers by {difference:.2g} in a log-probability")
    return difference
