"""`embedding.base_run`: the last year is added to a finished run."""

import numpy as np
import polars as pl
import pytest

import semshift
from semshift import SemshiftError
from semshift.analysis.base_run import add_base_encodings
from semshift.corpus.document_matching import PositionMap
from semshift.uses.stored import StoredEncodings
from tests.support.samples import FAST_OPTIONS, make_topic_table


def extend_run(base, table, **embedding_options):
    embedding = {"dim": 16, "base_run": base.directory} | embedding_options
    return semshift.rank(table, **FAST_OPTIONS | {"embedding": embedding}, words=["shifter", "fader"])


@pytest.fixture(scope="module")
def runs():
    """In the new year, which comes first in the table, `fader` takes the contexts of `marketa`."""
    table = make_topic_table()
    base = semshift.rank(table.filter(pl.col("year") < 2005), **FAST_OPTIONS, words=["shifter", "fader"])
    base.edit_senses("shifter").rename_sense(2, "rural")
    base.edit_senses("shifter").split_sense(1)
    new_rows = table.filter(year=2005).with_columns(pl.col("text").str.replace_all("marketa", "fader"))
    return base, extend_run(base, pl.concat([new_rows, table.filter(pl.col("year") < 2005)]))


def test_old_periods_are_reused_and_new_terms_are_trained(runs):
    base, run = runs
    rows = [run.trajectories.index[word] for word in base.trajectories.words]
    np.testing.assert_array_equal(run.trajectories.vectors[rows, :5], base.trajectories.vectors)
    assert run.neighbours("newcomer", 2005, 1)[0][0].startswith("school")
    assert run.analogy("shifter", 2005, 2000, 1)[0][0].startswith("farm")
    assert set(run.ranking["word"][:3]) == {"shifter", "visitor", "fader"}


def test_senses_keep_their_numbers_and_names_and_a_new_one_is_appended(runs):
    base, run = runs
    assert run.senses("shifter").filter(label="rural")["sense"].unique().to_list() == [2]
    old_senses, new_senses = (x.concordance("shifter").filter(pl.col("period") < "2005")["sense"] for x in runs)
    assert new_senses.max() == 3 and (old_senses == new_senses).mean() > 0.9
    assert base.senses("fader")["sense"].max() == 1
    shares = run.senses("fader").filter(sense=2)["share"]
    assert shares[:5].max() < 0.05 and shares[5] > 0.3


def test_encodings_move_with_their_documents(runs):
    base, run = runs
    old_positions, new_positions = (x.concordance("shifter", 2001)["position"].to_numpy() for x in runs)
    np.testing.assert_array_equal(PositionMap(base.corpus, run.corpus).convert_positions(old_positions), new_positions)
    assert PositionMap(run.corpus, base.corpus).convert_positions(np.array([0])) == -1
    stored = base.sense_source.stored
    moved = add_base_encodings(run, StoredEncodings.create_empty(stored.calibration, stored.model_key))
    old_uses, new_uses = (uses[uses.periods < 5] for uses in (x.get_population("shifter") for x in runs))
    np.testing.assert_array_equal(moved.contains(new_uses), is_stored := stored.contains(old_uses))
    np.testing.assert_array_equal(
        moved.get_encodings(new_uses[is_stored]).embeddings, stored.get_encodings(old_uses[is_stored]).embeddings
    )
    assert not len(add_base_encodings(run, StoredEncodings.create_empty(stored.calibration, ["another"])).keys)


def test_diff_lists_what_entered_and_left(runs, run_main, tmp_path):
    run_main("diff", *(str(run.directory) for run in runs), "--top", "3", "--out", "diff.csv")
    old_top, new_top = (set(run.ranking["word"][:3]) for run in runs)
    expected = dict.fromkeys(new_top - old_top, "entered") | dict.fromkeys(old_top - new_top, "left")
    assert expected and dict(pl.read_csv(tmp_path / "diff.csv")["word", "status"].rows()) == expected


def test_incompatible_base_run_is_rejected(runs):
    with pytest.raises(SemshiftError, match=r"has embedding\.dim=16, not 8"):
        extend_run(runs[0], make_topic_table(), dim=8)
    with pytest.raises(SemshiftError, match="shares no unchanged period"):
        extend_run(runs[0], make_topic_table(1))
