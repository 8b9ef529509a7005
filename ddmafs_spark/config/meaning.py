"""Settings of the sentence vectors."""

from dataclasses import dataclass

from ddmafs_spark.config.fields import Group, setting


@dataclass(frozen=True)
class MeaningSettings(Group):
    """Where the texts' vectors come from, if the input has none of its own."""

    encoder: str | None = setting(
        None,
        "a sentence encoder in ONNX form, by its name on the Hugging Face hub or its folder",
    )
