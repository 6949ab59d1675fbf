"""data=usages: user-provided uses, from a table or a DWUG directory."""

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import semshift
from semshift.corpus.readers.usages import read_usages
from semshift.corpus.settings import DataSettings
from semshift.scoring.graded_change import compute_graded_change
from semshift.uses.sampling import Uses
from tests.support.encoders import make_usage_table

USAGE_OPTIONS = {"data": "usages", "embedding": {"dim": 16}, "report": {"enabled": False}}


@pytest.fixture(scope="module")
def usage_run(tmp_path_factory):
    return semshift.rank(make_usage_table(), tmp_path_factory.mktemp("given"), data="usages", embedding={"dim": 16})


def test_target_words_are_ranked_by_their_provided_uses(usage_run):
    assert usage_run.ranking["word"].to_list() == ["full_nn", "Half", "still"]
    assert usage_run.ranking["count"].to_list() == [60, 60, 60]
    assert (usage_run.ranking["q_value"] < 0.05).to_list() == [True, True, False]
    assert usage_run.unranked["word", "reason"].rows() == [("once", "too rare")]
    assert "2 given uses" in usage_run.explain("once").headline
    assert "full_nn" in (usage_run.directory / "report.html").read_text()


def test_graded_change_is_apd_plus_twice_the_unbiased_squared_mean_distance():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(50, 8)) + (np.arange(50) >= 20)[:, None]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    early_vectors, late_vectors, indices = vectors[:20], vectors[20:], np.arange(50)
    squared_mean_distance = (
        ((early_vectors.mean(0) - late_vectors.mean(0)) ** 2).sum()
        - early_vectors.var(0, ddof=1).sum() / 20
        - late_vectors.var(0, ddof=1).sum() / 30
    )
    actual = compute_graded_change(Uses(0 * indices, indices, indices, indices, indices // 20), vectors, indices >= 20)
    assert actual == pytest.approx(
        cdist(early_vectors, late_vectors, "cosine").mean() + 2 * squared_mean_distance, abs=1e-5
    )


def make_marked_table(*rows):
    """Each text marks its target with brackets, and occurs twice in each period."""
    cells = [
        (word, period, text.replace("[", "").replace("]", ""), text.index("["), text.index("]") - 1)
        for word, text in rows
        for period in (1, 1, 2, 2)
    ]
    return pl.DataFrame(cells, ["word", "period", "text", "start", "end"], orient="row")


def test_target_span_is_preserved_in_any_script_and_text_length():
    rows = [
        ("bank", "A bank, a bank. Then the\n\n[Banks]  of the bank."),
        ("下海", "他去年[下海]经商了。"),
        ("ice cream", "😀 é [ice cream]"),
        ("far", "word " * 3000 + "[far] " + "after " * 3000),
    ]
    run = semshift.rank(make_marked_table(*rows), **USAGE_OPTIONS)
    contexts = {word: run.concordance(word)["left", "match", "right"].unique().row(0) for word, _ in rows}
    assert contexts["bank"] == ("A bank, a bank. Then the ", "Banks", " of the bank.")
    assert contexts["下海"] == ("他去年", "下海", "经商了。")
    assert contexts["ice cream"] == ("😀 é ", "ice cream", "")
    assert contexts["far"][0].endswith("word ") and contexts["far"][1] == "far"
    assert run.ranking["count"].to_list() == [4] * 4


@pytest.mark.parametrize(
    ("column_changes", "message"),
    [
        ({"end": pl.col("end") + 100 * (pl.int_range(pl.len()) == 6)}, r"line 8: the offsets \d+ and \d+ mark no word"),
        ({"end": pl.col("start")}, "line 2: the offsets"),
        ({"start": pl.lit(-1)}, "line 2: the offsets '-1' and"),
        ({"start": pl.lit(None)}, "are not integers"),
        ({"start": pl.col("start") + 1}, "start inside a word, as in .*line 2, which marks 'ull'"),
        ({"end": pl.col("end") - 1}, "end a letter before"),
        ({"word": pl.lit(" ")}, "line 2: the word is missing"),
        ({"period": pl.lit(None)}, "line 2: the period is missing"),
        ({"period": pl.lit(1)}, "falls in 1 period"),
    ],
)
def test_bad_rows_are_named(tmp_path, column_changes, message):
    make_usage_table().with_columns(**column_changes).write_csv(tmp_path / "uses.csv")
    with pytest.raises(semshift.SemshiftError, match=message):
        semshift.rank(tmp_path / "uses.csv", **USAGE_OPTIONS)


def test_a_missing_column_is_named():
    with pytest.raises(semshift.SemshiftError, match="found no column 'start' among"):
        semshift.rank(make_usage_table().drop("start"), **USAGE_OPTIONS)


def test_all_table_formats_give_the_same_ranking(usage_run, tmp_path):
    table = make_usage_table().with_columns(pl.col("start", "end", "period").cast(pl.Float64))
    table.write_excel(tmp_path / "a.xlsx")
    table.write_ndjson(tmp_path / "b.jsonl")
    table.rename(str.title).write_csv(tmp_path / "c.csv", separator=";", include_bom=True, line_terminator="\r\n")
    for path in tmp_path.iterdir():
        assert semshift.rank(path, **USAGE_OPTIONS).ranking.equals(usage_run.ranking)


def write_dwug_directory(directory):
    table = make_usage_table().with_row_index()
    for (word,), uses in table.group_by("word"):
        lines = ["lemma\tpos\tdate\tgrouping\tidentifier\tcontext\tindexes_target_token"]
        clusters = ["identifier\tcluster"]
        for use_index, _, period, sense, text, start, end in uses.rows():
            lines.append(f'{word}\tnn\t{1700 + 99 * period}\t{period}\tu{use_index}\t"{text}"\t{start + 1}:{end + 1}')
            clusters.append(f"u{use_index}\t{-1 if use_index % 10 == 0 else sense}")
        for name, content in {f"data/{word}/uses.csv": lines, f"clusters/opt/{word}.csv": clusters}.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text("\n".join(content) + "\n")
    stats = (
        "lemma\tgrouping\tchange_binary\tchange_graded\nfull_nn\t1_2\t1\t1.0\nHalf\t1_2\t1\t0.5\nstill\t1_2\t0\t0.0\n"
    )
    (directory / "stats_groupings.csv").write_text(stats)


def test_dwug_directory_is_ranked_and_evaluated(run_main, tmp_path, capsys):
    write_dwug_directory(tmp_path / "dwug")
    run_main("train", "data=usages", "data.path=dwug", "embedding.dim=16", "hydra.run.dir=run")
    capsys.readouterr()
    run_main("evaluate", "run=run", "task=gold", "task.path=dwug/stats_groupings.csv")
    output = "".join(capsys.readouterr())
    run, gold_senses = semshift.load(tmp_path / "run"), make_usage_table()["sense"]
    assert run.concordance("Half")["match"].unique().to_list() == ["half"]
    result = semshift.evaluate(run, "gold", path=tmp_path / "dwug/stats_groupings.csv")
    rand_scores = []
    for word in "full_nn", "Half":
        uses = run.concordance(word).with_columns(number=pl.col("document").str.slice(1).cast(int))
        uses = uses.filter(pl.col("number") % 10 > 0)
        rand_scores.append(adjusted_rand_score(gold_senses[uses["number"]], uses["sense"]))
    assert result["spearman"] == pytest.approx(1) and result["words_with_senses"] == 2
    assert result["adjusted_rand"] == pytest.approx(np.mean(rand_scores)) and "adjusted_rand" in output


def test_dwug_uses_under_misc_are_not_counted_again(tmp_path):
    write_dwug_directory(tmp_path)
    write_dwug_directory(tmp_path / "misc/senses")
    assert len(read_usages(DataSettings(name="usages", path=str(tmp_path)))[0]) == len(make_usage_table())


def test_year_ranges_are_described_as_given():
    table = make_usage_table()
    table = table.with_columns(pl.col("period").replace_strict({1: "1929-1965", 2: "1970-2015"}))
    run = semshift.rank(table, **USAGE_OPTIONS)
    assert run.periods == ["1929-1965", "1970-2015"] and run.format_period_range(*run.periods) == "1929–2015"
    assert "2 periods (1929–1965, 1970–2015)" in run.methods()


def test_gold_senses_do_not_affect_the_ranking(usage_run):
    unlabelled_run = semshift.rank(make_usage_table().drop("sense"), **USAGE_OPTIONS)
    assert unlabelled_run.ranking.equals(usage_run.ranking) and unlabelled_run.senses("Half").equals(
        usage_run.senses("Half")
    )


def test_inspect_shows_the_marked_words(run_main, tmp_path, capsys):
    make_usage_table().write_csv(tmp_path / "uses.csv")
    run_main("inspect", "data=usages", "data.path=uses.csv")
    output = "".join(capsys.readouterr())
    assert "full_nn" in output and "4 words." in output
