"""The benchmarks load, and their harness measures what it says. No data is fetched."""

import pkgutil
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import benchmarks
from benchmarks import accuracy
from benchmarks.harness import data, metrics, tasks

LABELS = ["a"] * 5 + ["b"] * 3 + ["new"] * 2
MODULES = [module.name for module in pkgutil.iter_modules(benchmarks.__path__) if not module.ispkg]


def numbered_table(rows, domains=None):
    table = pd.DataFrame({"row": range(rows), "label": np.resize(["a", "a", "b", "b", "c"], rows)})
    return table.assign(domain=np.resize(domains, rows)) if domains else table


@pytest.mark.parametrize("name", MODULES)
def test_each_module_loads_and_explains_its_commands(name):
    answer = CliRunner().invoke(import_module(f"benchmarks.{name}").app, ["--help"])
    assert answer.exit_code == 0, answer.output


def test_distance_counts_classes_that_either_side_lacks():
    assert metrics.distance({"a": 0.5, "b": 0.3, "new": 0.2}, LABELS) == pytest.approx(0)
    assert metrics.distance({"a": 0.6, "b": 0.3, "absent": 0.1}, LABELS) == pytest.approx(0.2)


def test_coverage_and_width_are_means_over_the_classes():
    intervals = {"a": (0.4, 0.5), "b": (0.35, 0.55), "new": (0, 0.1), "absent": (0, 0.2)}
    assert metrics.coverage(intervals, LABELS) == 0.5
    assert metrics.width(intervals) == pytest.approx(0.15)


def test_error_rate_compares_rows_by_position():
    assert metrics.error_rate(["a", "b", "b", "b"], pd.Series(["a", "a", "b", "b"], index=[3, 2, 1, 0])) == 0.25


def test_geometric_mean_lets_a_ratio_and_its_inverse_cancel():
    assert metrics.geometric_mean(pd.DataFrame({"ratio": [4, 0.25, 8]}))["ratio"] == pytest.approx(2)


def test_baselines_are_compared_by_their_means_over_a_table():
    scores = pd.DataFrame(
        {
            "by": ["Reprior", "Reprior", "steady", "steady", "lucky", "lucky"],
            "distance": [0.1, 0.3, 0.1, 0.1, 0, 0.6],
            "unadapted distance": [0.4, 0.4, None, None, None, None],
        }
    )
    scores = scores.assign(kind="real", table="one", error=1, **{"unadapted error": 1})
    ratios = accuracy.ratios_by_table(scores).xs("distance", axis=1, level=1).iloc[0]
    assert ratios.to_dict() == pytest.approx({"not adapting": 0.5, "QuaPy's median": 1, "QuaPy's best": 2})


def test_a_drawn_task_repeats_and_shares_no_row_between_its_sides():
    task, again = (tasks.drawn_task(numbered_table(2000), 1.0, [None], 3, 200, 300) for _ in range(2))
    (target,) = task.targets["drawn"]
    assert task.source.equals(again.source)
    assert pd.concat([task.source, target])["row"].is_unique
    assert metrics.distance(dict.fromkeys("abc", 1 / 3), target["label"]) < 0.1


def test_a_source_holds_only_periods_before_its_targets():
    table = numbered_table(1200, [f"period {number:02}" for number in range(6)])
    (task,) = tasks.standard_tasks(table)
    assert set(task.domains) == {"period 00", "period 01", "period 02", "period 03"}
    assert [set(target["row"] % 6) for target in task.targets["real"]] == [{4}, {5}]


def test_a_source_holds_no_site_that_is_a_target():
    (task,) = tasks.standard_tasks(numbered_table(1200, list("uvwxyz")))
    assert set(task.domains) == set("vwxy")
    assert [set(target["row"] % 6) for target in task.targets["tilted"]] == [{0}, {5}]


def test_a_folder_stands_for_its_tables(tmp_path):
    for name in "one", "two":
        numbered_table(10).to_parquet(tmp_path / f"{name}.parquet")
    assert [(name, len(table)) for name, table in data.load_all([str(tmp_path)])] == [("one", 10), ("two", 10)]
