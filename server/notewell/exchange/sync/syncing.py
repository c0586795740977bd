"""One sync: list the remote, fetch what is new there, merge it, and push what is new here."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from notewell.errors import Message, NotewellError, explain, remedy
from notewell.exchange.sync import digests, erases, notes, shelving, snapshot
from notewell.exchange.sync.remote import Repository, refuse_own_remote
from notewell.exchange.sync.snapshot import Snapshot
from notewell.notes.format.keys import sha1
from notewell.notes.format.model import Change, timestamp
from notewell.notes.privacy.erased import without_keyed
from notewell.notes.project.opening import Project
from notewell.notes.project.transaction import writing
from notewell.notes.project.view import View
from notewell.notes.store import arrived, last_sync, notices, shelves
from notewell.notes.store import ledger as ledgers
from notewell.notes.store.files import markdown_stamps, stamp_of
from notewell.notes.store.layout import Layout
from notewell.notes.store.ledger import Ledger, new_tag, part_of
from notewell.notes.store.locks import file_lock
from notewell.results import Synced
from notewell.sessions.handoff import withdrawing

_LOCK_SECONDS = 60
# After so many, the snapshots that were replaced are cleared away.
_MOST_PUSHES = 100


def sync(view: View) -> Synced:
    """The project's memory, and the user's if that scope is on. If one fails, the other still goes."""
    project = view.project
    if not (url := project.settings.text("sync.remote")):
        raise NotewellError(
            Message(
                "No sync remote is set.",
                remedy("Make an empty private repository, and run {}.", "config --global sync.remote URL"),
                "For Mem0, say `sync push` or `sync pull`.",
            ),
            "invalid",
        )
    project.require_on()
    runs = [_Run(view, project, url)]
    runs[0].run()
    if project.place and "user" in project.folders:
        with View(Project(project.caller, "user").load()) as users:
            runs.append(_Run(users, project, url))
            runs[1].run(runs[0].branches)
        if change := runs[1].change:
            words = Message(
                f"{len(change.edits)} of your user notes changed on another machine",
                remedy("({}).", f"undo {change.id}"),
            )
            notices.add_problem(project.internal, words)
    if problems := [*dict.fromkeys(each.standing.error for each in runs if each.standing.error)]:
        raise NotewellError(" ".join(problems), "remote")
    if any(each.standing.holds_back for each in runs):
        project.warnings.append(last_sync.HELD_BACK)
    edits = [edit for each in runs if each.change for edit in each.change.without_moves]
    return Synced(
        direction="both",
        host=url,
        notes=[edit.after for edit in edits if edit.after],
        removed=[edit.before for edit in edits if edit.before and not edit.after],
        digests=sum(len(each.came) for each in runs),
        erased=sum(each.erased for each in runs),
        sent=any(each.has_sent for each in runs),
        change=next((each.change.id for each in runs if each.change), None),
    )


def has_news(project: Project) -> bool:
    """Whether the files may have changed since the last snapshot, or the last failure."""
    url = project.settings.text("sync.remote")
    states = ((last_sync.read(each.folder, url), each) for each in _layouts(project))
    return any(_stamps(layout) not in (state.files, state.tried) for state, layout in states)


def _layouts(project: Project) -> Iterator[Layout]:
    for scope, folder in project.folders.items():
        yield Layout(folder, scope, project.kilo if scope == "project" else None)


def _stamps(layout: Layout) -> str:
    others = map(stamp_of, (layout.journal, ledgers.path_of(layout.folder), layout.folder / "notewell.json"))
    found = [*layout.stamps().items(), *markdown_stamps(layout.folder / "sessions").items()]
    return sha1(ascii([sorted(found), *others]), 20)


class _Run:
    """For the folder that the view is of. The `caller` is the project from which the sync was asked for."""

    def __init__(self, view: View, caller: Project, url: str) -> None:
        self._view, self._project, self._caller, self._url = view, view.project, caller, url
        self._folder, self._layout = view.project.folder, next(_layouts(view.project))
        self._own = Repository(ledgers.folder_of(self._folder) / "own.git", url, caller.variable)
        self._theirs = Repository(ledgers.folder_of(self._folder) / "theirs.git", url, caller.variable)
        self._problems: list[str] = []
        self.standing = last_sync.Standing()
        self.branches: dict[str, str] | None = None
        self.change: Change | None = None
        self.came: list[str] = []
        self.erased, self.has_sent = 0, False

    def run(self, branches: dict[str, str] | None = None) -> None:
        """Leaves what went wrong in `standing`."""
        runtime = self._project.runtime
        with file_lock(runtime.home / "locks" / f"{self._folder.name}.sync.lock", _LOCK_SECONDS):
            self.standing = state = last_sync.read(self._folder, self._url)
            error = state.error
            try:
                self._sync(branches)
            except (NotewellError, OSError) as failure:
                self._problems.append(str(explain(failure) if isinstance(failure, OSError) else failure))
            finally:
                ledgers.delete_repository(self._theirs.path)
            state.error = " ".join(self._problems)
            state.succeeded = state.succeeded if state.error else timestamp()
            with suppress(OSError):
                state.tried = _stamps(self._layout) if state.error else ""
                last_sync.write(self._folder, state)
        if not state.error or state.error != error:
            runtime.announce(self._folder, action="synced")

    def _sync(self, branches: dict[str, str] | None) -> None:
        state = self.standing
        refuse_own_remote(self._url, self._caller.place)
        self.branches = branches = self._own.branches() if branches is None else {**branches}
        shelves.keep_listing(self._project.runtime.home, branches)
        shelf = shelving.shelf_of(self._project, state.shelf, {*filter(None, map(shelves.shelf_of, branches))})
        if shelf != state.shelf:
            state.left += [shelves.branch_of(state.shelf, state.machine)] if state.shelf else []
            state.shelf = shelf
        if branches.get(shelves.branch_of(shelf, state.machine)) not in (None, *state.sent):
            state.machine = last_sync.Standing().machine
        if state.filter != (rules := self._project.reading.rules):
            state.filter, state.merged, state.files = rules, {}, ""
        own = shelves.branch_of(shelf, state.machine)
        others = {each: id for each, id in branches.items() if shelves.shelf_of(each) == shelf and each != own}
        state.merged = {branch: merged for branch, merged in state.merged.items() if branch in others}
        new = [branch for branch, commit in others.items() if state.merged.get(branch, "").partition(" ")[0] != commit]
        if new or [branches.get(own)] != state.sent[-1:] or state.error or state.files != _stamps(self._layout):
            ledger = self._merge(self._fetch(new))
            self._push(ledger, own, branches)
            self._clear_away(ledger, own, branches)

    def _fetch(self, branches: list[str]) -> dict[str, tuple[str, Snapshot]]:
        """By branch, each commit with its snapshot. No copy of them stays, so an erase has none to find."""
        found = {}
        if branches:
            ledgers.delete_repository(self._theirs.path)
            self._create(self._theirs)
        for branch, commit in self._theirs.fetch(branches).items() if branches else ():
            name = f"The snapshot {branch.removeprefix('refs/heads/')} in the sync remote"
            try:
                found[branch] = (commit, snapshot.parse(self._theirs.files(commit)))
            except (ValueError, NotewellError) as error:
                is_newer = isinstance(error, NotewellError) and error.code == "newer"
                damaged = "is damaged, so it was left out. Delete that branch; its machine will send it again."
                self._problems.append(f"{name} {error if is_newer else damaged}")
        return found

    def _merge(self, fetched: dict[str, tuple[str, Snapshot]]) -> Ledger:
        view, project, state = self._view, self._project, self.standing
        snapshots, arrivals, merged = [each for _, each in fetched.values()], [], {}
        # What was erased here before the first sync must not come from elsewhere either.
        earlier = {} if ledgers.path_of(self._folder).exists() else without_keyed(project.own.get("erased"))
        if snapshots:
            ledger = ledgers.read(self._folder)
            self.erased = erases.follow(view, ledger, snapshots, self._caller.internal)
            over = {tag for each in snapshots for tag in (*each.gone, *each.moved, *each.erased)}
            for branch, (commit, each) in fetched.items():
                passed, is_whole = notes.screened(project, ledger, each, over)
                arrivals.append((each, passed))
                merged[branch] = f"{commit} {len(each.erases) if is_whole else last_sync.HELD}"
        with writing(view) as transaction:
            ledger = ledgers.read(self._folder)
            erased, merge = len(ledger.erases), notes.Merge(transaction, ledger)
            ledger.erases |= {new_tag(): earlier} if earlier else {}
            self.change = merge.run(arrivals)
            for branch, (commit, each) in fetched.items():
                if each.notes.keys() & ledger.redacted and not merged[branch].endswith(last_sync.HELD):
                    merged[branch] = f"{commit} {last_sync.REDACTED}"
            if self.change:
                withdrawing.follow_sync(transaction, self.change)
            here, self.came = digests.merge(transaction, ledger, snapshots)
            if self.change or self.came:
                arrived.add(self._caller.internal, self.change, self.came)
            is_whole = not (ledger.commit and (self._own.path / "HEAD").exists() and state.pushes < _MOST_PUSHES)
            if is_whole:
                ledgers.delete_repository(self._own.path)
                self._create(self._own)
                state.pushes, ledger.commit = 0, ""
                tags = [*ledger.live, *ledger.gone, *(sha1(session, 2) for session in ledger.versions)]
                ledger.changed = dict.fromkeys(map(part_of, tags), True)
            if is_whole or ledger.changed or len(ledger.erases) != erased:
                files = snapshot.files_of(ledger, ledger.changed, merge.in_parts(ledger.changed), here)
                ledger.commit, ledger.changed = self._commit(files, ledger), {}
            ledgers.write(self._folder, ledger)
            state.files, state.merged = _stamps(self._layout), state.merged | merged
        return ledger

    def _commit(self, files: dict[str, bytes], ledger: Ledger) -> str:
        try:
            return self._own.commit(files, ledger.commit)
        except NotewellError:
            # The notes that have just come keep their tags, and the next sync builds the repository anew.
            ledgers.write(self._folder, replace(ledger, commit=""))
            raise

    def _create(self, repository: Repository) -> None:
        last_sync.write(self._folder, self.standing)
        repository.create(pushes=repository is self._own)

    def _push(self, ledger: Ledger, own: str, branches: dict[str, str]) -> None:
        state, commit, known = self.standing, ledger.commit.partition(" ")[0], branches.get(own, "")
        state.sent = [*filter(None, {known} - {commit}), commit]
        if known != commit:
            state.pushes += 1
            last_sync.write(self._folder, state)
            try:
                self._own.push(commit, {own: known})
            except NotewellError:
                # Our own repository may be at fault, so it is built anew.
                state.pushes = _MOST_PUSHES
                raise
            self.has_sent = True

    def _clear_away(self, ledger: Ledger, own: str, branches: dict[str, str]) -> None:
        """Ours on a shelf that we have left, and those that may hold an erased text. All else of theirs is in ours."""
        state, current = self.standing, (str(len(ledger.erases)), last_sync.HELD, last_sync.REDACTED)
        merged = ((branch, *each.partition(" ")[::2]) for branch, each in state.merged.items())
        doomed = {branch: commit for branch, commit, count in merged if count not in current}
        doomed |= {branch: branches[branch] for branch in state.left if branch in branches and branch != own}
        if doomed:
            self._own.push("", doomed)
        state.left = []
