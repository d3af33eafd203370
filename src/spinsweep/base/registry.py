"""Names of models and analyses: ours, and other packages' entry points."""

from functools import cached_property
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Generic, TypeVar

from spinsweep.base.errors import InputError, suggestion

Entry = TypeVar("Entry")


class Registry(Generic[Entry]):
    """Maps names to classes, which are imported on first use."""

    def __init__(self, kind: str, group: str, ours: dict[str, str]) -> None:
        self._kind, self._group, self._ours = kind, group, ours

    @cached_property
    def _targets(self) -> dict[str, str]:
        found = {point.name: point.value for point in entry_points(group=self._group)}
        return self._ours | {name: found[name] for name in sorted(found.keys() - self._ours)}

    def names(self) -> list[str]:
        return list(self._targets)

    def __getitem__(self, name: str) -> type[Entry]:
        target = self._ours.get(name) or self._targets.get(name)
        if target is None:
            raise InputError(
                f"there is no {self._kind} {name!r}. {suggestion(name, self._targets)}"
            )
        return resolve_name(target)
