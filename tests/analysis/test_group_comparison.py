"""Group comparisons, control variables and user-specified terms."""

import numpy as np
import polars as pl
import pytest

import semshift
from semshift.cli.main import main
from semshift.scoring.stratification import compute_period_variance_explained, find_candidate_confounders
from tests.support.samples import FAST_OPTIONS, make_topic_table

COUNTRY_INDEX = pl.col("id").str.extract(r"-(\d+)").cast(int) % 20
LOWERCASE_TEXT, IS_LATE = pl.col("text").str.to_lowercase(), pl.col("year") >= 2003


def replace_text(table, condition, pattern, replacement):
    return table.with_columns(
        text=pl.when(condition).then(LOWERCASE_TEXT.str.replace_all(pattern, replacement)).otherwise(LOWERCASE_TEXT)
    )


@pytest.fixture(scope="module")
def grouped_run(tmp_path_factory):
    """`seaa` gains a sense in the north alone and `courta` everywhere; `towna` always has one more in the north."""
    is_north, table = COUNTRY_INDEX < 10, make_topic_table(documents_per_year=60, has_changes=False)
    table = replace_text(table, is_north & IS_LATE, "musica", "seaa")
    table = replace_text(replace_text(table, IS_LATE, "wara", "courta"), is_north, "farma", "towna")
    table = table.with_columns(
        country="C" + COUNTRY_INDEX.cast(str),
        lone=pl.col("id").replace_strict("d2000-0", "one", default="rest"),
        same=pl.lit("x"),
        decade=IS_LATE,
    )
    directory = tmp_path_factory.mktemp("blocs")
    lines = [f"c{index} ;{'north' if index < 10 else 'south'}\r\n" for index in range(20)]
    (directory / "blocs.csv").write_text("\ufeffWho is where\r\n\r\nCountry;bloc\r\n" + "".join(lines), newline="")
    run = semshift.rank(table, directory / "run", **FAST_OPTIONS)
    assert run.join(directory / "blocs.csv") == ["bloc"]
    return run


@pytest.mark.parametrize("unit", ["document", "country"])
def test_only_group_specific_change_is_significant(grouped_run, unit):
    table = grouped_run.compare("bloc", unit)
    assert table["word", "changes_most"].row(0) == ("seaa", "north") and table["q_value"][0] < 0.05
    control_rows = table.filter(pl.col("word").is_in(["courta", "towna"]))
    assert control_rows["q_value"].min() > 0.05 and table.filter(word="towna")["always_p_value"].item() < 0.01
    assert table.filter(word="courta")["always_q_value"].item() > 0.05


def test_unit_is_inferred_from_a_column_nested_in_the_groups(grouped_run):
    assert grouped_run.compare("bloc").equals(grouped_run.compare("bloc", "country"))
    assert not grouped_run.compare("bloc").equals(grouped_run.compare("bloc", "document"))


def test_random_groups_give_uniform_p_values(grouped_run):
    random_groups = np.random.default_rng(0).permutation(20) % 3
    grouped_run.join(pl.DataFrame({"country": [f"C{index}" for index in range(20)], "lot": random_groups}))
    table = grouped_run.compare("lot", "country")
    assert table["q_value"].min() > 0.05 and (table["p_value"] < 0.1).mean() < 0.16 and table["p_value"].min() < 0.1


def test_compare_command_writes_csv_and_joined_columns_persist(grouped_run, capsys):
    main(["compare", str(grouped_run.directory), "bloc", "--unit", "country"])
    assert (
        pl.read_csv(grouped_run.directory / "comparisons/bloc.csv")["word"][0] == "seaa"
        and "throughout" in capsys.readouterr().out
    )
    shares = semshift.load(grouped_run.directory).senses("seaa", by="bloc").filter(sense=2, period="2005")
    assert dict(shares.select("group", pl.col("share") > 0.3).rows()) == {"north": True, "south": False}


@pytest.mark.parametrize(
    ("column", "unit", "message"),
    [
        ("party", None, "no column 'party'. They have id, year, country"),
        ("lone", None, "'one' of lone has only one document"),
        ("same", None, "has one value"),
        ("decade", None, "coincides with time"),
        ("bloc", "year", "is in more than one bloc"),
    ],
)
def test_invalid_comparison_reports_the_cause(grouped_run, column, unit, message):
    with pytest.raises(semshift.SemshiftError, match=message):
        grouped_run.compare(column, unit)


def test_empty_cells_are_counted_and_excluded(grouped_run, capsys):
    grouped_run.join(
        pl.DataFrame(
            {"country": [f"C{index}" for index in range(2, 20)], "part": [index < 10 for index in range(2, 20)]}
        )
    )
    assert (
        grouped_run.compare("part")["word"][0] == "seaa"
        and "36 documents have an empty part" in capsys.readouterr().err
    )
    with pytest.raises(semshift.SemshiftError, match="'c1' twice"):
        grouped_run.join(pl.DataFrame({"country": ["C1", "c1"], "side": ["a", "b"]}))


@pytest.fixture(scope="module")
def confounded_table():
    """The share of the wire source, which always uses `seaa` for music, grows. `courta` changes in both sources."""
    is_wire_source = 2 + 3 * (pl.col("year") - 2000) > COUNTRY_INDEX
    table = replace_text(
        make_topic_table(documents_per_year=60, has_changes=False), is_wire_source, "music[ab]", "seaa"
    )
    return replace_text(table, IS_LATE, "wara", "courta").with_columns(source=is_wire_source, late=IS_LATE)


def test_confounder_is_reported_and_removed_by_control(confounded_table):
    uncontrolled_run, controlled_run = (
        semshift.rank(confounded_table, **FAST_OPTIONS),
        semshift.rank(confounded_table, control="source", encoder={"uses": 1000, "own_uses": 4000}, **FAST_OPTIONS),
    )
    confounders = dict(uncontrolled_run.ranking["word", "confounded_by"].rows())
    assert (confounders["seaa"], confounders["courta"]) == ("source", None) and "data.control=source" in str(
        uncontrolled_run.metrics["notes"]
    )
    assert "mix of source" in uncontrolled_run.explain("seaa").headline
    q_values = dict(controlled_run.ranking["word", "q_value"].rows())
    assert q_values["courta"] < 0.001 and q_values["seaa"] > 0.05
    share_ranges = [
        np.ptp(run.senses("seaa").filter(sense=2)["share"].to_numpy()) for run in (uncontrolled_run, controlled_run)
    ]
    assert share_ranges[0] > 0.3 and share_ranges[1] < 0.15


def test_consecutive_speakers_are_not_a_confounder(confounded_table):
    table = confounded_table.with_columns(speaker=((pl.col("year") - 2000) * 20 + COUNTRY_INDEX + 10) // 20)
    run = semshift.rank(table, **FAST_OPTIONS)
    design, groupings = run.material.design, run.material.groupings
    sizes = np.ones(len(design.unit_periods))
    between_speaker_variance = table.select(pl.col("year").mean().over("speaker").var() / pl.col("year").var()).item()
    assert compute_period_variance_explained(design, groupings["speaker"], sizes) == pytest.approx(
        between_speaker_variance
    )
    assert [groups.column for groups in find_candidate_confounders(groupings, design, sizes, run.settings.score)] == [
        "source"
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"control": "late"}, "coincides with time"),
        ({"control": "x"}, "no column 'x'"),
        ({"control": "source", "score": "cosine"}, "does not support"),
    ],
)
def test_invalid_control_is_rejected(confounded_table, options, message):
    with pytest.raises(semshift.SemshiftError, match=message):
        semshift.rank(confounded_table, **FAST_OPTIONS | options)


def test_user_terms_are_added_to_a_finished_run_with_separate_fdr_correction(corpus_file, tmp_path, capsys):
    arguments = [
        "train",
        "data=corpus",
        f"data.path={corpus_file}",
        "embedding.dim=16",
        "score.drift=linear",
        "report.top=1",
    ]
    main([*arguments, f"hydra.run.dir={tmp_path}"])
    capsys.readouterr()
    main([*arguments, f"hydra.run.dir={tmp_path}", "words=[Shifter,of visitor,marketa|marketb,newcomer,zebra]"])
    output, table = capsys.readouterr(), pl.read_csv(tmp_path / "words.csv")
    assert "Testing" not in output.err and "'zebra' is absent" in output.err and "Your terms" in output.out
    assert table["word"].to_list() == ["shifter", "of visitor", "marketa|marketb", "newcomer", "zebra"]
    first_p_value, second_p_value, third_p_value = table["p_value"][:3]
    assert max(first_p_value, second_p_value) < 0.01 < third_p_value and table["change_period"][:2].to_list() == [
        2003,
        2002,
    ]
    assert table["own_q_value"].max() == pytest.approx(third_p_value) and table["own_q_value"].min() <= 3.01 * min(
        first_p_value, second_p_value
    )
    assert table["own_q_value"].min() > 1.49 * min(first_p_value, second_p_value) and table["note"][3].startswith(
        "No change point"
    )
    assert "of visitor" in (tmp_path / "report.html").read_text()
    (tmp_path / "mine.csv").write_text("\ufeffterm\r\nmarketa;marketb\r\n\r\nshifter\r\n", newline="")
    assert semshift.load(tmp_path).own_terms(str(tmp_path / "mine.csv"))["word"].to_list() == [
        "marketa|marketb",
        "shifter",
    ]


def test_rank_interval_contains_the_rank_and_is_narrow_for_strong_change(run):
    ranking = run.ranking
    assert ranking.select(pl.col("rank").is_between("rank_best", "rank_worst").all()).item()
    assert ranking["rank_worst"][0] <= 2 and (ranking["rank_worst"] - ranking["rank_best"]).median() > 20


def test_a_comparison_of_too_few_units_has_no_p_values(capsys):
    table = make_topic_table().with_columns(author="a" + pl.col("year").cast(str), side=COUNTRY_INDEX < 10)
    run = semshift.rank(table, unit="author", **FAST_OPTIONS)
    capsys.readouterr()
    main(["compare", str(run.directory), "side"])
    output = " ".join("".join(capsys.readouterr()).split())
    assert "needs 10 independent units" in output and "change differently at" not in output
    assert run.compare("side").select("^.*[pq]_value$").count().row(0) == (0, 0, 0, 0)
    assert run.compare("side", "document")["p_value"].null_count() == 0
