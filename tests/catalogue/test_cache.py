import pytest

from epicast.catalogue import cache


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("EPICAST_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("damage", [b"", b'{"a": [1', b"\0\xff\0\0"])
def test_a_value_is_computed_once_and_again_after_damage(folder, damage):
    assert cache.remembered("value.json", lambda: {"a": (1, 2)}) == {"a": [1, 2]}
    assert cache.remembered("value.json", pytest.fail) == {"a": [1, 2]}
    (folder / "value.json").write_bytes(damage)
    assert cache.remembered("value.json", lambda: 3) == 3
    assert cache.remembered("value.json", pytest.fail) == 3


def test_a_value_is_computed_where_the_cache_cannot_be_written(folder):
    folder.write_text("a file stops even the superuser")
    assert cache.remembered("value.json", lambda: 3) == 3


def test_an_empty_file_is_made_again(folder):
    cache.cached("motifs.txt", lambda path: path.write_text("first")).write_text("")
    assert cache.cached("motifs.txt", lambda path: path.write_text("second")).read_text() == "second"


def test_older_versions_of_a_panel_go_once_the_new_one_is_built(folder):
    older = {"encode-hg19.1.h5", "encode-hg19.1.0123456789ab.h5"}
    others = {"encode-hg38.1.h5", "encode-hg19.10.h5", "encode-hg19.1.mine.h5", "encode-hg19.2.0123456789ab.h5"}
    folder.mkdir()
    for name in older | others:
        (folder / name).touch()
    with pytest.raises(ZeroDivisionError):
        cache.cached("encode-hg19.2.h5", lambda path: 1 / 0)
    assert {file.name for file in folder.glob("*.h5")} == older | others
    cache.cached("encode-hg19.2.h5", lambda path: path.touch())
    assert {file.name for file in folder.glob("*.h5")} == others | {"encode-hg19.2.h5"}
