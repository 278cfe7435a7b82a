from datetime import UTC, datetime, timedelta
from importlib.util import find_spec

import pytest

from scripts.made_up_news import revisions
from tests.support.processes import json_lines, succeed, unavailable


@pytest.fixture(scope="session")
def torch():
    if not find_spec("torch"):
        unavailable("training needs the train extra: run `make install-train`")
    import torch

    return torch


@pytest.fixture(scope="session")
def tiny_bart(torch, tmp_path_factory):
    """BART's real architecture and tokenizer, with random weights and small enough to train in a test."""
    from transformers import AutoTokenizer, BartConfig, BartForConditionalGeneration

    from training.models.writer.presets import PRESETS

    folder, recipe = tmp_path_factory.mktemp("tiny"), PRESETS["ours"][0]
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 32}
    config = BartConfig(
        d_model=16, **{f"{side}_{key}": size for side in ("encoder", "decoder") for key, size in sizes.items()}
    )
    torch.manual_seed(0)
    BartForConditionalGeneration(config).save_pretrained(folder)
    AutoTokenizer.from_pretrained(recipe.base, revision=recipe.revision).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """A made-up archive in which an editor mends the headline of every other story."""
    folder, start = tmp_path_factory.mktemp("corpus"), datetime(2030, 1, 1, tzinfo=UTC)
    archive = [
        revision | {"revised_at": (start + timedelta(minutes=number)).isoformat()}
        for number, revision in enumerate(revisions(400, words=50, at_once=2))
    ]
    for revision in (r for r in archive if int(r["article_id"][-1]) % 2):
        revision["headline"] = (
            f"At least {revision['body'].split()[2]} injured in {revision['headline'].partition(' in ')[2]}"
        )
    (folder / "archive.jsonl").write_text(json_lines(archive))
    assert "Filtered positives" in succeed("corpus", folder / "archive.jsonl", "--output", folder / "data")
    return folder / "data"
