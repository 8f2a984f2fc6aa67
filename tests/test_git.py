from concurrent.futures import ThreadPoolExecutor

from reviewer.git import Repository
from reviewer.trees import CommitTree


def test_threads_read_one_commit_side_by_side(workspace):
    files = {f"{number}.py": f"{number}\n" * 50 * number for number in range(1, 200)}
    commit = workspace.commit(files)
    tree = CommitTree(Repository(workspace.root), commit)
    with ThreadPoolExecutor(8) as threads:
        read = threads.map(lambda name: tree.read(workspace.root / name).decode(), files)
    assert list(read) == list(files.values())
