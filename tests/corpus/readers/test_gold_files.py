import pytest

from semshift.corpus.readers.gold_files import read_gold_labels


@pytest.mark.parametrize(
    "content",
    [
        "web\t1\t0.8\ntree\t0\t0.1\n",
        "web,1,new sense\ntree,0,\n",
        "web\tNOUN\t1\ntree\tNOUN\t0\n",
        "word,frequency,label\nweb,120,1\ntree,80,0\n",
        ",word,change\n0,web,1\n1,tree,0\n",
        "web;change;1994\ntree;static;1990\n",
    ],
)
def test_extra_gold_columns_are_ignored(tmp_path, content):
    (tmp_path / "gold").write_text(content)
    assert read_gold_labels(tmp_path / "gold") == {"web": 1, "tree": 0}
