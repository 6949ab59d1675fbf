"""`senses.file`, the editor and dictionaries. `shifter` is a word of the sea until 2002, and then of the farm."""

import hashlib
import tarfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import semshift
from semshift import SemshiftError
from semshift.analysis.sense_provenance import describe_sense_provenance
from semshift.senses import definitions, wordnet
from semshift.senses.dictionaries import open_dictionary
from semshift.senses.inventory import read_inventory
from semshift.storage.cache import Cache
from semshift.uses.passages import embed_passages
from tests.support.samples import SMALL_MODEL
from tests.support.sense_files import SHIFTER_SENSES


@pytest.fixture
def copied_run(run, tmp_path):
    run.save(tmp_path / "run")
    return semshift.load(tmp_path / "run")


@pytest.fixture
def apply_senses(copied_run, corpus_file, tmp_path):
    def apply(text):
        (path := tmp_path / "senses.yaml").write_text(text)
        options = {"model": SMALL_MODEL, "embedding": {"dim": 16}, "report": {"enabled": False}}
        return semshift.rank(corpus_file, copied_run.directory, senses={"file": path}, **options)

    return apply


def get_shares(run, label, term="shifter"):
    return run.senses(term).filter(label=label)["share"].to_numpy()


def test_senses_file_classifies_every_occurrence_and_changes_no_rank(run, apply_senses, tmp_path):
    text = (
        SHIFTER_SENSES + "absent: [{name: x, definition: y}]\n" + SHIFTER_SENSES.replace("shifter:", "shifter|fader:")
    )
    user_run = apply_senses(text)
    assert user_run.ranking["word", "rank", "score"].equals(run.ranking["word", "rank", "score"])
    assert (tmp_path / "senses.yaml").read_text() == text
    (tmp_path / "senses.yaml").unlink()
    user_run = semshift.load(user_run.directory)
    np.testing.assert_allclose(get_shares(user_run, "rural"), [0, 0, 0, 1, 1, 1], atol=0.03)
    lines = user_run.concordance("shifter")
    assert ((lines["sense"] == 2) == (lines["period"] >= "2003")).mean() > 0.98
    # `fader` is a word of war, which neither sense describes. This term's table is not stored.
    lines = user_run.concordance("shifter|fader")
    assert ((lines["sense"] == 3) == (lines["match"].str.to_lowercase() == "fader")).mean() > 0.95
    assert user_run.explain("shifter|fader").senses[2].label == "other"
    assert "defined the senses of “shifter”, “shifter|fader” in senses.yaml" in describe_sense_provenance(user_run)[0]


def test_exported_senses_reproduce_the_induced_ones_and_positions_are_pinned(run, apply_senses, run_main, tmp_path):
    run_main("senses", str(run.directory), "shifter", "--out", "exported.yaml")
    with pytest.raises(SystemExit, match="never overwritten"):
        run_main("senses", str(run.directory), "shifter", "--out", "exported.yaml")
    expected = run.concordance("shifter")
    position = expected.filter(sense=1)["position"][0]
    actual = apply_senses((tmp_path / "exported.yaml").read_text() + f"  - {position}\n  - 0\n").concordance("shifter")
    assert (actual["sense"] == expected["sense"]).mean() > 0.98
    assert actual.filter(position=position)["sense"][0] == expected["sense"].max() > 1
    with pytest.raises(SemshiftError, match=r"senses.yaml, line 1: 'x' has no example.*encoder=senses"):
        apply_senses("shifter: [{name: x, definition: y}]")
    assert semshift.load(tmp_path / "run").concordance("shifter").equals(actual)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a:\n\t- name: x", "line 2: invalid YAML"),
        ("- a", "line 1: expected a mapping"),
        ("a: b", "line 1: expected a list"),
        ("a:\n- name: x", "line 2: the sense 'x' needs a definition"),
        ("a:\n- definition: x", "line 2: the sense has no name"),
        ("a:\n- name: x\n  example: b", "line 3: unknown key 'example'"),
        ("a:\n- name: x\n  examples:\n  - no marker", "line 4: enclose the term"),
        ("a:\n- {name: x, definition: y}\n- {name: X, definition: z}", "line 3: 'a' has two senses named"),
        ("a: [{name: x, definition: y}]\na: []", "line 2: the key 'a' occurs twice"),
    ],
)
def test_invalid_senses_file_is_rejected(tmp_path, text, message):
    (tmp_path / "senses.yaml").write_text(text)
    with pytest.raises(SemshiftError, match=message):
        read_inventory(tmp_path / "senses.yaml")


def test_scalars_stay_text(tmp_path):
    (tmp_path / "senses.yaml").write_bytes("\ufeffno:\r\n- name: 1984\r\n  examples: a **no**\r\n".encode())
    (sense,) = read_inventory(tmp_path / "senses.yaml")["no"]
    assert (sense.name, sense.examples) == ("1984", ["a **no**"])


def test_edits_apply_persist_and_undo(run, copied_run):
    editor, original = copied_run.edit_senses("shifter"), run.concordance("shifter")["sense"]
    assert original.max() == 2
    editor.rename_sense(2, "rural")
    assert copied_run.concordance("shifter")["sense"].equals(original) and len(get_shares(copied_run, "rural")) == 6
    editor.merge_senses([2, 1])
    assert get_shares(copied_run, "rural").tolist() == [1] * 6 and editor.find_uncertain_occurrences().is_empty()
    editor.split_sense(1, 2)
    assert (copied_run.concordance("shifter")["sense"] == original).mean() in (0, 1)
    editor.split_sense(2, 2)
    before, line = copied_run.get_occurrences("shifter"), editor.find_uncertain_occurrences(1).row(0, named=True)
    assert line["probability"] == before["probability"].min()
    editor.reassign_occurrence(line["position"], 5 - line["sense"])
    reopened = semshift.load(copied_run.directory)
    after = reopened.get_occurrences("shifter")
    assert after.filter(position=line["position"])["sense", "probability"].row(0) == (5 - line["sense"], 1)
    assert (after["sense"] != before["sense"]).sum() > 1 and (after["sense"] == 1).equals(before["sense"] == 1)
    assert "corrected the senses of “shifter”" in describe_sense_provenance(reopened)[0]
    actions = [reopened.edit_senses("Shifter").undo_edit()["action"] for _ in range(5)]
    assert actions == ["reassign", "split", "split", "merge", "rename"]
    assert reopened.senses("shifter").equals(run.senses("shifter")) and not describe_sense_provenance(reopened)


def test_invalid_edits_change_nothing(copied_run):
    editor = copied_run.edit_senses("shifter")
    editor.rename_sense(1, "nautical")
    for edit, message in [
        ({"action": "rename", "sense": 2, "name": "Nautical"}, "Another sense"),
        ({"action": "rename", "sense": 3, "name": "x"}, "from 1 to 2"),
        ({"action": "merge", "senses": [1, 1]}, "two different"),
        ({"action": "split", "sense": 1, "count": 1}, "at least 2"),
        ({"action": "reassign", "position": -1, "sense": 1}, "not a counted occurrence"),
        ({"action": "delete"}, "not a valid edit"),
    ]:
        with pytest.raises(SemshiftError, match=message):
            editor.apply_edit(edit)
    assert len(editor.list_edits()) == 1


def test_attestations_are_the_first_uses_of_the_gained_sense(run):
    lines = run.find_attestations("shifter", 4)
    assert lines["period"].to_list() == ["2003"] * 4 and lines["document"].n_unique() == 4
    assert lines["position"].max() < run.concordance("shifter", 2003)["position"].median()


def test_dictionary_matches_and_missing_senses(run, tmp_path, monkeypatch):
    """The compass encoder stands in for the sense encoder, since the topic corpus is in no language."""
    rows = ["Shifter;seaa seab seac;sead seae shifter seaf seag", "shifter;wara warb warc;", "other;farma;"]
    (path := tmp_path / "entries.csv").write_text("\n".join(["My dictionary", "Word;Definition;Example", *rows]))
    with pytest.raises(SemshiftError, match="needs the sense encoder"):
        run.match_dictionary(path, "shifter")
    monkeypatch.setattr(definitions, "TransformerEncoder", object)
    monkeypatch.setattr(run.settings.senses, "match_probability", 0.8)  # unrelated topics are at 0.5 with this encoder
    table = run.match_dictionary(path, ["shifter", "gappy"])
    assert table["definition", "is_missing"].row(0) == ("seaa seab seac", False)
    assert table.filter(term="shifter", gained=True)["is_missing"].all()
    assert table.filter(term="gappy")["definition", "is_missing"].row(0) == (None, True)
    senses, dictionary = run.get_term_senses("shifter"), open_dictionary(path, Cache())
    labelled = definitions.label_senses(senses.table, "shifter", dictionary, run.material.encoder, senses.settings)
    assert [label.definition for label in labelled.clusters.labels] == ["seaa seab seac", None]


def test_compass_embeds_a_sentence_like_its_occurrence(run):
    lines = run.concordance("shifter").filter(~(pl.col("left") + pl.col("right")).str.contains("(?i)shifter")).head(5)
    uses = run.get_population("shifter")
    expected = run.material.encoder.encode(uses[np.isin(uses.positions, lines["position"])])
    actual = embed_passages(run.material.encoder, lines["left", "match", "right"].rows())
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_wordnet_is_downloaded_verified_and_read(tmp_path, monkeypatch):
    contents = {
        "index.noun": "  1 licence\nmouse n 2 1 @ 2 1 00000020 00000010  \n",
        "data.noun": '00000010 06 n 01 mouse 0 | a device; "click the mouse"  \n00000020 05 n 01 mouse 0 | a rodent',
        "noun.exc": "mice mouse\n",
    }
    with tarfile.open(tmp_path / "wordnet.tar.gz", "w:gz") as archive:
        for name in wordnet._FILE_NAMES:
            (tmp_path / name).write_text(contents.get(name, ""))
            archive.add(tmp_path / name, f"WordNet-3.0/dict/{name}")
    content = (tmp_path / "wordnet.tar.gz").read_bytes()
    monkeypatch.setattr(
        "pooch.core.choose_downloader", lambda *_, **__: lambda _, path, __: Path(path).write_bytes(content)
    )
    with pytest.raises(SemshiftError, match=r"Cannot download.*wordnet-base"):
        open_dictionary("wordnet", Cache(tmp_path / "cache"))
    monkeypatch.setattr(wordnet, "WORDNET_SHA256", hashlib.sha256(content).hexdigest())
    dictionary = open_dictionary("wordnet", Cache(tmp_path / "cache"))
    expected = [("mouse", "a rodent", ()), ("mouse", "a device", ("click the mouse",))]
    assert dictionary.find_entries("Mice") == dictionary.find_entries("mouses") == expected


@pytest.mark.skipif(not Path("/usr/share/wordnet/data.noun").exists(), reason="wordnet-base is not installed")
def test_debian_wordnet():
    dictionary = open_dictionary("/usr/share/wordnet", Cache())
    assert len(dictionary.find_entries("security")) == 9
    assert dictionary.find_entries("securities")[0].definition == "the state of being free from danger or injury"
