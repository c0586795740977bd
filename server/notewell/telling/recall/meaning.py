"""Search by meaning: getting the model and the vectors ready, and saying how ready they are."""

import time
from typing import TYPE_CHECKING

from notewell.notes.project.opening import Project
from notewell.notes.project.view import View

if TYPE_CHECKING:
    from notewell.notes.index.embedder import Embedder
    from notewell.notes.index.past_vectors import PastVectors

# With more vectors missing than this, keywords rank better than half an index does.
_BEARABLE_BACKLOG = 32


def ready_embedder(view: View, *, with_digests: bool = False) -> "Embedder | None":
    """The embedder, if all that is searched can be searched by meaning, so that the scores compare. It never waits."""
    embedder = _embedder(view)
    if embedder and not (embedder.encoder or view.project.runtime.scheduler.is_brief):
        embedder.start()
    is_ready = embedder and embedder.encoder and backlog(view, embedder, with_digests) <= _BEARABLE_BACKLOG
    return embedder if is_ready else None


def backlog(view: View, embedder: "Embedder", with_digests: bool = True, *, on_the_spot: bool = False) -> int:
    corpora = [notebook.corpus for notebook in view.notebooks.values()]
    if with_digests:
        corpora.append(view.digests.corpus)
    return sum(corpus.catch_up(embedder, on_the_spot=on_the_spot) for corpus in corpora)


def past_vectors(view: View) -> "PastVectors | None":
    """If the model has loaded. What is missing is computed in the background, and no search waits for it."""
    embedder, past = _embedder(view), view.unrefreshed_past
    if not (embedder and embedder.encoder and len(past)):
        return None
    from notewell.notes.index.past_vectors import PastVectors

    kept = past.database.shared.vectors
    if "past" not in kept or kept["past"].encoder is not embedder.encoder:
        kept["past"] = PastVectors(embedder.encoder, past)
    vectors: PastVectors = kept["past"]
    if vectors.is_behind(past.database):
        embedder.start(vectors)
    return vectors


def cosine(project: Project, first: str, second: str) -> float | None:
    """Of two texts, if the model has loaded and can read them."""
    embedder = project.runtime.embedder(project.settings)
    if not (embedder and (encoder := embedder.encoder)) or encoder.is_foreign(first, query=True):
        return None
    return float(encoder.encode(first) @ encoder.encode(second))


def prefetch(project: Project, query: str) -> None:
    if (embedder := project.runtime.embedder(project.settings)) and embedder.encoder:
        embedder.encoder.prefetch(query)


def describe(view: View) -> tuple[str, str | None]:
    """The state of search, as `Status.search_state` has it, and why it does not go by meaning."""
    embedder = _embedder(view)
    if not embedder:
        return "none", "search.model is none"
    if not view.project.enabled:
        if embedder.files.find():
            return "ready", None
        return "unavailable", "the model comes when memory is switched on"
    if ready_embedder(view, with_digests=True):
        return "ready", None
    if embedder.encoder:
        return "indexing", f"{backlog(view, embedder)} vectors are being computed"
    return embedder.state(), embedder.obstacle()


def wait(view: View, seconds: float | None) -> bool:
    """Waits for the model and the vectors. Returns whether there is a model. With no time limit, it fetches one."""
    embedder, deadline = _embedder(view), time.monotonic() + (seconds or 0)
    if not (embedder and view.project.enabled):
        return False
    if seconds is None:
        embedder.retry()
    elif not embedder.files.find():
        return False
    view.digests.refresh()
    # The first round loads the model, and the second the vectors.
    for _ in range(2):
        if ready_embedder(view, with_digests=True) and seconds is not None:
            break
        if seconds is None and view.project.records.version():
            past_vectors(view)
        embedder.start()
        embedder.wait(None if seconds is None else max(deadline - time.monotonic(), 0))
    return True


def _embedder(view: View) -> "Embedder | None":
    return view.project.runtime.embedder(view.project.settings)
