"""A hub's classifier. That of text is a real one, which is downloaded."""

import os

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

import reprior
from reprior.core.settings import Settings
from tests.own_model.clinic import assert_same_but_for_calibration, reviews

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


def test_a_hubs_classifier_of_pictures_sees_them_as_its_own_processor_does(tmp_path):
    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], id2label={0: "dark", 1: "light"})
    network = transformers.ResNetForImageClassification(config).eval()
    processor = transformers.ConvNextImageProcessor(size={"shortest_edge": 32}, crop_pct=0.875)
    for part in network, processor:
        part.save_pretrained(tmp_path)
    rng = np.random.default_rng(0)
    patches = rng.integers(256, size=(120, 2, 2, 3), dtype=np.uint8)
    x = np.stack([Image.fromarray(colours).resize((48, 40)) for colours in patches])
    with torch.no_grad():
        logits = network(**processor([Image.fromarray(pixels) for pixels in x], return_tensors="pt")).logits
    theirs = (logits[:, 1] - logits[:, 0]).numpy()
    labels = np.where(theirs + rng.normal(0, theirs.std() / 2, 120) > np.median(theirs), "light", "dark")

    settings = Settings(classifiers=[str(tmp_path)])
    model = reprior.adapt(x[:80], x[80:], labels=labels[:80], classifier=str(tmp_path), settings=settings).model
    assert model.manifest.input.height == 32
    ours = np.diff(np.log(model.predict(x).probabilities))[:, 0]
    assert np.corrcoef(ours, theirs)[0, 1] > 0.99
