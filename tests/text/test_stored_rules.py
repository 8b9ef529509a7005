"""A model keeps the rules that it was fitted under."""

from pathlib import Path

import ddmafs_spark
from ddmafs_spark.model.store import from_files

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
