"""The extension's look into the home folder, by which it decides whether to start the daemon."""

import json
import subprocess

import pytest

import layouts
from notewell import Memory
from support import ROOT, make_repo, need


@pytest.fixture
def may_be_on(tmp_path):
    esbuild = need(ROOT / "extension/node_modules/.bin/esbuild", "build-vsix")
    (tmp_path / "vscode.js").write_text('exports.workspace = { getConfiguration: () => ({ get: () => "" }) };')
    options = ["--bundle", "--platform=node", f"--alias:vscode={tmp_path / 'vscode.js'}", f"--outdir={tmp_path}"]
    subprocess.run([esbuild, ROOT / "extension/src/home.ts", *options], check=True)

    def ask(folder):
        script = f"require('./home.js').mayBeOn({json.dumps(str(folder))}).then(console.log)"
        return json.loads(subprocess.run(["node", "-e", script], cwd=tmp_path, capture_output=True, check=True).stdout)

    return ask


@pytest.mark.parametrize("layout", layouts.ONCE_APART)
def test_a_worktree_that_shares_memory_is_not_taken_for_off(tmp_path, may_be_on, layout):
    main, side = layout(tmp_path)
    assert not may_be_on(side)
    Memory(main).on()
    assert may_be_on(side)


def test_another_repositorys_worktree_starts_no_process(memory, tmp_path, may_be_on):
    assert not may_be_on(layouts.add_worktree(make_repo(tmp_path / "other"), tmp_path / "side"))
