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
