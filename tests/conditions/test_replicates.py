"""Conditions that are called from their replicates, and screens within a protein."""

import numpy as np
import pandas as pd
import pytest

from nextfield.acquire import InputError, Session, combine, verify, write_report
from nextfield.models.classifier import pool_calls
from support.runs import offline_run
from support.samples import WELLS, cell_plan, layout_of, look, simulate

CONTROLS = dict(zip(WELLS, "abcabc", strict=False))
GENES = {well: f"gene {k % 14}" for k, well in enumerate(WELLS[6:])}
LOOKS = {w: int(name[5:]) % 3 for w, name in GENES.items()} | {
    w: k % 3 for k, w in enumerate(CONTROLS)
}


def gene_plan(folder, looks=LOOKS, **keys):
    layout_of(folder, gene=GENES)
    keys = {"labels": CONTROLS, "conditions": {"file": "layout.csv", "by": ["gene"]}} | keys
    return cell_plan(folder, lambda well: [look(looks[well])], **keys)


def pooled(*wells):
    count = len(wells)
    given = np.zeros(count + 100, bool)
    # Further wells keep the classes' shares even.
    proba, sets = np.array([*wells, *[(0.5, 0.5)] * 100]), np.array([0] * count + [*range(1, 101)])
    return pool_calls(proba, np.zeros(count + 100), ~given, given, sets)


def test_replicates_add_their_evidence_and_one_that_disagrees_is_flagged():
    assert pooled((0.8, 0.2)).proba[0, 0] == pytest.approx(0.8, abs=0.005)
    assert 0.87 < pooled((0.8, 0.2), (0.8, 0.2)).proba[0, 0] < 0.94
    outvoted = pooled((0.99, 0.01), (0.99, 0.01), (0, 1))
    assert outvoted.proba[0, 0] > 0.9
    assert outvoted.disagrees[:3].tolist() == [False, False, True]
    assert pooled((0.99, 0.01), (0.01, 0.99)).disagrees[:2].all()


def test_clear_genes_take_few_wells_and_the_others_have_no_call_of_their_own(tmp_path):
    state = simulate(gene_plan(tmp_path))
    tables = state.goal.results().tables
    genes, skipped = tables["conditions"], tables["calls"].query("fields == 0")

    assert genes["call"].tolist() == ["abc"[int(name[5:]) % 3] for name in genes["gene"]]
    assert (set(genes["status"]), set(genes["wells"])) == ({"called"}, {3})
    assert genes["imaged"].sum() <= 1.5 * len(genes)
    assert (set(skipped["status"]), skipped["call"].isna().all()) == ({"not imaged"}, True)
    assert (
        state.progress.seconds
        < 0.7 * simulate(gene_plan(tmp_path, conditions=None)).progress.seconds
    )


def test_a_replicate_stands_in_for_an_empty_well(tmp_path):
    state = simulate(
        gene_plan(tmp_path, cells=lambda well: 0 if well[0] in "AB" and well in GENES else 8)
    )

    assert set(state.goal.results().tables["conditions"]["status"]) == {"called"}


def test_a_replicate_that_disagrees_is_named(tmp_path):
    results = simulate(gene_plan(tmp_path, LOOKS | {"A02": 1}, min_fields=1)).goal.results()
    row = results.tables["conditions"].set_index("gene").loc["gene 0"]

    assert (row["call"], row["status"]) == ("a", "replicates disagree")
    assert "A02 is b" in row["reason"]
    assert results.tables["calls"].query("disagrees")["well"].tolist() == ["A02"]
    assert results.notes[0] == "These wells disagree with their replicates: A02."


def test_a_corrected_layout_is_taken_on_resuming(tmp_path):
    folder = offline_run(gene_plan(tmp_path), tmp_path / "s").run().folder
    layout_of(tmp_path, gene=GENES | {"F08": "a new one"})

    session = Session.reopen(folder, plan=folder / "plan.yaml", report=False).run()

    assert "the conditions differ at F08" in session.notices[0]
    assert session.conditions.set_index("gene").loc["a new one", "status"] == "called"
    assert verify(folder).mismatch is None


def protein_plan(folder, **keys):
    """Each row is a protein, and its first two wells are untreated. In two wells, one has moved."""
    proteins = {well: "ABCDEF".index(well[0]) for well in WELLS}
    drugs = {well: "DMSO" if well[1:] < "03" else f"drug {well[1:]}" for well in WELLS}
    layout_of(folder, protein={w: f"p{k}" for w, k in proteins.items()}, drug=drugs)
    looks = proteins | {"B05": 2, "E07": 0}
    keys = {"labels": dict.fromkeys(WELLS[:12], "DMSO"), "negative": "DMSO"} | keys
    return cell_plan(folder, lambda well: [look(looks[well], 1.5)], **keys)


def test_within_finds_a_protein_that_moves_to_where_another_one_rests(tmp_path):
    spec = {"file": "layout.csv", "by": ["protein", "drug"]}
    results = simulate(
        protein_plan(tmp_path, conditions=spec | {"within": "protein"})
    ).goal.results()
    hits = results.tables["conditions"].query("hit == True")

    assert sorted(results.summary["screen"]["hits"]) == ["B05", "E07"]
    assert hits[["protein", "drug"]].to_numpy().tolist() == [["p1", "drug 05"], ["p4", "drug 07"]]
    assert (
        "B05"
        not in simulate(protein_plan(tmp_path, conditions=spec))
        .goal.results()
        .summary["screen"]["hits"]
    )


def test_within_works_with_one_untreated_well_a_protein_and_refuses_none(tmp_path):
    spec = {"file": "layout.csv", "by": ["drug"], "within": "protein"}
    state = simulate(
        protein_plan(tmp_path, conditions=spec, labels=dict.fromkeys(WELLS[:6], "DMSO"))
    )

    assert sorted(state.goal.results().summary["screen"]["hits"]) == ["B05", "E07"]
    with pytest.raises(InputError, match="no well of p5 is a control of the class DMSO"):
        simulate(protein_plan(tmp_path, conditions=spec, labels=dict.fromkeys(WELLS[:5], "DMSO")))


def test_without_controls_the_conditions_are_novel_until_their_groups_are_named(tmp_path):
    session = offline_run(gene_plan(tmp_path, labels=None), tmp_path / "s").run()
    assert set(session.conditions["status"]) == {"novel"}
    written = pd.read_csv(session.folder / "conditions.csv", dtype=str).set_index("gene")
    for group in session.groups:
        assert {written["novel_group"][GENES[well]] for well in {*group.wells} & {*GENES}} == {
            str(group.number)
        }

    for _ in range(3):
        group = session.groups[0]
        session.label_group(group, "abc"[LOOKS[group.wells[0]]])

    genes = session.conditions
    assert genes["call"].tolist() == ["abc"[int(name[5:]) % 3] for name in genes["gene"]]


def test_screens_with_a_readout_are_combined_as_differences_from_their_negatives(tmp_path):
    layout_of(tmp_path, gene=GENES)
    keys = {"labels": dict.fromkeys(CONTROLS, "DMSO"), "negative": "DMSO", "readout": "f4"}
    keys |= {"conditions": {"file": "layout.csv", "by": ["gene"]}, "fields": 2}
    for offset in (0, 5):
        plan = cell_plan(tmp_path, lambda w: [offset + look(GENES.get(w) == "gene 3")], **keys)  # noqa: B023
        offline_run(plan, tmp_path / f"p{offset}").run()

    tables = combine([tmp_path / "p0", tmp_path / "p5"], tmp_path / "both").tables

    assert tables["hits"].query("hit == True")[
        ["plate", "gene"]
    ].drop_duplicates().to_numpy().tolist() == [["p0", "gene 3"], ["p5", "gene 3"]]
    assert tables["conditions"].query("gene == 'gene 3'")["value"].tolist() == pytest.approx(
        [3] * 3, abs=0.6
    )
    assert 'id="hits"' in (tmp_path / "both" / "report.html").read_text("utf-8")
    assert "Conditions that are hits: gene 3;" in write_report(tmp_path / "p0").read_text("utf-8")
