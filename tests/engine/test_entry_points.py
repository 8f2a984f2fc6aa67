import importlib.metadata

from reviewer.engine.entry_points import entry_points


def test_it_agrees_with_the_standard_library(tmp_path, monkeypatch):
    records = {
        "first/a_pack-2.dist-info": "[g]\n# off = no\none = a.b\r\ntwo=a : c [extra]\n[h]\nx = y\n",
        "first/plain-1.dist-info": None,
        "second/A_Pack-1.dist-info": "[g]\nhidden = older\n",
        "second/other.egg-info": "[h]\nx = y\n\n[g]\nthree = other\n",
    }
    for name, text in records.items():
        (tmp_path / name).mkdir(parents=True)
        if text:
            (tmp_path / name / "entry_points.txt").write_text(text)
    for folder in ("missing", "second", "first"):
        monkeypatch.syspath_prepend(tmp_path / folder)
    found = importlib.metadata.entry_points(group="g")
    assert entry_points("g") == ["a.b", "a:c", "other"]
    assert sorted(each.module for each in found) == ["a", "a.b", "other"]
