"""Whole jobs on encoders. The tiny ones have random weights; REQUIRE_HUB=1 also downloads real ones."""

import base64
import io
import zipfile

import huggingface_hub
import numpy as np
import polars as pl
import pytest
import torch
import transformers
from PIL import Image

import reprior
from reprior.core.errors import UnavailableError
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.features.schema import ImageSchema, TableSchema
from reprior.features.tensors import Tensors
from reprior.io.reading import read_dataset
from reprior.learners.base import TrainingSet
from reprior.learners.models.fine_tuned import FineTuned
from reprior.learners.views.embeddings import Embedding, Tokens
from reprior.learners.views.encoders import picture_encoder, text_encoder
from reprior.learners.views.plain import Pixels
from tests.learners.encoders import QUICK, TINY, needs_hub, save_bert

CPU = torch.device("cpu")
WORDS = {
    "food": ["bread", "soup", "cheese", "salad", "dinner", "apple"],
    "sport": ["goal", "team", "match", "coach", "league", "score"],
}
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    pictures = tmp_path_factory.mktemp("pictures")
    torch.manual_seed(0)
    transformers.Dinov2Model(transformers.Dinov2Config(**TINY, image_size=28)).save_pretrained(pictures)
    transformers.BitImageProcessor().save_pretrained(pictures)
    texts = save_bert(tmp_path_factory.mktemp("texts"), WORDS["food"] + WORDS["sport"])
    return Settings(image_encoders=[str(pictures)], text_encoders=[texts], device="cpu")


def photos(path, red, blue):
    rng = np.random.default_rng(red)
    with zipfile.ZipFile(path, "w") as archive:
        for name, colour, count in (("red", [200, 30, 30], red), ("blue", [30, 30, 200], blue)):
            for number in range(count):
                pixels = rng.normal(colour, 25, (*rng.integers(30, 60, 2), 3)).clip(0, 255).astype(np.uint8)
                with archive.open(f"{name}/{number:02}.png", "w") as file:
                    Image.fromarray(pixels).save(file, "PNG")
    return path


def notes(food, sport):
    rng = np.random.default_rng(food)
    labels = ["food"] * food + ["sport"] * sport
    texts = [" ".join(rng.choice(WORDS[label], rng.integers(8, 16))) for label in labels]
    return pl.DataFrame({"note": texts, "price": rng.normal(size=len(labels)), "label": labels})


def reloaded(adaptation):
    file = io.BytesIO()
    adaptation.model.save(file)
    return reprior.load(file)


def assert_repeats_the_job(prediction, adaptation, rows=slice(None)):
    expected = adaptation.predictions[rows]
    assert prediction.labels == expected["predicted_label"].to_list()
    np.testing.assert_allclose(prediction.probabilities, expected.select(pl.selectors.starts_with("p_")), atol=1e-3)


def check_photos(tmp_path, settings, **fields):
    source = photos(tmp_path / "source.zip", 16, 8)
    target = photos(tmp_path / "target.zip", 4, 12)
    adaptation = reprior.adapt(source, target, settings=settings, **QUICK, **fields)
    assert adaptation.result.evaluation.accuracy > 0.9
    model = reloaded(adaptation)
    assert_repeats_the_job(model.predict(target), adaptation)
    picture = base64.b64encode(zipfile.ZipFile(target).read("blue/00.png")).decode()
    assert_repeats_the_job(model.predict([{"b64": picture}]), adaptation, slice(1))
    return adaptation


def check_texts(settings, columns=("note", "price"), **fields):
    source = notes(40, 20).select(*columns, "label")
    target = notes(10, 30).select(*columns, "label")
    adaptation = reprior.adapt(source, target, settings=settings, **QUICK | fields)
    assert adaptation.result.evaluation.accuracy > 0.85
    model = reloaded(adaptation)
    assert model.manifest.input.texts == ["note"]
    assert_repeats_the_job(model.predict(target), adaptation)
    assert_repeats_the_job(model.predict(target.head(1).to_dicts()), adaptation, slice(1))
    odd = model.predict([{"note": note, "price": 0} for note in ("goal " * 2000, "", None, "[PAD]")])
    assert odd.labels[0] == "sport"
    return adaptation


def test_colour_photos_get_the_encoder_and_the_artifact_takes_raw_pictures(tmp_path, settings):
    adaptation = check_photos(tmp_path, settings)
    assert adaptation.model.manifest.input == ImageSchema(height=112, width=112, channels=3, bits=8)


def test_text_beside_other_columns_gets_the_encoder_and_the_artifact_takes_raw_text(settings):
    check_texts(settings)


def test_a_fine_tuned_encoder_is_in_the_artifact(settings):
    learner = {"name": "pretrained", "finetune": True}
    adaptation = check_texts(settings, ["note"], learner=learner, method="reweight", effort=0.3)
    assert adaptation.result.learners == ["fine-tuned"]


def test_fine_tuning_changes_a_copy_of_the_encoder(settings):
    encoder = text_encoder(settings.text_encoders[0], CPU)
    frame = notes(10, 10)
    before = {name: value.clone() for name, value in encoder.state_dict().items()}
    tokens = np.array([row.ids for row in encoder.tokenizer.encode_batch(frame["note"].to_list())])
    learner = FineTuned(Tokens("tokens_0", encoder.padding), CPU, 0.1, encoder=encoder)
    params = learner.fit(TrainingSet(tokens, np.repeat([0, 1], 10), np.ones(20), 2), seed=0)
    tuned = {name.removeprefix("0."): value for name, value in params.items() if name.startswith("0.")}
    assert any(not np.array_equal(value, before[name]) for name, value in tuned.items())
    assert len(tuned) < len(before) / 2
    torch.testing.assert_close(encoder.state_dict(), before, rtol=0, atol=0)


def test_a_dataset_is_embedded_once_for_each_encoder(tmp_path, settings):
    dataset = read_dataset(photos(tmp_path / "photos.zip", 2, 2), ReadOptions(), settings=settings)

    def embed(small):
        encoder = picture_encoder(settings.image_encoders[0], small, CPU)
        ticks = []
        schema = ImageSchema(height=encoder.side, width=encoder.side, channels=3)
        return Embedding(encoder, Pixels(schema)).compute(Tensors(schema, dataset), ticks.append), len(ticks)

    first, first_batches = embed(True)
    again, again_batches = embed(True)
    _, other_batches = embed(False)
    assert (first_batches, again_batches, other_batches) == (1, 0, 1)
    np.testing.assert_array_equal(again, first)


def rows_seen_by(encoder, monkeypatch):
    batches = []
    forward = encoder.forward
    monkeypatch.setattr(encoder, "forward", lambda batch: batches.append(batch) or forward(batch))
    return batches


def test_each_distinct_picture_is_encoded_once(settings, monkeypatch):
    encoder = picture_encoder(settings.image_encoders[0], True, CPU)
    distinct = np.random.default_rng(0).integers(256, size=(5, encoder.side, encoder.side, 3), dtype=np.uint8)
    copies = np.random.default_rng(0).integers(5, size=70)
    expected = encoder(torch.tensor(distinct)).numpy()[copies]
    schema = ImageSchema(height=encoder.side, width=encoder.side, channels=3)
    batches = rows_seen_by(encoder, monkeypatch)
    tensors = Tensors(schema, read_dataset(distinct[copies]))
    np.testing.assert_allclose(Embedding(encoder, Pixels(schema)).embed(tensors, lambda _: None), expected, atol=1e-5)
    assert sum(map(len, batches)) == 5


def test_texts_are_encoded_once_each_and_beside_others_of_their_length(settings, monkeypatch):
    encoder = text_encoder(settings.text_encoders[0], CPU)
    short = [f"{a} {b} {c}" for a in WORDS["food"][:4] for b in WORDS["food"][:4] for c in WORDS["sport"][:2]]
    # Spaces make a text long in characters and not in tokens.
    texts = [text for words in short for text in (words.replace(" ", " " * 90), f"{words} " * 9)] * 2
    tensors = Tensors(TableSchema(features=[], texts=["text"]), read_dataset(texts), encoder.tokenizer)
    expected = encoder(torch.tensor(tensors.tokens(texts))).numpy()
    batches = rows_seen_by(encoder, monkeypatch)
    embedding = Embedding(encoder, Tokens("tokens_0", encoder.padding)).embed(tensors, lambda _: None)
    np.testing.assert_allclose(embedding, expected, atol=1e-5)
    assert sum(map(len, batches)) == 64
    assert not any((batch == encoder.padding).any() for batch in batches)


def test_a_model_answers_texts_of_many_lengths_in_their_own_order(settings):
    model = reprior.adapt(notes(40, 40), notes(10, 30), settings=settings, **QUICK).model
    target = notes(40, 40)
    rows = [row | {"note": f"{row['note']} " * (1 + number % 7)} for number, row in enumerate(target.to_dicts())]
    alone = np.concatenate([model.predict([row]).probabilities for row in rows])
    np.testing.assert_allclose(model.predict(rows).probabilities, alone, atol=1e-4)


def test_with_no_hub_in_reach_the_job_names_the_learners_that_need_none(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    path = photos(tmp_path / "photos.zip", 8, 8)
    settings = Settings(image_encoders=["never/downloaded"])
    with pytest.raises(UnavailableError, match=r"no model hub is in reach.*cnn"):
        reprior.adapt(path, path, settings=settings)
    assert reprior.adapt(path, path, settings=settings, learner="linear", **QUICK).result.evaluation.accuracy == 1


def test_an_encoder_of_another_kind_is_named(tmp_path, settings):
    transformers.AutoModel.from_pretrained(settings.image_encoders[0]).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(settings.text_encoders[0]).save_pretrained(tmp_path)
    with pytest.raises(UnavailableError, match="like BERT"):
        reprior.adapt(notes(30, 30), notes(5, 5), settings=Settings(text_encoders=[str(tmp_path)]), **QUICK)


@needs_hub
@pytest.mark.parametrize("name", ["facebook/dinov2-small", "timm/resnet18.a1_in1k"])
def test_a_real_picture_encoder(tmp_path, name):
    check_photos(tmp_path, Settings(image_encoders=[name]))


@needs_hub
def test_the_default_text_encoder():
    check_texts(Settings())
