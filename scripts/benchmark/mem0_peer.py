"""mem0ai, local and with inference off, on Notewell's own encoder. It answers JSON lines, timed in its own process."""

import json
import sys
import time
from pathlib import Path
from typing import Any

from mem0 import Memory
from mem0.utils.factory import EmbedderFactory

from notewell.notes.index.encoder import Encoder


class Embedder:
    def __init__(self, config: Any) -> None:
        self.config = config
        self._encoder = Encoder(Path(sys.argv[2]), Path(sys.argv[3]))

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        return self._encoder.encode(text).tolist()

    def embed_batch(self, texts: list[str], memory_action: str | None = None) -> list[list[float]]:
        return [self.embed(text) for text in texts]


def open_memory(folder: str) -> Memory:
    EmbedderFactory.provider_to_class["openai"] = f"{__name__}.Embedder"
    store = {"path": f"{folder}/qdrant", "on_disk": True, "embedding_model_dims": 384}
    return Memory.from_config(
        {
            "vector_store": {"provider": "qdrant", "config": store},
            "llm": {"provider": "openai", "config": {"api_key": "unused"}},
            "history_db_path": f"{folder}/history.db",
        }
    )


def main() -> None:
    memory = open_memory(sys.argv[1])
    for request in map(json.loads, sys.stdin):
        start, keys = time.perf_counter(), []
        if "key" in request:
            memory.add(request["text"], user_id="u", metadata={"key": request["key"]}, infer=False)
        else:
            found = memory.search(request["text"], filters={"user_id": "u"}, top_k=5)["results"]
            keys = [each["metadata"]["key"] for each in found]
        print(json.dumps([keys, time.perf_counter() - start]), flush=True)


if __name__ == "__main__":
    main()
