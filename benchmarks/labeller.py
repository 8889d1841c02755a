"""Count classes from a language model's answers: the label alone, and with its confidence as a number and as a word.

python benchmarks/labeller.py SUITE_FOLDER ANSWERS.csv    (asks FLAN-T5 about AG News, unless ANSWERS.csv exists)
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import reprior

MODEL, ARTICLES = "google/flan-t5-base", 3000
TOPICS = {"World": "world", "Sports": "sports", "Business": "business", "Sci/Tech": "technology"}
QUESTION = "{}\n\nIs this article about world, sports, business or technology?"
LABELLED, UNLABELLED = 300, 1000


def ask(suite: Path) -> pd.DataFrame:
    """Each article's first word of answer, whatever it is, and the probability of that word."""
    import torch
    import transformers

    news = pd.read_parquet(suite / "data/agnews.parquet").sample(ARTICLES, random_state=0)
    news = news.sort_values("text", key=lambda texts: texts.str.len())
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model, answers, confidences = transformers.AutoModelForSeq2SeqLM.from_pretrained(MODEL), [], []
    for texts in np.array_split(news["text"].to_numpy(), ARTICLES // 20):
        batch = tokenizer([QUESTION.format(text[:200]) for text in texts], return_tensors="pt", padding=True)
        with torch.no_grad():
            start = torch.zeros(len(texts), 1, dtype=torch.long)
            chances, tokens = model(**batch, decoder_input_ids=start).logits[:, 0].softmax(dim=1).max(dim=1)
        answers += tokenizer.batch_decode(tokens[:, None])
        confidences += chances.tolist()
    return pd.DataFrame({"label": news["label"].replace(TOPICS), "answer": answers, "number": confidences})


def draw(answers: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """One file whose first rows have their label, and the true proportions of its other rows."""
    rng, shuffled = np.random.default_rng(seed), answers.sample(frac=1, random_state=seed)
    rest, classes = shuffled[LABELLED:], sorted(set(answers["label"]))
    counts = rng.multinomial(UNLABELLED, rng.dirichlet(np.ones(len(classes))))
    target = pd.concat(rest[rest["label"] == name][:count] for name, count in zip(classes, counts, strict=True))
    truth = target["label"].value_counts(normalize=True).reindex(classes, fill_value=0)
    return pd.concat([shuffled[:LABELLED], target.assign(label=None)]), truth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("answers", type=Path)
    parser.add_argument("--draws", type=int, default=200)
    arguments = parser.parse_args()
    if not arguments.answers.exists():
        ask(arguments.suite).to_csv(arguments.answers, index=False)
    answers, rows = pd.read_csv(arguments.answers), []
    answers["word"] = pd.qcut(answers["number"], 3, ["low", "medium", "high"]).astype(str)
    reading = {"kind": "scores", "score_type": "label", "score_columns": ["answer"]}
    for seed in range(arguments.draws):
        file, truth = draw(answers, seed)
        for column in None, "number", "word":
            result = reprior.adapt(dataset=file, confidence_column=column, **reading).result
            low, high = np.array([result.target_prior_interval[name] for name in truth.index]).T
            rows.append(
                {
                    "confidence": column or "none",
                    "distance": (pd.Series(result.target_prior) - truth).abs().sum() / 2,
                    "width": np.mean(high - low),
                    "coverage": np.mean((low <= truth) & (truth <= high)),
                }
            )
    print(pd.DataFrame(rows).groupby("confidence").mean().round(4).to_string())


if __name__ == "__main__":
    main()
