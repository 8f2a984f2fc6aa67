from concurrent.futures import ThreadPoolExecutor

import pytest
from workspace import Workspace

from reviewer.git import Repository
from reviewer.trees import CommitTree, DiskTree


def test_threads_read_one_commit_side_by_side(workspace):
    files = {f"{number}.py": f"{number}\n" * 50 * number for number in range(1, 200)}
    commit = workspace.commit(files)
    tree = CommitTree(Repository(workspace.root), commit)
    with ThreadPoolExecutor(8) as threads:
        read = threads.map(lambda name: tree.read(workspace.root / name).decode(), files)
    assert list(read) == list(files.values())


def commit_links(workspace, links):
    workspace.write({"a.py": "a\n", "pkg/b.py": "b\n", "pkg/inner/c.py": "c\n"})
    for name, target in links.items():
        (workspace.root / name).symlink_to(target)
    return CommitTree(Repository(workspace.root), workspace.commit())


def test_links_inside_a_commit_lead_where_they_do_on_disk(workspace):
    links = {
        "file.py": "./pkg//b.py",
        "chain.py": "file.py",
        "folder": "pkg/inner/",
        "pkg/up.py": "../a.py",
        "pkg/top": "..",
        "past.py": "folder/../b.py",
        "dangling.py": "absent/../a.py",
        "through.py": "a.py/../a.py",
        "loop.py": "loop.py",
        "ping": "pong/x",
        "pong": "ping",
    }
    tree, disk = commit_links(workspace, links), DiskTree()
    for name in [*links, "folder/c.py", "pkg/top/pkg/top/chain.py", "folder/a.py", "ping/a.py"]:
        path = workspace.root / name
        assert tree.is_file(path) == disk.is_file(path), name
        assert tree.children(path) == [e for e in disk.children(path) if e.name != ".git"], name
        if disk.is_file(path):
            assert (tree.read(path), tree.resolve(path)) == (disk.read(path), path.resolve())
    readable = filter(disk.is_file, disk.python_files(workspace.root))
    assert sorted(tree.python_files(workspace.root)) == sorted(readable)


def test_a_search_through_links_to_their_own_folder_ends(workspace):
    tree = commit_links(workspace, {"pkg/inner/one": ".", "pkg/inner/two": "."})
    assert tree.children(workspace.root / "pkg/inner/one/two")
    assert tree.children(workspace.root.joinpath("pkg/inner", *["one"] * 5)) == []


@pytest.mark.parametrize(
    "target",
    ["../outside.py", "../project/a.py", "{root}/a.py", "/a.py", "ignored.py", "sub/d.py", "sub"],
)
def test_no_link_leads_out_of_a_commit(workspace, target):
    workspace.write({"../outside.py": "", ".gitignore": "ignored.py", "ignored.py": ""})
    workspace.write({"sub/d.py": ""})
    Workspace(workspace.root / "sub").commit()
    tree = commit_links(workspace, {"link.py": target.format(root=workspace.root)})
    path = workspace.root / "link.py"
    assert (tree.is_file(path), tree.children(path)) == (False, [])
    assert path not in tree.python_files(workspace.root)
    with pytest.raises(FileNotFoundError):
        tree.read(path)
