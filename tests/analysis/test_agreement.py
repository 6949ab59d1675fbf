"""Blind sheets, DURel's files, agreement and corrected shares."""

import csv

import numpy as np
import polars as pl
import pytest

from semshift import SemshiftError
from semshift.stats.agreement import compute_krippendorff_alpha, estimate_corrected_share
from tests.support.sense_files import fill_sheet


def test_alpha_matches_the_published_example():
    """Four observers and twelve units with missing values, from Krippendorff's "Computing alpha-reliability"."""
    units = ["111", "2232", "3333", "3333", "2222", "1234", "4444", "1121", "2222", "555", "11", "3"]
    counts = np.array([[unit.count(label) for label in "12345"] for unit in units])
    assert compute_krippendorff_alpha(counts) == pytest.approx(0.743, abs=5e-4)
    assert compute_krippendorff_alpha(np.eye(3)) is None


@pytest.mark.parametrize(("true_share", "item_count"), [(0.1, 20), (0.3, 100)])
def test_corrected_intervals_cover_the_true_share(true_share, item_count):
    rng, covered_count = np.random.default_rng(0), 0
    for _ in range(1000):
        labels = rng.random(500 + item_count) < true_share
        predictions = (labels ^ (rng.random(len(labels)) < 0.15)).astype(float)
        _, low, high = estimate_corrected_share(
            predictions[:500].mean(), predictions[:500].var() / 500, (labels - predictions)[500:]
        )
        covered_count += low <= true_share <= high
    assert 850 <= covered_count <= 950


def test_sheet_is_blind_and_agreement_corrects_the_shares(run, run_main, tmp_path, capsys):
    run_main("annotate", str(run.directory), "shifter", "--sample", "60")
    sheet = pl.read_csv(tmp_path / "sheet.csv")
    assert sheet.columns == ["id", "term", "text", "options", "sense"] and sheet["options"].n_unique() == 1
    assert not (is_late := sheet["text"].str.contains("farm")).is_sorted() and is_late.sum() == 30
    fill_sheet(sheet, "farm", "2", "1").write_csv(tmp_path / "a.csv", separator=";")
    # The second annotator labels every use of the farm as `other`.
    fill_sheet(sheet, "farm", " Other", "1.0").reverse().write_excel(tmp_path / "b.xlsx")
    agreement = run.measure_agreement(tmp_path / "a.csv", tmp_path / "b.xlsx")
    # 60 of the 120 ordered pairs within items disagree, and 120² - 60² - 2 * 30² of the pairs of all values.
    assert agreement.summary["items", "annotators", "accuracy"].row(0) == (60, 2, 0.75)
    assert agreement.summary["alpha"][0] == pytest.approx(1 - 119 * 60 / 9000)
    assert agreement.shares["items"].unique().to_list() == [10]
    np.testing.assert_allclose(agreement.shares["share"][6:], [0, 0, 0, 0.5, 0.5, 0.5] * 2)
    np.testing.assert_allclose(agreement.shares["model_share"][6:], [0, 0, 0, 1, 1, 1] + [0] * 6)
    run_main("agreement", str(run.directory), "a.csv", "--figure", "chart.svg")
    assert "accuracy 100%" in (tmp_path / "chart.svg").read_text() and "alpha" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="never overwritten"):
        run_main("annotate", str(run.directory), "shifter")


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("sense", "7", "line 2: the sense '7' is not one of"),
        ("sense", "?", "has no labels"),
        ("id", "u0", "line 2: 'u0' is not the id"),
        ("term", "absent", "line 2: 'absent'"),
        ("options", "1 = x", "line 2: the sense numbers refer to"),
    ],
)
def test_invalid_sheet_is_rejected(run, tmp_path, column, value, message):
    sheet = run.create_annotation_sheet("shifter", 2).with_columns(sense=pl.lit("1"))
    sheet.with_columns(pl.lit(value).alias(column)).write_csv(tmp_path / "sheet.csv")
    with pytest.raises(SemshiftError, match=message):
        run.measure_agreement(tmp_path / "sheet.csv")


def test_pairs_follow_the_durel_format(run, run_main, tmp_path):
    run_main("annotate", str(run.directory), "shifter", "--sample", "24", "--pairs")
    uses, pairs = (
        list(csv.DictReader((tmp_path / "sheet/shifter" / name).read_text().splitlines(), delimiter="\t"))
        for name in ("uses.csv", "instances.csv")
    )
    columns = "lemma pos date grouping identifier description context indexes_target_token indexes_target_sentence"
    assert " ".join(uses[0]) == columns and list(pairs[0]) == ["identifier1", "identifier2", "lemma"]
    for use in uses:
        assert use["context"][slice(*map(int, use["indexes_target_token"].split(":")))].lower() == "shifter"
    paired_ids = [pair[name] for pair in pairs for name in ("identifier1", "identifier2")]
    assert [paired_ids.count(use["identifier"]) for use in uses] == [10] * 24
