"""Binary metrics, detectors, file names and hints of `task=gold`."""

import json

import pytest
from sklearn.metrics import accuracy_score, f1_score

import semshift
from semshift import SemshiftError
from tests.support.plugins.my_detector import compute_average_pairwise_distance

LABELS = {"shifter": 1, "visitor": 0, "seaa": 1, "wara": 1, "towna": 0, "farma": 0, "courta": 0}


@pytest.fixture
def gold_run(run, tmp_path):
    run.save(tmp_path / "run")
    (tmp_path / "binary.txt").write_text("".join(f"{word}\t{label}\n" for word, label in LABELS.items()))
    return semshift.load(tmp_path / "run")


def test_accuracy_and_f1_match_scikit_learn_and_no_result_is_overwritten(gold_run, tmp_path):
    result = semshift.evaluate(gold_run, "gold", path=tmp_path / "binary.txt")
    scores = [gold_run.ranking.filter(word=word)["score"][0] for word in LABELS]
    predictions, labels = [score > sum(scores) / len(scores) for score in scores], list(LABELS.values())
    assert (result["accuracy"], result["f1"]) == (accuracy_score(labels, predictions), f1_score(labels, predictions))
    (tmp_path / "list.txt").write_text("shifter\n")
    for _ in range(2):
        assert "accuracy" not in semshift.evaluate(gold_run, "gold", path=tmp_path / "list.txt")
    stored = {
        path.name: json.loads(path.read_text()) for path in (gold_run.directory / "evaluation").glob("gold*.json")
    }
    assert result in stored.values() and [name for name in stored if "list" in name] == ["gold-list.json"]


def test_detector_receives_the_uses(gold_run, tmp_path):
    def detect_change(uses):
        assert all(text[start:end].lower() == word for word, _, text, start, end, _ in uses.rows())
        assert uses["period"].is_sorted()
        return bool(LABELS[uses["word"][0]])

    path = tmp_path / "binary.txt"
    assert semshift.evaluate(gold_run, "gold", path=path, methods=[detect_change])["f1"] == 1
    path.write_text("shifter\t1\ntowna\t0\nwara\t0\n")
    assert semshift.evaluate(gold_run, "gold", path=path, methods=[compute_average_pairwise_distance])["accuracy"] == 1


def test_suffixed_gold_words_get_a_hint(gold_run, tmp_path):
    (tmp_path / "gold.txt").write_text("shifter_nn\t1\nvisitor_vb\t0\n")
    with pytest.raises(SemshiftError, match=r"suffix that the corpus lacks, such as .* for 'shifter'"):
        semshift.evaluate(gold_run, "gold", path=tmp_path / "gold.txt")
