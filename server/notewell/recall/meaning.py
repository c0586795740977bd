"""A project's corpora and their embedder: getting them ready, and saying how ready they are."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import Any

from notewell.errors import NotewellError
from notewell.index.corpus import Corpus
from notewell.index.embedder import Embedder
from notewell.index.vector_cache import VectorCache
from notewell.notes.keys import is_derived
from notewell.notes.model import Digest, Note
from notewell.project.opening import Caller, Project, open_project
from notewell.store.notebook import Notebook

# With more vectors missing than this, keywords rank better than half an index does.
_BEARABLE_BACKLOG = 32


def notes_corpus(project: Project, notebook: Notebook) -> Corpus[Note]:
    corpora = project.runtime.corpora
    if notebook not in corpora:
        cache = VectorCache(project.folders.get(notebook.scope, project.folder).internal)
        corpora[notebook] = Corpus(notebook.notes.values(), _note_text, cache)
        notebook.observers.append(corpora[notebook].observe)
    return corpora[notebook]


def digest_corpus(project: Project) -> Corpus[Digest]:
    corpora, digests = project.runtime.corpora, project.folder.digests
    if digests not in corpora:
        corpora[digests] = Corpus(digests.by_path.values(), _digest_text, VectorCache(project.folder.internal))
        digests.observers.append(corpora[digests].observe)
    return corpora[digests]


def ready_embedder(project: Project) -> Embedder | None:
    """The embedder, if all the corpora can be searched by meaning, so that their scores compare. It never waits."""
    embedder = project.runtime.embedder(project.settings)
    if embedder and not (embedder.encoder or project.runtime.is_brief):
        embedder.start()
    if not (embedder and embedder.encoder):
        return None
    backlog = sum(corpus.catch_up(embedder, on_the_spot=False) for corpus in _corpora(project))
    return embedder if backlog <= _BEARABLE_BACKLOG else None


def prefetch(project: Project, query: str) -> None:
    if (embedder := project.runtime.embedder(project.settings)) and embedder.encoder:
        embedder.encoder.prefetch(query)


def describe(project: Project) -> tuple[str, str | None]:
    """How a search would run now, hybrid or keywords, and why not by meaning."""
    embedder = project.runtime.embedder(project.settings)
    if not embedder:
        return "keywords", "search.model is none"
    if not project.enabled:
        return ("hybrid", None) if embedder.files.find() else ("keywords", "the model comes when memory is switched on")
    if ready_embedder(project):
        return "hybrid", None
    return "keywords", embedder.obstacle() or f"{_backlog(project, embedder)} vectors are being computed"


def state(project: Project) -> str:
    embedder = project.runtime.embedder(project.settings)
    if not embedder or describe(project)[0] == "hybrid":
        return "ready" if embedder else "none"
    return "indexing" if embedder.encoder else embedder.state()


def prepare(caller: Caller, seconds: float | None, *, fetch: bool = False) -> bool:
    """Waits for the model and the vectors, without keeping anyone from the project. Returns whether there is one."""
    deadline = None if seconds is None else time.monotonic() + seconds
    # The first round loads the model, and the second the vectors.
    for is_first in (True, False):
        with open_project(caller) as project:
            embedder = project.runtime.embedder(project.settings)
            if not (embedder and project.enabled) or (ready_embedder(project) and deadline is not None):
                return embedder is not None
            if fetch and is_first:
                embedder.retry()
            embedder.start()
            if not (fetch or embedder.files.find()):
                return False
        embedder.wait(None if deadline is None else max(deadline - time.monotonic(), 0))
    return True


def warm(caller: Caller) -> None:
    """Reads a project and brings its indexes up to date, ahead of the search that will want them."""
    with suppress(NotewellError), open_project(caller) as project:
        if project.enabled:
            embedder = project.runtime.embedder(project.settings)
            _backlog(project, embedder)
            if embedder and not embedder.encoder:
                project.runtime.after_loading[project.folder.path] = lambda: warm(caller)
                embedder.start()


def drop_unused_vectors(project: Project) -> None:
    project.folder.digests.refresh()
    for folder in project.folders.values():
        VectorCache(folder.internal).keep_only({name for corpus in _corpora(project) for name in corpus.hashes()})


def _backlog(project: Project, embedder: Embedder | None) -> int:
    return sum(corpus.catch_up(embedder) for corpus in _corpora(project))


def _note_text(note: Note) -> str:
    return note.text if is_derived(note.key, note.text) else f"{note.key} {note.text}"


def _digest_text(digest: Digest) -> str:
    return f"{digest.topic}\n{digest.summary}"


def _corpora(project: Project) -> list[Corpus[Any]]:
    return [*(notes_corpus(project, notebook) for notebook in project.notebooks.values()), digest_corpus(project)]
