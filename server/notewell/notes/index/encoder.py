"""A sentence embedding model on ONNX Runtime. Importing this takes a while, so nothing does until it is needed."""

from __future__ import annotations

import re
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from notewell.notes.format.keys import sha1

Vector = NDArray[np.float32]

_MOST_TOKENS, _PREFETCHED = 256, 16
# Multilingual models have vocabularies several times this size.
_ENGLISH_VOCABULARY = 60_000
_OTHER_SCRIPT = re.compile(r"[^\W\d_\x00-\u024f]")
_OTHER_LANGUAGE = re.compile(
    r"[\xc0-\xd6\xd8-\xf6\xf8-\u024f]|\b(?:der|die|das|und|ist|nicht|wir|mit|wird|vor|im|le|la|les|des|est|une?|et|du"
    r"|el|los|las|del|de|en|que|se|con|por|para|il|di|per|che|non|os|em|het|een|van|niet|och|att|og|ikke|nie|jest|na"
    r"|ve|bir|ile|yang|dan|untuk|ja|ei)\b"
)


class Encoder:
    """Safe from several threads. `name` tells this model's vectors from another's."""

    def __init__(self, model: Path, tokenizer: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        options = onnxruntime.SessionOptions()
        # One thread is fastest for one short text, and leaves the machine to the agent.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.log_severity_level = 4
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._is_english = self._tokenizer.get_vocab_size() < _ENGLISH_VOCABULARY
        self.name = sha1(f"{model.resolve()} {model.stat().st_size}", 12)
        # A note is encoded to find similar ones just before it is encoded to be stored.
        self._recent: dict[str, Future[Vector]] = {}
        self._mutex = threading.Lock()
        self._ahead = ThreadPoolExecutor(1)
        self.size = len(self.encode("size"))

    def prefetch(self, text: str) -> None:
        """Starts on a text that will be asked for soon, while the caller does other work."""
        # No thread can be started while the interpreter shuts down.
        with self._mutex, suppress(RuntimeError):
            if text not in self._recent:
                self._recent[text] = self._ahead.submit(self._encode, text)
            if len(self._recent) > _PREFETCHED:
                del self._recent[next(iter(self._recent))]

    def encode(self, text: str) -> Vector:
        prefetched = self._recent.get(text)
        return prefetched.result() if prefetched else self._encode(text)

    def is_foreign(self, text: str, *, query: bool = False) -> bool:
        """An English model finds all texts in another language alike. A query is too short to wait for proof."""
        if not self._is_english:
            return False
        words = re.findall(r"[^\W\d_]{4,}", text.lower()) if query or _OTHER_LANGUAGE.search(text.lower()) else []
        known = sum(self._tokenizer.token_to_id(word) is not None for word in words)
        return len(_OTHER_SCRIPT.findall(text)) * 8 > len(text) or known * 2 < len(words)

    def _encode(self, text: str) -> Vector:
        ids = np.array([self._tokenizer.encode(text.encode(errors="replace").decode()).ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        vector: Vector = (output.mean(axis=0) if output.ndim == 2 else output).astype(np.float32)
        return vector / max(float(np.linalg.norm(vector)), 1e-9)
