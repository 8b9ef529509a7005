"""A model keeps the rules that it was fitted under."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

import ddmafs_spark
from ddmafs_spark.corpus.hashing import combine, hash_strings
from ddmafs_spark.corpus.rows import LocalRows
from ddmafs_spark.corpus.terms import tokenise
from ddmafs_spark.corpus.texts import input_table
from ddmafs_spark.model.store import from_files
from tests.in_process import update_texts

RELEASED = Path(__file__).parents[1] / "saved" / "model-1"
BATCH = [f"WHO covid19 el sismo de la {word}" for word in ("costa", "noche", "tarde", "ciudad")]


def terms_after_update(model, folder):
    model.update([*BATCH, f"{folder.name} sismo"]).save(str(folder))
    return set(from_files(lambda name: (folder / name).read_bytes()).vocabulary.terms.to_pylist())


def test_a_released_model_keeps_its_rules_through_updates_and_saves(tmp_path):
    model = ddmafs_spark.load_model(RELEASED)
    for folder in tmp_path / "first", tmp_path / "second":
        terms = terms_after_update(model, folder)
        assert {"covid19", "el", "de", "la"} <= terms
        assert terms.isdisjoint({"WHO", "covid"})
        model = ddmafs_spark.load_model(folder)
        assert [one.status == "only_stop_words" for one in model.assign(["WHO", "de"])] == [True, False]


def test_a_released_model_knows_an_input_that_it_has_counted_though_that_has_boilerplate():
    tickets = pd.read_csv(Path(__file__).with_name("signatures.csv"))["text"].tolist()
    model = from_files(lambda name: (RELEASED.with_name("model-2") / name).read_bytes())
    keys = tokenise(LocalRows(input_table("short", tickets)), model.tokeniser).collect()["key"].to_numpy()
    # Format 2 knew an input by the terms of its texts, and by their pins.
    total = combine(keys.view(np.uint64).copy(), hash_strings(pa.nulls(len(keys)))).sum()
    memory = replace(model.memory, batches=(hashlib.sha256(f"short {total}".encode()).hexdigest()[:16],))
    assert update_texts(replace(model, saved_memory=memory), {"short": tickets})[0].counted == ()
