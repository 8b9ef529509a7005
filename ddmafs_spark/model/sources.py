"""Which of a model's sources a batch's texts belong to."""

from collections.abc import Sequence

from ddmafs_spark.errors import UserError
from ddmafs_spark.model.topics import SourceKind, TopicModel


def known_as(model: TopicModel, kinds: Sequence[SourceKind], may_add: bool) -> list[SourceKind]:
    """The model's own source for each of a batch's. With `may_add`, one that it lacks is a new source."""
    found = [_to_update(model, kind) if may_add else model.sources[source_index(model, kind)] for kind in kinds]
    if twice := [kind.name for kind in found if found.count(kind) > 1]:
        raise UserError(f"Two of the inputs stand for the model's source {twice[0]!r}. Give it once.")
    return found


def _to_update(model: TopicModel, kind: SourceKind) -> SourceKind:
    word = "long" if kind.is_long else "short"
    alike = [source for source in model.sources if source.is_long == kind.is_long]
    if SourceKind(kind.name, not kind.is_long) in model.sources:
        raise UserError(f"The model's source {kind.name!r} is not {word}. Change its kind, or give it another name.")
    if kind in alike or kind.name != word or not alike:
        return kind
    if len(alike) > 1:
        raise UserError(
            f"--{word} could be any of the model's sources {', '.join(source.name for source in alike)}. "
            "Give its name: as [sources.NAME] in a config file, or as a dict's key in Python."
        )
    return alike[0]


def source_index(model: TopicModel, wanted: SourceKind) -> int:
    """The model's source of that name. `short` and `long` also stand for its first source of that kind."""
    if wanted in model.sources:
        return model.sources.index(wanted)
    alike = [index for index, source in enumerate(model.sources) if source.is_long == wanted.is_long]
    if alike and wanted.name in ("short", "long"):
        return alike[0]
    known = ", ".join(f"{source.name} ({'long' if source.is_long else 'short'})" for source in model.sources)
    raise UserError(
        f"The model has no {'long' if wanted.is_long else 'short'} source named {wanted.name!r}. "
        f"Give these texts as one of its sources: {known}."
    )
