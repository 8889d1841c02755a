import numpy as np
import torch
from PIL import Image

import reprior
from reprior.core.settings import Settings


def test_a_hubs_classifier_of_pictures_sees_them_as_its_own_processor_does(tmp_path):
    import transformers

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
    assert (model.manifest.input.height, model.manifest.input.crop) == (32, 0.875)
    ours = np.diff(np.log(model.predict(x).probabilities))[:, 0]
    assert np.corrcoef(ours, theirs)[0, 1] > 0.99
