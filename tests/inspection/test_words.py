"""The words that explain a text column."""

import numpy as np
import pandas as pd

from tests.inspection.helpers import FunctionRegressor

FILLER_WORDS = ["the", "parcel", "came", "on", "monday", "with", "a", "note", "from", "our"]


def make_reviews(n_rows, key_words):
    rng = np.random.default_rng(0)
    words = np.column_stack([rng.choice(FILLER_WORDS, (n_rows, 7)), np.resize(key_words, n_rows)])
    return pd.DataFrame({"review": list(map(" ".join, rng.permuted(words, axis=1)))})


def test_explain_words_finds_redundant_and_interacting_words():
    def predict(table):
        reviews = pd.Series(table.get_values("review"), dtype=str).str.lower()
        is_negative = reviews.str.contains("broken|late|not good")
        return (2.0 * reviews.str.contains("great") - 5.0 * is_negative).to_numpy()

    model = FunctionRegressor(function=predict).fit(make_reviews(100, ["late"]), np.arange(100) % 7)
    expected = {
        "a Great parcel, really great": ["great"],
        "late and broken": ["late", "broken"],
        "the box is not good": ["not", "good"],
        "great but broken": ["broken"],
        "two boxes": [],
        "": [],
    }
    X = pd.DataFrame({"review": list(expected)}, index=list(expected))
    assert model.explain_words(X)["review"].to_dict() == expected


def test_cli_names_the_words_of_a_text_reason(cli):
    key_words = np.resize(["broken", "great", "today"], 300)
    reviews = make_reviews(300, key_words).assign(score=np.resize([0.5, 9.5, 5.5], 300))
    reviews.to_csv("train.csv", index=False)
    reviews.query("score == 0.5")[:10].to_csv("next.csv", index=False)
    options = ["--model=gbdt", "--no-estimate", "--set=seed=0"]
    cli("fit", "train.csv", "-t", "score", "-o", "model.dbc", *options)
    cli("predict", "model.dbc", "next.csv", "-o", "out.csv", "--explain", "1")
    first_words = pd.read_csv("out.csv")["reason_1"].str.extract(r"\(words: (\w+)")[0]
    assert first_words.tolist() == ["broken"] * 10
