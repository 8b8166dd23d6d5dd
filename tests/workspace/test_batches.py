import polars as pl
import pytest

from shelfwise.core.errors import InputError
from shelfwise.workspace import answers, batches
from tests.worlds import log


@pytest.fixture
def stopped(own_copy, tmp_path, monkeypatch):
    """A run of three parts that was stopped in its last, and the blocks that have been ranked since."""
    monkeypatch.setattr(batches, "USERS_IN_PART", 100)
    expected, ranked, for_all = own_copy.pages(), [], answers.for_all

    def stopping(answer, users):
        ranked.append(int(users[0]))
        if ranked == [0, 100, 200]:
            raise KeyboardInterrupt
        return for_all(answer, users)

    monkeypatch.setattr(answers, "for_all", stopping)
    with pytest.raises(KeyboardInterrupt):
        own_copy.write_pages(tmp_path / "pages")
    assert not (tmp_path / "pages/_SUCCESS").exists()
    return expected, ranked


def test_a_stopped_run_goes_on_with_the_data_that_it_began_with(own_copy, tmp_path, stopped):
    expected, ranked = stopped
    own_copy.import_data(log([(f"u{n}", "i3", 99) for n in range(400)]))
    assert own_copy.write_pages(tmp_path / "pages") == expected.height
    assert ranked[3:] == [200]
    assert pl.read_parquet(tmp_path / "pages/*.parquet").equals(expected)
    own_copy.write_pages(tmp_path / "pages")
    assert pl.read_parquet(tmp_path / "pages/*.parquet").equals(own_copy.pages())


def test_another_request_starts_afresh_and_leaves_no_old_part(own_copy, tmp_path, stopped):
    own_copy.write_lists(tmp_path / "pages", ["u1"])
    assert pl.read_parquet(tmp_path / "pages/*.parquet").equals(own_copy.recommend("u1"))


def test_parts_make_one_file_in_order(trained, tmp_path, monkeypatch):
    expected = trained.pages()
    monkeypatch.setattr(batches, "USERS_IN_PART", 70)
    trained.write_pages(tmp_path / "all.parquet")
    assert pl.read_parquet(tmp_path / "all.parquet").equals(expected)
    assert [own.name for own in tmp_path.iterdir()] == ["all.parquet"]


def test_a_folder_of_other_files_is_left_alone(trained, tmp_path):
    (tmp_path / "part-00000.parquet").write_text("mine")
    with pytest.raises(InputError, match="new, empty, or from an earlier run"):
        trained.write_pages(tmp_path)
