"""The ways in which git lays out a repository. Each returns the main checkout, and another worktree."""

from support import git, make_repo


def add_worktree(repo, path):
    git(repo, "worktree", "add", "-q", "--detach", path)
    return path


def with_submodule(top):
    shop = make_repo(top / "shop")
    git(shop, "submodule", "add", "--name", "lib", make_repo(top / "upstream", {"lib.py": ""}), "libs/sub")
    git(shop, "commit", "-qm", "Add the submodule")
    return shop


def submodule_in(worktree):
    git(worktree, "submodule", "update", "--init", "-q")
    return worktree / "libs/sub"


def of_a_submodule(top):
    main = with_submodule(top) / "libs/sub"
    return main, add_worktree(main, top / "side")


def submodule_in_a_worktree(top):
    shop = with_submodule(top)
    return shop / "libs/sub", submodule_in(add_worktree(shop, top / "side"))


def separate_git_dir(top):
    git(top, "clone", "-q", "--separate-git-dir", top / "apart", make_repo(top / "upstream"), "shop")
    return top / "shop", add_worktree(top / "shop", top / "side")


def moved_with_mv(top):
    main = make_repo(top / "shop")
    return main, add_worktree(main, top / "old").rename(top / "side")


# In each of these, the first releases gave the other worktree a folder of its own.
ONCE_APART = [of_a_submodule, submodule_in_a_worktree, separate_git_dir, moved_with_mv]
