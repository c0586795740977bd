"""Three homes on one bare repository, with seeded changes, syncs, kills, outages and wrong clocks."""

import os
import random
import sys
import time
from contextlib import contextmanager, suppress
from datetime import datetime

import pytest

from machines import World, all_in, settle
from notewell import NotewellError
from notewell.notes.format import model
from notewell.notes.format.keys import sha1
from notewell.notes.project.runtime import Runtime
from notewell.notes.project.scheduler import Scheduler

STEPS, SEED = int(os.environ.get("SYNC_STEPS", "700")), int(os.environ.get("SYNC_SEED", "1"))
# Each two differ by more than a run takes, so the speed of the machine changes no order.
SKEWS = (0, 40 * 86400, -3 * 365 * 86400, 3600, -1800)
WORDS = ("amber", "basket", "cedar", "dune", "ember", "fern", "grove", "harbor", "island", "kettle", "meadow", "otter")


class Busy(Scheduler):
    """As a daemon that has no pause, it puts off writing MEMORY.md. The last syncs have an ordinary one."""

    def soon(self, name, job):
        pass


class Simulation:
    def __init__(self, top, seed, monkeypatch):
        self.seed = seed
        monkeypatch.setattr(os, "urandom", random.Random(seed).randbytes)
        self.random, self.world, self.monkeypatch = random.Random(seed), World(top), monkeypatch
        self.machines = [self.world.machine(name) for name in ("laptop", "desktop", "container")]
        for machine in self.machines:
            Runtime.of(str(machine.home)).scheduler = Busy()
        self.skews = dict.fromkeys(self.machines, 0)
        # By their numbers: texts that nobody has taken away, those that somebody has, and those that were erased.
        self.standing, self.removed, self.erased = set(), set(), set()
        self.restored = set()
        self.count = self.kills = self.failures = 0

    def run(self):
        steps = {self.add: 16, self.edit: 12, self.correct: 3, self.by_hand: 3, self.forget: 20, self.restore: 2}
        steps |= {self.erase: 2, self.work: 3, self.sync: 16, self.kill: 6, self.outage: 3, self.skew: 14}
        for number, step in enumerate(self.random.choices([*steps], [*steps.values()], k=STEPS)):
            # Tags and names are seeded too: anew for each step, or a killed process's would come again.
            self.monkeypatch.setattr(os, "urandom", random.Random(f"{self.seed} {number}").randbytes)
            with self.clock_of(machine := self.random.choice(self.machines)):
                step(machine)
        for machine in self.machines:
            Runtime.of(str(machine.home)).scheduler = Scheduler()

    @contextmanager
    def clock_of(self, machine):
        true, skew = time.time, self.skews[machine]

        class Skewed(datetime):
            @classmethod
            def now(cls, zone=None):
                return datetime.fromtimestamp(true() + skew, zone)

        with self.monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: true() + skew)
            patch.setattr(model, "datetime", Skewed)
            yield

    def text(self):
        self.count += 1
        self.standing.add(self.count)
        return f"Item{self.count}x keeps the {' '.join(self.random.sample(WORDS, 4))}"

    def took(self, notes):
        numbers = {number_of(note.text) for note in notes}
        self.standing -= numbers
        self.removed |= numbers
        return numbers

    def some(self, notes):
        return [self.random.choice(sorted(notes, key=lambda note: (note.key, note.text)))] if notes else []

    def recent(self, machine):
        """Changes go to few notes, so that machines often change the same one."""
        return self.some(machine.recall(limit=6).notes)

    def add(self, machine):
        key = self.random.choice([None, f"shelf{self.count // 3}"])
        key = key if not machine.log(key or "none", limit=1).changes else None
        machine.remember(self.text() + self.random.choice(["", "", "", "\nIn two lines."]), key=key)

    def edit(self, machine):
        for note in self.recent(machine):
            self.took([note])
            machine.apply("edit", [note.id], text=self.text())

    def correct(self, machine):
        for note in self.recent(machine):
            self.took([note] if note.kind == "correction" else [])
            machine.correct(self.text(), id=note.id)

    def by_hand(self, machine):
        with (machine.folder / "environment.md").open("a") as file:
            file.write(f"- {self.text()}\n")
        # A file's own time is coarser than the clock, and could lie before the last step's.
        os.utime(file.name, ns=(time.time_ns(),) * 2)

    def forget(self, machine):
        for note in self.recent(machine):
            self.took(machine.forget(id=note.id).removed)

    def restore(self, machine):
        for note in self.some(machine.trash(limit=6).notes):
            with suppress(NotewellError):
                self.restored |= {number_of(each.text) for each in machine.restore(id=note.id).added}

    def erase(self, machine):
        for note in self.some(self.random.choice([machine.recall, machine.trash])(limit=6).notes):
            self.erased |= self.took(machine.forget(id=note.id, erase=True).removed)

    def work(self, machine):
        for note in self.recent(machine):
            session = machine.session(f"{machine.repo.parent.name}-{self.random.randrange(5)}")
            session.record("Look at the shop's stock, please.", f"{note.text}.", files=["stock.py"])

    def sync(self, machine):
        machine.sync()

    def kill(self, machine):
        """A sync's process ends without warning, just before some write or some run of git."""
        left = self.random.randrange(16)

        def count(event, _):
            nonlocal left
            if event in ("os.rename", "subprocess.Popen", "shutil.rmtree") and (left := left - 1) < 0:
                os._exit(9)

        if not (pid := os.fork()):
            try:
                sys.addaudithook(count)
                machine.sync()
                os._exit(0)
            finally:
                os._exit(1)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert code in (0, 9)
        self.kills += code == 9

    def outage(self, machine):
        away = self.world.remote.rename(self.world.remote.with_name("away"))
        with pytest.raises(NotewellError) as refusal:
            machine.sync()
        self.failures += refusal.value.code == "remote"
        away.rename(self.world.remote)

    def skew(self, machine):
        self.skews[machine] = self.random.choice(SKEWS)


def number_of(text):
    return int(text.partition("x ")[0].removeprefix("Item"))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_three_homes_end_with_the_same_notes_and_lose_and_leak_nothing(tmp_path, monkeypatch):
    simulation = Simulation(tmp_path, SEED, monkeypatch)
    simulation.run()
    settle(*simulation.machines)
    first, *others = (machine.notes() for machine in simulation.machines)
    assert others == [first, first]
    assert simulation.standing - {number_of(text) for _, text, *_ in first} == set()
    digests = [{(each.session, each.summary) for each in machine.show().digests} for machine in simulation.machines]
    assert digests[0] == digests[1] == digests[2] != set()
    for place in [simulation.world.reachable(), *(all_in(machine.home) for machine in simulation.machines)]:
        assert [number for number in simulation.erased if f"item{number}x".encode() in place.lower()] == []
        assert all(f"Item{number}x".encode() in place for number in simulation.standing)
    assert not any(machine.sync().sent for machine in simulation.machines)
    # A text that was taken away is back only if a machine restored it.
    assert ({number_of(text) for _, text, *_ in first} & simulation.removed) - simulation.restored == set()
    rivals = [key for key, *_ in first if ".other-" in key]
    assert min(simulation.kills, simulation.failures, len(simulation.erased), len(rivals)) > STEPS // 200
    print("outcome:", sha1(ascii(first), 12))
