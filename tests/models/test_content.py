import numpy as np
import polars as pl
import pytest

from shelfwise.core.errors import InputError
from shelfwise.ingest.vectors import read_vectors
from shelfwise.models.retrievers import text
from tests.clubs import hobby_of
from tests.models.test_methods import fitted, shop_of, vectors_by_id
from tests.worlds import campers, catalog, log, shown

FILES = {
    "wide.csv": "item_id,a,b\n007,0.5,-1\nx,2,3e-1\n",
    "commas.csv": "My vectors\n\nSKU;a;b\n007;0,5;-1\n;;\nx;2;0,3\n",
    "lists.csv": 'Product ID,embedding\n007,"[0.5, -1.0]"\nx,"[2 0.3]"\n',
    "pandas.csv": ",item_id,a,b\n0,007,0.5,-1\n1,x,2,0.3\n",
    "titled.csv": 'item_id,title,embedding\n007,Tent,"[0.5, -1.0]"\nx,Lamp,"[2, 0.3]"\n',
    "lists.jsonl": '{"item_id": "007", "vector": [0.5, -1]}\n{"item_id": "x", "vector": [2, 0.3]}\n',
}


@pytest.mark.parametrize("name", FILES)
def test_vectors_are_read_as_people_save_them(tmp_path, name):
    (tmp_path / name).write_text(FILES[name])
    ids, vectors = read_vectors(tmp_path / name)
    assert ids.to_list() == ["007", "x"]
    assert vectors == pytest.approx(np.array([[0.5, -1], [2, 0.3]]))


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("item_id,a,b\nx,1,2\ny,1,\n", "missing"),
        ("item_id,a,b\nx,1,2\ny,1,two\n", "'b' is not a number"),
        ('item_id,v\nx,"[1, 2, 3]"\ny,"[1, 2]"\n', "missing"),
        ("item_id,a,b\nx,1,2\nx,3,4\n", "has a vector already"),
        ("item_id,a\nx,1\n", "from 2 to"),
        ("a,b,c\n1,2,3\n", "item_id"),
    ],
)
def test_a_bad_file_of_vectors_says_what_is_wrong(tmp_path, content, said):
    (tmp_path / "v.csv").write_text(content)
    with pytest.raises(InputError, match=said):
        read_vectors(tmp_path / "v.csv")


def test_vectors_of_another_shops_items_are_refused(shop):
    pl.DataFrame({"item_id": ["theirs"], "vector": [[1.0, 2.0]]}).write_parquet(
        shop.folder / "vectors.parquet"
    )
    with pytest.raises(InputError, match="names no item of this workspace"):
        shop.train("vectors")


def test_a_frames_index_is_no_part_of_a_vector(tmp_path):
    frame = pl.DataFrame({"item_id": ["a", "b", "c", "d"], "x": 1.0, "y": 2.0}).to_pandas()
    frame.iloc[[0, 1, 3]].to_parquet(tmp_path / "v.parquet")
    assert read_vectors(tmp_path / "v.parquet")[1].tolist() == [[1, 2]] * 3


def test_similar_items_use_the_vectors(shop):
    """By its vector, the odd one is a chess item. Nothing else says so."""
    shop.import_data(items=catalog([("odd", "many")], "variants"))
    vectors = pl.read_parquet(file := shop.folder / "vectors.parquet")
    pl.concat([vectors, vectors.filter(item_id="chess3").with_columns(item_id=pl.lit("odd"))]).write_parquet(
        file
    )
    shop.train("vectors")
    similar = shop.similar("odd", top=5)
    assert {hobby_of(item) for item in shown(similar)} == {"chess"}
    assert similar.select("item_id", "reason").row(0) == ("chess3", "Similar to odd")


def test_only_new_texts_are_encoded_again(shop, monkeypatch):
    encoded, loaded = [], text._loaded

    def counting(source):
        encoder, encode = (own := loaded(source)), own.encode
        encoder.encode = lambda texts, **named: encoded.append(len(texts)) or encode(texts, **named)
        return encoder

    monkeypatch.setattr(text, "_loaded", counting)
    first = fitted(shop_of(shop), "text", encoder="encoder")
    assert np.array_equal(fitted(shop_of(shop), "text", encoder="encoder").vectors, first.vectors)
    shop.import_data(items=catalog([("chess3", "a chess clock")], "title"))
    fitted(shop_of(shop), "text", encoder="encoder")
    assert encoded == [96, 1]


def test_an_encoder_that_is_not_there_is_named(shop):
    with pytest.raises(InputError, match="'/no/such/folder' can't be loaded"):
        fitted(shop_of(shop), "text", encoder="/no/such/folder")


def test_the_hubs_encoder_matches_items_across_languages(make):
    titles = {
        "tent": "Two-person tent",
        "zelt": "Zelt für zwei Personen",
        "flour": "Wheat flour",
        "harina": "Harina de trigo",
    }
    shop = shop_of(make(log(campers()), catalog(list(titles.items()), "title")))
    try:
        vectors = vectors_by_id(shop, fitted(shop, "text"))
    except InputError as error:
        pytest.skip(f"The model hub can't be reached: {error}")
    assert min(vectors["tent"] @ vectors["zelt"], vectors["flour"] @ vectors["harina"]) > 0.5
    assert vectors["tent"] @ vectors["harina"] < 0
