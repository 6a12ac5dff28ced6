import pytest

from tercel.hil.own.scaffold import new_law


@pytest.fixture
def law(tmp_path):
    """Writes the starting law, replaces text in one of its files, and gives that file's path."""
    new_law(tmp_path / "mine")

    def edited(suffix, *pairs):
        path = tmp_path / f"mine{suffix}"
        text = path.read_text()
        for old, new in zip(pairs[::2], pairs[1::2], strict=True):
            assert old in text
            text = text.replace(old, new, 1)
        path.write_text(text)
        return str(path)

    return edited
