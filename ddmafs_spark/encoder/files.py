"""Finding an encoder's files, on the Hugging Face hub or in a folder, and reading its settings."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ddmafs_spark.errors import UserError

_NETWORKS = "onnx/model.onnx", "model.onnx"
_WANTED = [
    *(name + ending for name in _NETWORKS for ending in ("", "_data", ".data")),
    "tokenizer.json",
    "tokenizer_config.json",
    "config.json",
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "1_Pooling/config.json",
]
_POOLINGS = {"mean_tokens": "mean", "cls_token": "cls", "max_tokens": "max", "lasttoken": "lasttoken"}
# The length limit of a model that states none.
_USUAL_LIMIT = 512


@dataclass(frozen=True)
class EncoderFiles:
    """A folder in the layout of sentence-transformers.

    Attributes:
        name: the name on the hub, or the folder's full path.
        revision: the hub's commit, if the files came from there.
    """

    name: str
    revision: str | None
    folder: Path

    @property
    def network(self) -> Path:
        """The ONNX file."""
        for name in _NETWORKS:
            if (self.folder / name).is_file():
                return self.folder / name
        raise UserError(
            f"The encoder {self.name} has no ONNX file ({' or '.join(_NETWORKS)}). "
            "Choose a model that has one, such as Xenova/all-MiniLM-L6-v2, or export this one to ONNX."
        )

    def tokenizer(self) -> str:
        """The tokenizer's JSON, set to cut a text at the model's length limit and never to pad it."""
        spec = self._read("tokenizer.json")
        if not spec:
            raise UserError(f"The encoder {self.name} has no tokenizer.json.")
        truncation = {"direction": "Right", "max_length": self._limit(spec), "strategy": "LongestFirst", "stride": 0}
        return json.dumps(spec | {"truncation": truncation, "padding": None}, sort_keys=True)

    def pooling(self) -> str:
        """How the tokens' vectors become one. As in sentence-transformers, it is the mean if the model does not say."""
        config = self._read("1_Pooling/config.json")
        chosen = [key.removeprefix("pooling_mode_") for key, on in config.items() if "_mode_" in key and on]
        pooling = str(config.get("pooling_mode") or "+".join(_POOLINGS.get(one, one) for one in chosen) or "mean")
        if pooling not in _POOLINGS.values():
            raise UserError(f"The encoder {self.name} pools by {pooling}, not by {', '.join(_POOLINGS.values())}.")
        return pooling

    def prompt(self) -> str:
        """What the model wants in front of every text."""
        config = self._read("config_sentence_transformers.json")
        return (config.get("prompts") or {}).get(config.get("default_prompt_name"), "")

    def has_dense_layer(self) -> bool:
        """Whether a layer with weights follows the pooling."""
        return any(module.get("type", "").endswith("Dense") for module in self._read("modules.json"))

    def _limit(self, tokenizer: dict[str, Any]) -> int:
        stated = self._read("sentence_bert_config.json").get("max_seq_length")
        if stated := stated or (tokenizer.get("truncation") or {}).get("max_length"):
            return stated
        positions = self._read("config.json").get("max_position_embeddings", _USUAL_LIMIT)
        return int(min(positions, self._read("tokenizer_config.json").get("model_max_length", _USUAL_LIMIT)))

    def _read(self, name: str) -> Any:
        path = self.folder / name
        try:
            return json.loads(path.read_bytes()) if path.is_file() else {}
        except ValueError as error:
            raise UserError(f"{name} of the encoder {self.name} is not valid JSON ({error}).") from error


def find_files(name: str, revision: str | None = None) -> EncoderFiles:
    """The files in the folder `name`, or else those of the hub's model, which are downloaded once to its cache."""
    from huggingface_hub import errors, snapshot_download

    folder = Path(name).expanduser()
    if folder.is_dir():
        return EncoderFiles(str(folder.resolve()), None, folder)
    try:
        snapshot = Path(snapshot_download(name, revision=revision, allow_patterns=_WANTED))
    except errors.HFValidationError as error:
        raise UserError(f"The encoder {name} is neither a folder nor a name on the Hugging Face hub.") from error
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        raise UserError(
            f"The encoder {name} is not a folder, and the Hugging Face hub has no such model that you may read. "
            "Check the name, or set HF_TOKEN for a private model."
        ) from error
    except OSError as error:
        raise UserError(
            f"The encoder {name} is not a folder, and could not be fetched from the Hugging Face hub: "
            f"{str(error.__cause__ or error).strip().splitlines()[0]} "
            "Check the name and the network, or download the model elsewhere and give its folder."
        ) from error
    return EncoderFiles(name, snapshot.name, snapshot)
