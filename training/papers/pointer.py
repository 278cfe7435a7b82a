"""Train the pointer network of section 5 of "Updated Headline Generation", with appendix G's settings."""

from __future__ import annotations

import json
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random
from typing import Any

import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from monitor.errors import InputError
from monitor.generator.bart.representations import InputFormat
from monitor.generator.baselines.pointer import (
    CARD,
    END,
    FORMAT,
    PAD,
    RESERVED,
    START,
    UNKNOWN,
    WEIGHTS,
    Source,
    encoder_names,
    source_words,
)
from monitor.generator.paper.inputs import TAGS
from monitor.text.diff import Change
from training.corpus.pairs import Pair
from training.models.batches import batched, shuffled_batches
from training.papers.glove import read_glove

_VOCABULARY = 8000
_PATIENCE = 3

Encoded = tuple[Source, list[int]]


@dataclass(frozen=True)
class PointerRecipe:
    input: InputFormat
    dropout: float = 0.333
    learning_rate: float = 0.00099
    encoder_layers: int = 2
    decoder_layers: int = 3
    hidden: int = 64
    batch_size: int = 16
    epochs: int = 100
    minutes: float | None = None
    """Of processor time. Training also ends when three epochs in a row have not lowered the validation loss."""
    seed: int = 0


class Network(nn.Module):  # type: ignore[misc]
    def __init__(self, recipe: PointerRecipe, words: int, width: int) -> None:
        super().__init__()
        self.names, size = encoder_names(recipe.input), recipe.hidden
        options = {"batch_first": True, "dropout": recipe.dropout}
        self.embedding, self.dropout = nn.Embedding(words, width, PAD), nn.Dropout(recipe.dropout)
        self.encoders = nn.ModuleDict(
            {name: nn.LSTM(width, size, recipe.encoder_layers, bidirectional=True, **options) for name in self.names}
        )
        self.bridge = nn.Linear(2 * size * len(self.names), size * recipe.decoder_layers)
        self.decoder = nn.LSTM(width, size, recipe.decoder_layers, **options)
        self.attend, self.join = nn.Linear(size + width, 2 * size), nn.Linear(3 * size + width, size)
        self.vocabulary, self.switch = nn.Linear(size, words), nn.Linear(size, 1)

    def forward(self, batch: Sequence[Encoded]) -> Any:
        """The log-probability of each target token; zero where there is none."""
        segments = [_padded([source.segments[part] for source, _ in batch]) for part in range(len(self.names))]
        outputs, finals = zip(*map(self._encode, self.names, segments), strict=True)
        memory, copyable = torch.cat(outputs, dim=1), torch.cat(segments, dim=1)
        hidden = (
            self.bridge(torch.cat(finals, dim=1)).tanh().view(len(batch), self.decoder.num_layers, -1).transpose(0, 1)
        )
        wanted = _padded([target for _, target in batch])
        embedded = self._embed(_padded([[START, *target[:-1]] for _, target in batch]))
        states, _ = self.decoder(embedded, (hidden.contiguous(), torch.zeros_like(hidden).contiguous()))

        query = torch.cat([states, embedded], dim=2)
        scores = (self.attend(query) @ memory.transpose(1, 2)).masked_fill((copyable == PAD)[:, None], -1e9)
        attention = scores.softmax(dim=2)
        joined = self.dropout(self.join(torch.cat([query, attention @ memory], dim=2)).tanh())
        generated, known = self.switch(joined).sigmoid()[..., 0], wanted < self.embedding.num_embeddings
        from_vocabulary = (
            self.vocabulary(joined).log_softmax(dim=2).gather(2, (wanted * known)[..., None])[..., 0].exp()
        )
        copied = (attention * (copyable[:, None] == wanted[..., None])).sum(dim=2)
        return (generated * from_vocabulary * known + (1 - generated) * copied + 1e-12).log() * (wanted != PAD)

    def _embed(self, tokens: Any) -> Any:
        return self.dropout(self.embedding(tokens.masked_fill(tokens >= self.embedding.num_embeddings, UNKNOWN)))

    def _encode(self, name: str, tokens: Any) -> tuple[Any, Any]:
        """One direction at a time over rows reversed within their length, since packed sequences are slow on a CPU."""
        lstm, x, lengths = self.encoders[name], self._embed(tokens), (tokens != PAD).sum(dim=1)
        rows, mirror = (
            torch.arange(len(tokens)),
            (lengths[:, None] - 1 - torch.arange(tokens.shape[1])) % tokens.shape[1],
        )
        zero = x.new_zeros(1, len(tokens), lstm.hidden_size)
        for layer in range(lstm.num_layers):
            x = self.dropout(x) if layer else x
            forward, backward = (
                torch.lstm(inputs, (zero, zero), weights, True, 1, 0.0, self.training, False, True)[0]
                for inputs, weights in zip((x, x[rows[:, None], mirror]), lstm.all_weights[2 * layer :], strict=False)
            )
            x = torch.cat([forward, backward[rows[:, None], mirror]], dim=2)
        return x, torch.cat([forward[rows, lengths - 1], backward[rows, lengths - 1]], dim=1)


def train_pointer(
    recipe: PointerRecipe,
    train: Sequence[Pair],
    valid: Sequence[Pair],
    output: Path,
    glove: Path | None,
    report: Callable[[str], None],
) -> float:
    """Write the network with the lowest validation loss to `output`, and return that loss."""
    if not train or not valid:
        raise InputError("there are no training or no validation pairs of the chosen kind; see --pairs")
    torch.manual_seed(recipe.seed)
    words = _vocabulary(train, recipe.input)
    index, vectors = {word: number for number, word in enumerate(words)}, read_glove(glove, set(words)) if glove else {}
    network = Network(recipe, len(words), len(next(iter(vectors.values()))) if vectors else recipe.hidden)
    for word, vector in vectors.items():
        network.embedding.weight.data[index[word]] = torch.tensor(vector)
    examples, held_out = ([encode(pair, recipe.input, index) for pair in pairs] for pairs in (train, valid))
    optimiser, rng = torch.optim.Adam(network.parameters(), recipe.learning_rate, fused=True), Random(recipe.seed)
    deadline, best, best_epoch = time.process_time() + 60 * (recipe.minutes or float("inf")), float("inf"), 0
    for epoch in range(1, recipe.epochs + 1):
        network.train()
        for batch in shuffled_batches(examples, recipe.batch_size, _length, rng):
            (-network(batch).sum() / sum(len(target) for _, target in batch)).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 5.0)
            optimiser.step()
            optimiser.zero_grad()
            if time.process_time() > deadline:
                break
        with torch.no_grad():
            total = sum(float(network.eval()(batch).sum()) for batch in batched(sorted(held_out, key=_length), 64))
        loss = -total / sum(len(target) for _, target in held_out)
        report(f"epoch {epoch}: validation loss {loss:.4f}")
        if loss < best:
            best, best_epoch = loss, epoch
            save(network, recipe, words, output, {"epoch": epoch, "validation_loss": round(loss, 4)})
        if epoch - best_epoch >= _PATIENCE or time.process_time() > deadline:
            break
    return best


def encode(pair: Pair, input_format: InputFormat, index: dict[str, int]) -> Encoded:
    source = Source.of(pair.old_headline, Change(pair.old_body, pair.new_body), input_format, index)
    unseen = {word: len(index) + number for number, word in enumerate(source.unseen)}
    words = input_format.target(pair.new_headline).split()
    return source, [*(index.get(word) or unseen.get(word, UNKNOWN) for word in words), END]


def save(network: Network, recipe: PointerRecipe, words: list[str], output: Path, result: dict[str, Any]) -> None:
    output.mkdir(parents=True, exist_ok=True)
    save_file({name: weight.half() for name, weight in network.state_dict().items()}, output / "pointer.part")
    (output / "pointer.part").replace(output / WEIGHTS)
    (output / CARD).write_text(json.dumps({"format": FORMAT, **asdict(recipe), **result, "vocabulary": words}))


def _vocabulary(pairs: Sequence[Pair], input_format: InputFormat) -> list[str]:
    """The words that are in most pairs. The rest can only be copied."""
    counts = Counter[str]()
    for pair in pairs:
        segments = source_words(pair.old_headline, Change(pair.old_body, pair.new_body), input_format)
        counts.update(
            sorted({*input_format.target(pair.new_headline).split(), *(w for words in segments for w in words)})
        )
    common = (word for word, count in counts.most_common(_VOCABULARY) if count > 1)
    return list(dict.fromkeys([*RESERVED, *TAGS, *common]))


def _length(example: Encoded) -> int:
    return sum(map(len, example[0].segments))


def _padded(rows: Sequence[Sequence[int]]) -> Any:
    return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=PAD)
