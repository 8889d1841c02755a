"""An audit of a dataset, through the client and the command line."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

import reprior
from tests.audit.posts import holds, judge, labels_of, truths
from tests.cli.commands import reprior as command

pytestmark = pytest.mark.slow

RNG = np.random.default_rng(0)
TRUTH = RNG.random(600) < np.tile([0.7, 0.2], 300)
LABELS = labels_of(TRUTH)
POSTS = pl.DataFrame(
    {
        "item": np.arange(600) // 2,
        "system": ["A", "B"] * 300,
        "views": RNG.integers(1, 9, 600),
        "gpt": judge(TRUTH, 0.1, RNG),
        "said": labels_of(TRUTH ^ truths(0.2, RNG, 600)),
    }
)
FIELDS = {"judge_columns": ["gpt"], "prediction_column": "said", "weight_column": "views", "group_column": "item"}


def test_the_service_gives_what_the_library_does_and_keeps_the_dataset(client):
    local = reprior.measure(POSTS, by="system", **FIELDS)
    audit = client.measure(POSTS, by="system", **FIELDS)
    labels = {item.row: LABELS[item.row] for item in audit.items}
    assert client.audits.label(audit, labels, rater="ann").estimate == local.label(labels, rater="ann")
    assert client.audits.compare(audit, "A", "B") == local.compare("A", "B")
    assert audit.job is None and [each.id for each in client.audits.list(dataset=audit.dataset)] == [audit.id]
    with pytest.raises(reprior.ConflictError, match=audit.id):
        client.datasets.delete(audit.dataset)
    with pytest.raises(reprior.InvalidInputError, match="either"):
        client.audits.create()


def test_raters_who_ask_at_once_get_different_rows(client):
    audit = client.measure(POSTS, rows=24, **FIELDS)

    def work(rater):
        while item := client.audits.next(audit, rater):
            assert "gpt" not in item.columns
            client.audits.label(audit, {item.row: LABELS[item.row]}, rater=rater)

    with ThreadPoolExecutor(4) as people:
        list(people.map(work, "abcd"))
    assert [len(item.raters) for item in client.audits.get(audit).items] == [1] * 24


def test_a_measured_dataset_joins_a_series(client):
    audit = client.measure(POSTS, rows=3, series="posts", period="2026-01")
    client.audits.label(audit, {item.row: "spam" for item in audit.items[:2]} | {audit.items[2].row: "ham"})
    assert [period.period for period in client.series.get("posts").periods] == ["2026-01"]


def test_a_stale_sheet_is_a_conflict_over_http_too(client, tmp_path):
    audit = client.measure(POSTS, rows=3)
    client.audits.write_items(audit, tmp_path / "items.csv")
    sheet = pl.read_csv(tmp_path / "items.csv").with_columns(label=pl.lit("ham"))
    client.audits.label(audit, {audit.items[0].row: "spam"})
    with pytest.raises(reprior.ConflictError):
        client.audits.label(audit, sheet)
    kept = client.audits.label(audit, sheet, on_conflict="keep")
    assert [item.label for item in kept.items] == ["spam", "ham", "ham"]


@pytest.mark.parametrize("is_remote", [False, True])
def test_the_command_goes_round_the_whole_loop(service, tmp_path, is_remote):
    def run(*flags):
        done = command("measure", "posts.csv", *flags, *(["--url", service.url] if is_remote else []), cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    POSTS.write_csv(tmp_path / "posts.csv")
    run("--judge-columns", "gpt", "--prediction-column", "said", "--by", "system", "--rows", "80")
    row = json.loads(run("--next", "--rater", "bo", "--json"))["row"]
    run("--answer", f"{row}={LABELS[row]}", "--rater", "bo")
    sheet = pl.read_csv(path := tmp_path / "reprior-audit/items-80.csv")
    sheet.with_columns(label=pl.Series(LABELS).gather(sheet["row"])).write_csv(path)
    printed = run("--labels", path)
    assert all(text in printed for text in ("precision", "segment", "80 of 600 rows", "differ on 0 rows"))
    assert json.loads(run("--compare", "A", "B", "--json"))["change"]["spam"]["direction"] == "up"
    audit = json.loads(run("--rows", "20", "--json"))
    assert len(audit["items"]) == 100 and holds(audit["estimate"]["target_prior_interval"]["spam"], TRUTH.mean())
    refused = command("measure", "posts.csv", "--seed", "1", cwd=tmp_path).stderr
    assert ("Give its --url" if is_remote else "plan is fixed") in refused
