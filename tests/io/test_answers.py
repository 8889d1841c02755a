"""A language model's answers and scores, as tools write them."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax

from reprior.core.options import JobOptions
from reprior.features.schema import ScoresSchema, scores_schema
from reprior.io.answers import Answers, Confidence, class_positions
from reprior.io.judges import judge_answers
from reprior.pipeline.validation import check_job
from tests.io.samples import SETTINGS, refusal, warned

VERDICTS = ["fail", "pass"]


@pytest.mark.parametrize(
    "text",
    [
        '```json\n{"reason": "It would pass, but no.", "verdict": "fail"}\n```',
        "```\nfail\n```",
        "```yaml\nreason: too short to pass\nverdict: fail\n```",
        "{'answer': 'pass', 'Verdict': 'FAIL'}",
        json.dumps(json.dumps({"result": {"label": "fail"}})),
        '{"my_call": "fail", "why": "It does not pass."}',
        '{"pass": false}',
        "Pass: No.",
        "FAIL: no tests",
        "<think>Verdict: pass? No.</think>\n\nfail",
        "<reasoning>Nearly a pass</reasoning><verdict>fail</verdict>",
        "It could pass.\n\n**Final answer:** Fail.",
        "Verdict: pass. On second thought, verdict: fail",
        "## Verdict\nFail",
        "One step is missing, so [[fail]]",
        r"\boxed{\text{fail}}",
        "FAIL - it does not pass the second test",
        "Fail. The reply covers point 3.",
        "The tone fits.\nfail",
        "I would classify this as fail.",
        "The verdict is fail because it repeats.",
        "❌ Failed",
        "fail<|eot_id|>",
        "FAIL. The answer is incorrect.",
        "The answer is incomplete.\n\nFAIL",
        "It does not compile so fail",
        '{"verdict": "fail", "reason": "The verdict is pass only if the tests run."}',
        '{"verdict": "fail", "checks": [{"name": "tone", "verdict": "pass"}]}',
        '{"status": "fail", "score": 0.2}',
    ],
)
def test_a_verdict_is_found_in_what_surrounds_it(text):
    assert class_positions([text], VERDICTS) == {text: 0}


@pytest.mark.parametrize(
    "text",
    [
        *("It does not pass.", "not pass", "pass or fail", '{"verdict": "unsure", "hint": "pass"}', "Verdict: no pass"),
        *("It would not be a pass", 'It is not a "pass".', '"pass" would be wrong here'),
    ],
)
def test_a_mention_is_no_verdict(text):
    assert class_positions([text], VERDICTS) == {text: None}


def test_many_new_answers_are_refused_and_a_stored_model_takes_answers_whole():
    answers = Answers.learn(pl.Series([*VERDICTS * 100, *["Verdict: unsure"] * 5]), VERDICTS, "")
    assert answers.read(pl.Series(["unsure", '{"label": "pass"}']), VERDICTS, "")[0].argmax(axis=1).tolist() == [2, 1]
    assert "'reject'" in refusal(answers.read, pl.Series(["pass", "reject"] * 10), VERDICTS, "").message
    stored = Answers(others=[], source_has_rare=True)
    assert stored.read(pl.Series(["Verdict: pass"] * 10), VERDICTS, "")[0][0].tolist() == [0, 0, 1]


def drawn(classes, rows=120):
    rng = np.random.default_rng(0)
    codes = np.arange(rows) % len(classes)
    return softmax(3 * np.eye(len(classes))[codes] + rng.normal(size=(rows, len(classes))), axis=1), np.take(
        classes, codes
    )


CLASSES = ["billing", "login", "refund"]
P, LABELS = drawn(CLASSES, 30)


def probabilities(source, target=None):
    schema = scores_schema(source, source.content)
    order = [schema.outputs.index(name) for name in source.class_counts]
    return softmax(schema.prepare(target or source)[0], axis=1)[:, order]


def tokens(row):
    halves = [("Bill", row[0] / 2), (" b", row[0] / 2), ("login", row[1]), ("Ġref", row[2])]
    return [{"token": token, "logprob": float(np.log(p)), "bytes": [1, 2]} for token, p in halves]


def completion(row, before=()):
    sure = [{"token": token, "logprob": 0.0, "top_logprobs": [{"token": token, "logprob": 0.0}]} for token in before]
    end = [{"token": "ing", "logprob": 0.0, "top_logprobs": [{"token": "ing", "logprob": 0.0}]}] * 5
    return {"content": [*sure, tokens(row)[0] | {"top_logprobs": tokens(row)}, *end]}


FORMS = {
    "first tokens": lambda row: {"top_logprobs": tokens(row)},
    "a completion": lambda row: {"logprobs": completion(row)},
    "a completion in JSON": lambda row: {
        "logprobs": completion(row, ['{"', "ver", "dict", '":', ' "'][: 5 * (row[0] < 0.5)])
    },
    "an object of tokens": lambda row: {"top_logprobs": [{own["token"]: own["logprob"] for own in tokens(row)}]},
    "Vertex AI": lambda row: {"prediction": {"confidences": row[::-1], "displayNames": CLASSES[::-1]}},
    "two columns": lambda row: {"classes": CLASSES[::-1], "probabilities": row[::-1]},
    "Azure": lambda row: {"out": [{"confidenceScore": p, "category": c} for c, p in zip(CLASSES, row, strict=True)]},
    "pairs": lambda row: {"out": list(zip(CLASSES, row, strict=True))},
    "pairs with the score first": lambda row: {"out": list(zip(row, CLASSES, strict=True))},
    "fastText": lambda row: {"out": [[f"__label__{name}" for name in CLASSES[::-1]], row[::-1]]},
    "printed by NumPy": lambda row: {"classes": str(np.array(CLASSES[::-1])), "scores": str(np.array(row[::-1]))},
    "a column for each place": lambda row: {
        f"{key}_{place}": value
        for place, best in enumerate(np.argsort(row)[::-1], 1)
        for key, value in (("label", CLASSES[best]), ("score", row[best]))
    },
    "names in one pattern": lambda row: {f"P (y={name})": p for name, p in zip(CLASSES[::-1], row[::-1], strict=True)},
    "a column for each token": lambda row: {name[:3]: p for name, p in zip(CLASSES[::-1], row[::-1], strict=True)},
    "Spark": lambda row: {"probability": {"type": 1, "values": row}},
    "percentages": lambda row: {name: 100 * p for name, p in zip(CLASSES, row, strict=True)},
}


def rows_of(form, scores=P, labels=LABELS):
    return [{"label": str(label), **form(row)} for row, label in zip(scores.tolist(), labels, strict=True)]


def as_csv(rows):
    return pd.DataFrame(rows).to_csv(index=False)


@pytest.mark.parametrize("save", [as_csv, json.dumps])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_probabilities(read, form, save):
    np.testing.assert_allclose(probabilities(read(save(rows_of(FORMS[form])), kind="scores")), P, atol=1e-6)


def test_printed_objects_are_read_and_not_run(read):
    def printed(row):
        entries = (f"TopLogprob(token={own['token']!r}, logprob=np.float64({own['logprob']}))" for own in tokens(row))
        return {"out": f"[{', '.join(entries)}]"}

    np.testing.assert_allclose(probabilities(read(as_csv(rows_of(printed)), kind="scores")), P, atol=1e-6)


@pytest.mark.parametrize("save", [as_csv, json.dumps])
@pytest.mark.parametrize("form", ["first tokens", "Vertex AI", "Spark", "percentages"])
@pytest.mark.parametrize("row", [0, 7])
def test_an_empty_score_names_its_row(read, form, save, row):
    rows = rows_of(FORMS[form])
    rows[row] = dict.fromkeys(rows[row]) | {"label": "login"}
    assert f"ata row {row + 1}" in refusal(read, save(rows), kind="scores").message


BINARY, TRUTH = drawn([0, 1])
PREDICTED = pd.DataFrame({"label": TRUTH, "prediction_label": BINARY.argmax(axis=1)})


@pytest.mark.parametrize(
    ("score", "fields"),
    [
        (BINARY.max(axis=1), {}),
        (BINARY.max(axis=1), {"positive_class": "1"}),
        (100 * BINARY.max(axis=1), {"score_columns": "score"}),
        (np.log(BINARY.max(axis=1)), {"score_type": "logit"}),
        (BINARY[:, 1], {"positive_class": "1"}),
        (BINARY[:, 0], {"positive_class": "0"}),
    ],
    ids=range(6),
)
def test_the_labels_show_whose_score_stands_beside_the_predicted_class(read, score, fields):
    source = read(PREDICTED.assign(score=score), kind="scores", **fields)
    np.testing.assert_allclose(probabilities(source), BINARY, atol=1e-6)


def test_a_top_score_is_never_taken_for_that_of_one_class(read):
    def named(*names):
        return PREDICTED.assign(prediction_label=np.take(names, PREDICTED.prediction_label), score=BINARY.max(axis=1))

    np.testing.assert_allclose(probabilities(read(named("LABEL_0", "LABEL_1"), kind="scores")), BINARY, atol=1e-6)
    assert "'prediction_label'" in refusal(read, named("ham", "spam"), kind="scores", positive_class="1").message


def test_ranked_scores_are_not_taken_for_the_classes_in_order(read):
    rows = pd.DataFrame({"label": LABELS, "best": np.take(CLASSES, P.argmax(axis=1))})
    fields = {"kind": "scores", "score_columns": ["first", "second", "third"]}
    ranked = rows.join(pd.DataFrame(np.sort(P)[:, ::-1], columns=fields["score_columns"]))
    assert "ranked" in refusal(read, ranked, **fields).message
    by_class = rows.join(pd.DataFrame(P, columns=fields["score_columns"]))
    np.testing.assert_allclose(probabilities(read(by_class, **fields)), P, atol=1e-6)


def test_the_tokens_yes_and_no_speak_for_one_and_zero(read):
    def form(row):
        return {"top_logprobs": [{"token": word, "logprob": np.log(row[k])} for k, word in enumerate(["No", "Yes"])]}

    source = read(json.dumps(rows_of(form, BINARY, TRUTH)), kind="scores")
    np.testing.assert_allclose(probabilities(source), BINARY, atol=1e-6)


def test_probabilities_are_not_taken_for_the_sources_logits(read):
    source = read(pd.DataFrame(np.log(P), columns=CLASSES).assign(label=LABELS), kind="scores", score_type="logit")
    target = pd.DataFrame(P, columns=CLASSES)
    assert "score_type=probability" in refusal(probabilities, source, read(target, source=source.options)).message
    advised = read(target, source=source.options, score_type="probability")
    np.testing.assert_allclose(probabilities(source, advised), P, atol=1e-6)


def test_a_model_of_plain_columns_reads_them_from_a_ranking(read):
    columns = [f"top_logprobs.{name}" for name in CLASSES]
    rows = read(pd.DataFrame(np.log(P), columns=columns), kind="scores")
    stored = ScoresSchema(score_type="logit", columns=columns, outputs=CLASSES)
    np.testing.assert_allclose(stored.prepare(rows)[0], np.log(P), atol=1e-6)


def test_an_empty_score_in_a_single_column_keeps_its_row(read):
    source = read(pd.DataFrame({"s": BINARY[:, 1], "label": TRUTH}), kind="scores", positive_class="1")
    target = read(pd.DataFrame({"s": [0.5, None, 0.25]}).to_csv(index=False), source=source.options)
    assert "data row 2" in refusal(probabilities, source, target).message


NUMBERED, NUMBERS = drawn(list(range(12)))


def test_classes_that_were_sorted_as_text_are_put_in_order(read):
    as_text = pd.DataFrame(NUMBERED[:, sorted(range(12), key=str)]).add_prefix("p_")
    source = read(as_text.assign(label=NUMBERS), kind="scores")
    assert list(warned(source)) == ["scores_reordered"]
    np.testing.assert_allclose(probabilities(source, read(as_text, source=source.options)), NUMBERED, atol=1e-6)


def test_another_order_is_named_and_that_field_settles_it(read):
    swapped = pd.DataFrame(P[:, [1, 0, 2]], columns=CLASSES).assign(label=LABELS)
    assert "score_columns=login,billing,refund" in warned(read(swapped, kind="scores"))["scores_reversed"]
    settled = read(swapped, kind="scores", score_columns="login,billing,refund")
    assert not warned(settled)
    np.testing.assert_allclose(probabilities(settled), P, atol=1e-6)


@pytest.mark.parametrize("classes", [2, 40])
def test_scores_that_say_nothing_are_in_no_wrong_order(read, classes):
    scores, labels = drawn(list(range(classes)), 400)
    assert not warned(read(pd.DataFrame(scores).assign(label=np.sort(labels)), kind="scores"))


@pytest.mark.parametrize(("change", "fields"), [(np.array, {}), (np.log, {"score_type": "logit"})])
def test_a_class_without_labelled_rows_is_named(read, change, fields):
    frame = pd.DataFrame(change(P), columns=CLASSES).assign(seconds=2.5, label=LABELS)
    found = warned(read(frame[frame.label != "refund"], kind="scores", **fields))
    assert "columns 'refund' hold" in found["class_without_rows"]


@pytest.mark.parametrize(
    ("columns", "fields", "working"),
    [
        ({"said": LABELS}, {}, "label"),
        ({"said": LABELS}, {"score_type": "logit"}, "label"),
        ({"said": P.argmax(axis=1), "label": np.arange(30) % 3}, {}, "label"),
        ({"said": PREDICTED.prediction_label + 1, "label": TRUTH + 1}, {}, "label"),
        ({"said": np.take(VERDICTS, TRUTH), "label": np.take(VERDICTS, TRUTH)}, {"positive_class": "pass"}, "label"),
        (dict(zip(CLASSES, np.log(P).T, strict=True)), {}, "logit"),
        ({"said": BINARY[:, 1], "label": TRUTH}, {"score_type": "label", "positive_class": "1"}, "probability"),
    ],
    ids=range(7),
)
def test_the_advised_score_type_works(read, columns, fields, working):
    frame = pd.DataFrame({"label": LABELS} | columns)
    assert refusal(read, frame, kind="scores", **fields).message.count("score_type=") == 1
    assert f"score_type={working}" in refusal(read, frame, kind="scores", **fields).message
    assert not warned(read(frame, kind="scores", **fields | {"score_type": working}))


def test_an_audits_judges_are_read_by_their_verdicts(read):
    said = [
        f'```json\n{{"reason": "Point {row}.", "verdict": "{verdict}"}}\n```' for row, verdict in enumerate(VERDICTS)
    ]
    rows = read(pd.DataFrame({"said": said, "grade": ["Rating: [[2]]", '{"score": 4.5}']}), judge_columns="said,grade")
    assert {name: own.to_list() for name, own in judge_answers(rows).items()} == {"said": VERDICTS, "grade": [2, 4.5]}


def test_a_targets_empty_score_is_named_before_the_job_runs(read):
    scores = pd.DataFrame(P, columns=CLASSES)
    gap = scores.assign(login=scores.login.mask(scores.index == 6))
    summaries = [read(rows, kind="scores").summary for rows in (scores.assign(label=LABELS), gap)]
    assert "data row 7" in refusal(check_job, *summaries, None, JobOptions(), SETTINGS).message


def test_confidences_of_another_kind_are_refused():
    confidence = Confidence.learn(pl.Series(["low", "high"] * 20))
    assert refusal(confidence.read, pl.Series(["0.9", "0.4"] * 20), "").code == "column_mismatch"
