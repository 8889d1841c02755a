"""Encoders of other scripts and builds, and a hub that is away."""

import json
import threading
import tracemalloc
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import numpy as np
import polars as pl
import pytest
import torch
import transformers

import reprior
from reprior.core.errors import UnavailableError
from reprior.core.settings import Settings
from reprior.io.hub import model_folder
from reprior.learners.text_encoders import legible_encoder
from reprior.learners.views.encoders import LENGTH, PictureEncoder, TextEncoder, load_tokenizer
from tests.learners.encoders import QUICK, needs_hub, save_bert

TOPICS = {"food": ["面包", "好吃", "晚饭", "🍎"], "sport": ["足球", "比赛", "球队", "⚽"]}


def notes(food, sport):
    rng = np.random.default_rng(food)
    labels = ["food"] * food + ["sport"] * sport
    return pl.DataFrame({"note": ["".join(rng.choice(TOPICS[label], 6)) for label in labels], "label": labels})


@pytest.mark.slow
def test_text_that_no_encoder_reads_is_hashed_by_its_characters_a_batch_at_a_time(tmp_path):
    english = save_bert(tmp_path / "a", ["one"])
    chinese = save_bert(tmp_path / "b", "面包好吃")
    assert legible_encoder([english, str(tmp_path), chinese], ["面包好吃"]) == chinese
    adapted = reprior.adapt(notes(60, 30), notes(10, 40), settings=Settings(text_encoders=[english]), **QUICK)
    assert adapted.result.evaluation.accuracy == 1
    assert "unreadable_text" in [warning.code for warning in adapted.result.warnings]
    rows = notes(5000, 5000)
    tracemalloc.start()
    assert adapted.model.predict(rows).labels == rows["label"].to_list()
    assert tracemalloc.get_traced_memory()[1] < 8000 * len(rows)
    tracemalloc.stop()


@pytest.mark.slow
def test_text_in_latin_script_gets_the_encoder_that_knows_its_words(tmp_path):
    english = save_bert(tmp_path / "a", ["good", "bread", "bu", "##en", "pan"])
    both = save_bert(tmp_path / "b", ["good", "bread", "buen", "pan"])
    assert legible_encoder([english, both], ["good bread"]) == english
    assert legible_encoder([english, both], ["buen pan", "good bread"]) == both


@pytest.mark.slow
@needs_hub
def test_the_default_encoders_are_chosen_by_script_and_language(monkeypatch):
    # The multilingual tokenizer takes seconds to load.
    monkeypatch.setattr("reprior.learners.text_encoders.load_tokenizer", cache(load_tokenizer))
    names = Settings().text_encoders
    english, multilingual = names
    assert legible_encoder(names, ["A naïve café owner’s “best” day, in plain English."]) == english
    assert legible_encoder(names, ["Laparoscopic cholecystectomy for cholelithiasis"]) == english
    for text in (
        "今天的晚饭非常好吃",
        "ありがとう、商品が届きました",
        "อาหารอร่อยมาก",
        "so good 😍😍",
        "Посылка пришла вовремя",
        "No puedo entrar en mi cuenta desde ayer",
        "Das Paket ist noch nicht angekommen",
    ):
        assert legible_encoder(names, [text]) == multilingual


@pytest.mark.parametrize(
    "config", [{"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, {"pooling_mode": "cls"}]
)
def test_text_is_pooled_as_its_configuration_says(tmp_path, config):
    (tmp_path / "1_Pooling").mkdir()
    (tmp_path / "1_Pooling/config.json").write_text(json.dumps(config))
    encoder = TextEncoder(save_bert(tmp_path, ["one", "two"])).eval()
    first = encoder.model(encoder.example[1:]).last_hidden_state[0, 0]
    torch.testing.assert_close(encoder(encoder.example)[1], LENGTH * first / first.norm())


@pytest.mark.slow
@pytest.mark.parametrize("library", ["transformers", "timm"])
def test_a_swin_gives_its_own_pooled_vector(tmp_path, library):
    if library == "timm":
        small = {"embed_dim": 8, "depths": [1, 1], "num_heads": [1, 1]}
        config = transformers.TimmWrapperConfig(architecture="swin_tiny_patch4_window7_224", model_args=small)
        config.pretrained_cfg = {"input_size": [3, 224, 224], "mean": [0.5] * 3, "std": [0.5] * 3}
    else:
        config = transformers.SwinConfig(image_size=56, embed_dim=8, depths=[1, 1], num_heads=[1, 1])
        transformers.ViTImageProcessor().save_pretrained(tmp_path)
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
    encoder = PictureEncoder(str(tmp_path), small=True).eval()
    own = encoder.model(pixel_values=encoder.normalised(encoder.example)).pooler_output
    torch.testing.assert_close(encoder(encoder.example), LENGTH * own / own.norm(dim=1, keepdim=True))


def test_a_hub_that_answers_503_is_asked_once(tmp_path, monkeypatch):
    asked = []

    class Away(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(503)

    commit = "a" * 40
    snapshot = tmp_path / "models--team--encoder/snapshots" / commit
    snapshot.mkdir(parents=True)
    for name in "config.json", "model.safetensors":
        (snapshot / name).touch()
    with ThreadingHTTPServer(("127.0.0.1", 0), Away) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        api = huggingface_hub.HfApi(f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(huggingface_hub, "model_info", api.model_info)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
        assert model_folder(f"team/encoder@{commit}") == snapshot
        assert len(asked) == 1
        assert commit in asked[0]
        with pytest.raises(UnavailableError, match="answers 503"):
            model_folder("team/other")
        server.shutdown()
