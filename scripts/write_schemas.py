"""Write the messages' JSON Schemas into docs/schemas."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from monitor.messages import DeadLetter, Decision, Feedback, Message, Proposal, Revision

FOLDER = Path(__file__).parents[1] / "docs" / "schemas"


def schemas() -> dict[str, Any]:
    messages: dict[str, type[Message]] = {
        "revision": Revision,
        "decision": Decision,
        "proposal": Proposal,
        "feedback": Feedback,
        "dead-letter": DeadLetter,
    }
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {f"{name}.json": dialect | message.model_json_schema() for name, message in messages.items()}


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name, schema in schemas().items():
        (FOLDER / name).write_text(json.dumps(schema, indent=1) + "\n")
