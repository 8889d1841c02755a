"""A hub's classifier. The first is a real one, which is downloaded."""

import os

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

import reprior
from reprior.core.settings import Settings
from reprior.features.schema import TableSchema
from reprior.features.tensors import Tensors
from reprior.io.reading import read_dataset
from reprior.wrapping.hub_processors import Processing
from reprior.wrapping.pretrained import TextClassifier
from tests.own_model.clinic import assert_same_but_for_calibration, reloaded, reviews
from tests.own_model.tiny_hub import bart, bert, bertweet, gpt2, save_picture_classifier, save_text_classifier, xlnet

pytestmark = pytest.mark.slow

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def test_a_hubs_classifier_of_text(tmp_path):
    try:
        pipeline = transformers.pipeline("text-classification", SST2, top_k=None, device="cpu")
    except OSError:
        if os.environ.get("REQUIRE_HUB"):
            raise
        pytest.skip("No model hub is in reach.")
    texts, labels = reviews(15, 45, 0)
    later, _ = reviews(48, 12, 1)
    adapted = reprior.adapt(texts, later, labels=labels, classifier=SST2, settings=Settings(classifiers=[SST2]))
    assert adapted.result.target_prior["positive"] == pytest.approx(0.8, abs=0.07)
    adapted.model.save(tmp_path / "model.zip")
    ours = reprior.load(tmp_path / "model.zip").predict(later).probabilities
    theirs = pipeline(later, batch_size=len(later))
    negative = [[entry["score"] for entry in row if entry["label"] == "NEGATIVE"] for row in theirs]
    assert_same_but_for_calibration(ours, np.array(negative))


# With spaces at the ends, special tokens typed out, and more tokens than BERTweet takes.
TEXTS = [*reviews(3, 3, 0)[0], " the film! ", "a </s> b <pad> [PAD]", "the\nplot 😢", "!", "the plot was dull " * 20]


def log_odds(pipeline, rows, **settings):
    scores = [{entry["label"]: entry["score"] for entry in row} for row in pipeline(rows, top_k=2, **settings)]
    return np.log([row["yes"] / row["no"] for row in scores])


def assert_served_as(theirs, source, folder):
    """Labels that follow the model's own scores are made up for the rows."""
    labels = np.where(theirs + np.random.default_rng(0).normal(0, theirs.std(), len(theirs)) > np.median(theirs), 1, 0)
    labels = np.array(["no", "yes"])[labels]
    adapted = reprior.adapt(source, source, labels=labels, classifier=folder, settings=Settings(classifiers=[folder]))
    for ours in adapted.predictions[:, 2:4].to_numpy(), reloaded(adapted.model).predict(source).probabilities:
        assert np.corrcoef(np.diff(np.log(ours))[:, 0], theirs)[0, 1] > 0.999


@pytest.mark.parametrize("family", [bert, gpt2, bart, xlnet, bertweet])
def test_a_job_scores_texts_as_a_pipeline_does(tmp_path, family):
    folder = save_text_classifier(tmp_path, family)
    pipeline = transformers.pipeline("text-classification", folder, device="cpu")
    theirs = log_odds(pipeline, TEXTS, truncation=True, max_length=128 if family is bertweet else 512)
    classifier = TextClassifier(folder, (0, 1)).eval()
    schema = TableSchema(features=[], texts=["text"], verbatim_texts=True)
    tensors = Tensors(schema, read_dataset(TEXTS), classifier.tokenizer)
    in_job = classifier.score(tensors, lambda done: None)
    assert in_job[:, 1] - in_job[:, 0] == pytest.approx(theirs, abs=1e-4)
    # This is the network that is exported, on the served tokenizer's ids.
    served = [classifier(torch.tensor(tensors.take(range(row, row + 1))["tokens_0"])) for row in range(len(TEXTS))]
    assert torch.cat(served).numpy() == pytest.approx(in_job, abs=1e-4)


def test_gpt2_is_served_though_it_has_no_token_for_padding(tmp_path):
    folder = save_text_classifier(tmp_path, gpt2)
    texts = [*TEXTS, *reviews(20, 20, 1)[0]]
    assert_served_as(log_odds(transformers.pipeline("text-classification", folder, device="cpu"), texts), texts, folder)


def test_a_tokenizer_that_cannot_be_served_is_refused(tmp_path):
    folder = save_text_classifier(tmp_path, bertweet, normalization=True)
    with pytest.raises(reprior.InvalidInputError, match=r"only its own BertweetTokenizer.*kind=scores"):
        reprior.adapt(
            TEXTS[:6], TEXTS, labels=["no", "yes"] * 3, classifier=folder, settings=Settings(classifiers=[folder])
        )


def noise(width, height, channels=3):
    return Image.fromarray(np.random.default_rng(width).integers(256, size=(height, width, channels), dtype=np.uint8))


def sides(height, width):
    return {"height": height, "width": width}


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("ConvNext", {"size": {"shortest_edge": 32}}),
        ("ConvNext", {"size": {"shortest_edge": 384}}),  # From this size on, it does not crop.
        ("DeiT", {"size": sides(40, 40), "crop_size": sides(32, 32)}),
        ("ViT", {"size": sides(32, 48), "do_normalize": False}),
        ("ViT", {"size": sides(224, 224), "resample": Image.Resampling.LANCZOS}),
        ("Levit", {"size": {"shortest_edge": 32}, "crop_size": sides(32, 32)}),
        ("EfficientNet", {"size": sides(32, 32), "resample": Image.Resampling.NEAREST, "rescale_offset": True}),
        ("MobileViT", {"size": {"shortest_edge": 28}, "crop_size": sides(32, 32)}),  # It pads, and takes blue first.
        ("TimmWrapper", {"pretrained_cfg": {"input_size": [3, 32, 32], "crop_pct": 0.9}}),
    ],
)
def test_served_pictures_are_those_of_the_processor(family, settings):
    processor = getattr(transformers, f"{family}ImageProcessor")(**settings)
    processing = Processing.measure(processor)
    for picture in noise(641, 480), noise(45, 130), noise(21, 20):
        theirs = processor(picture, return_tensors="pt")["pixel_values"][0].permute(1, 2, 0).numpy()
        ours = processing.resizing.apply(picture, processing.size) @ processing.colours + processing.black
        assert np.abs(ours - theirs).mean() < 0.5 * np.abs(processing.colours).max()


def test_a_processor_that_cannot_be_served_is_refused():
    with pytest.raises(ValueError, match="one size"):
        Processing.measure(transformers.ViTImageProcessor(do_resize=False))


def test_a_classifier_of_pictures_sees_them_as_a_pipeline_does(tmp_path):
    processor = transformers.MobileViTImageProcessor(size={"shortest_edge": 40}, crop_size=sides(32, 32))
    folder = save_picture_classifier(tmp_path, processor)
    pictures = [noise(2, 2 + row, channels=4).resize((48, 40)) for row in range(60)]
    theirs = log_odds(transformers.pipeline("image-classification", folder, device="cpu"), pictures)
    assert_served_as(theirs, np.stack(pictures), folder)
