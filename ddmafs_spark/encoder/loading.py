"""Making an encoder from its name, and checking that it works before any long work starts."""

import hashlib
from dataclasses import replace
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

from ddmafs_spark.encoder.files import EncoderFiles, find_files
from ddmafs_spark.encoder.sentences import POOLED_OUTPUT, EncoderId, SentenceEncoder
from ddmafs_spark.errors import UserError

_LIBRARIES = "huggingface_hub", "onnx", "onnxruntime", "tokenizers"
_SCALED_BY_BATCH = {"DynamicQuantizeLinear", "DynamicQuantizeMatMul", "QAttention"}
_TRIAL_TEXTS = (
    "Trains",
    "My card was charged twice",
    "Floods close roads across the north as rivers keep rising",
    "Why does this loop stop after the first item in the list?",
)
# A network whose vectors move further than this when it is quantised stays as it is, and is slower.
_LEAST_COSINE = 0.98


def load_encoder(name: str) -> SentenceEncoder:
    """The encoder in a folder, or with this name on the Hugging Face hub."""
    exact, model = _read(name, None)
    expected = _try_out(exact)
    if not exact.batched:
        return exact
    fast = _quantised(exact, model)
    return fast if (_try_out(fast) * expected).sum(axis=1).mean() >= _LEAST_COSINE else exact


@lru_cache(maxsize=1)
def reload_encoder(recorded: EncoderId, name: str | None = None) -> SentenceEncoder:
    """The encoder that a model was fitted with. `name` says where it is now, if it has moved."""
    name = name or recorded.name
    exact, model = _read(name, recorded.revision if name == recorded.name else None)
    if exact.id.checksum != recorded.checksum:
        raise UserError(
            f"The model was fitted with the encoder {recorded.name} (checksum {recorded.checksum[:12]}), but {name} "
            f"is another (checksum {exact.id.checksum[:12]}). Give the same encoder with --encoder, or fit again."
        )
    return _quantised(exact, model) if recorded.quantised else exact


def _read(name: str, revision: str | None) -> tuple[SentenceEncoder, Any]:
    if missing := [library for library in _LIBRARIES if not find_spec(library)]:
        cure = 'In the project\'s folder, run: pip install ".[encoder]"'
        raise UserError(f"An encoder needs the extra `encoder`, and {', '.join(missing)} cannot be found. {cure}")
    files = find_files(name, revision)
    model, network = _network(files)
    if files.has_dense_layer() and POOLED_OUTPUT not in (output.name for output in model.graph.output):
        raise UserError(f"The encoder {name} ends in a dense layer that its ONNX file lacks. Choose another model.")
    settings = files.tokenizer(), files.pooling(), files.prompt()
    checksum = hashlib.sha256(network + "\n".join(settings).encode()).hexdigest()
    batched = _SCALED_BY_BATCH.isdisjoint(node.op_type for node in model.graph.node)
    return SentenceEncoder(EncoderId(files.name, files.revision, checksum, False), network, *settings, batched), model


def _network(files: EncoderFiles) -> tuple[Any, bytes]:
    import onnx

    path = files.network
    try:
        model = onnx.load(str(path))
        if not model.graph.node:
            raise ValueError("it has no nodes")
        return model, model.SerializeToString()
    except Exception as error:  # onnx and protobuf share no base class of errors.
        raise UserError(f"{path} cannot be read as an ONNX model of under 2 GB: {error}") from error


def _quantised(exact: SentenceEncoder, model: Any) -> SentenceEncoder:
    from ddmafs_spark.encoder.quantise import quantise

    quantise(model)
    return replace(exact, id=replace(exact.id, quantised=True), network=model.SerializeToString())


def _try_out(encoder: SentenceEncoder) -> Any:
    try:
        return encoder.encode(_TRIAL_TEXTS)
    except Exception as error:  # ONNX Runtime and tokenizers raise plain exceptions.
        raise UserError(f"{encoder.id.name} does not work as a sentence encoder: {error!r}") from error
