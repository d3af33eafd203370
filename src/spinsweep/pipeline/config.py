"""A config file, read and resolved into studies."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from spinsweep.analysis import ANALYSES
from spinsweep.analysis.protocol import Analysis
from spinsweep.base.errors import InputError, at
from spinsweep.base.model import Model
from spinsweep.base.validation import NonNegative, Validated, Word, as_word
from spinsweep.models import MODELS
from spinsweep.pipeline.axes import Grid
from spinsweep.pipeline.cluster_settings import Cluster
from spinsweep.pipeline.study import Study
from spinsweep.sampling.settings import LADDERS, Sampling
from spinsweep.store.folder import REPORT, Folder

LARGEST_FILE = 10**6  # bytes


def _blank_as_empty(value: Any) -> Any:
    return {} if value is None else value


def _names_as_mapping(value: Any) -> Any:
    names = [value] if isinstance(value, str) else value
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        return dict.fromkeys(names)
    return value


def _text_keys(value: Any) -> Any:
    """A study may be called 2027."""
    if not isinstance(value, Mapping):
        return value
    named = {str(key): item for key, item in value.items()}
    if len(named) < len(value):
        raise InputError("a key is repeated")
    return named


Section = BeforeValidator(lambda value: _text_keys(_blank_as_empty(value)))


class StudyEntry(Validated):
    """One model, swept over a grid."""

    model: Word
    """A name from `spinsweep models`."""
    params: Annotated[dict[str, Any], Section] = Field(default_factory=dict)
    """The model's parameters. A scalar is fixed; a list or a range is an axis."""
    points: Annotated[list[Annotated[dict[str, Any], Section]], Field(min_length=1)] | None = None
    """For a grid that is no rectangle: sets of parameters, each of which is added to `params`."""
    sampling: Annotated[Sampling, Section] = Sampling()
    analyses: Annotated[
        dict[str, Annotated[dict[str, Any], Section]] | None, BeforeValidator(_names_as_mapping)
    ] = None
    """Analyses and their options. The default is the model's usual ones."""


class ConfigFile(Validated):
    """A spinsweep config."""

    seed: NonNegative = 0
    """With the parameters, it fixes every random number."""
    results: Annotated[
        str, BeforeValidator(lambda v: str(v) if type(v) is int or isinstance(v, Path) else v)
    ] = "results"
    """The results folder, relative to the working directory."""
    cluster: Annotated[Cluster, Section] = Cluster()
    studies: Annotated[dict[str, Annotated[StudyEntry, Section]], Section]
    """Each study gets a folder of its name."""


@dataclass(frozen=True)
class Config:
    source: str  # for messages
    seed: int
    results: Path  # as it was written
    cluster: Cluster
    studies: dict[str, Study]

    @property
    def folder(self) -> Folder:
        return Folder(self.results.absolute())

    @property
    def resolved(self) -> dict[str, Any]:
        """A config that means the same, with ranges expanded and defaults filled in."""
        return {
            "seed": self.seed,
            "results": str(self.results),
            "cluster": self.cluster.resolved,
            "studies": {name: study.resolved for name, study in self.studies.items()},
        }


def read_yaml(path: str | os.PathLike[str]) -> Any:
    """YAML 1.2, in which 1e5 is a number and a repeated key is an error."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
        if len(content) > LARGEST_FILE:
            raise InputError(f"a config may have at most {LARGEST_FILE:,} bytes")
        return YAML(typ="safe", pure=True).load(content)
    except OSError as error:
        problem = error.strerror
    except MarkedYAMLError as error:
        repeated = re.match(r'found duplicate key (".*?") with', error.problem or "")
        cause = f"the key {repeated[1]} is repeated" if repeated else error.problem
        problem = f"line {error.problem_mark.line + 1}: {cause}"
        if "'\\t'" in problem:
            problem += "; indent with spaces, not tabs"
        elif (place := content.find("\N{NO-BREAK SPACE}".encode())) >= 0:
            problem += f"; line {len(content[: place + 1].splitlines())} has a no-break space"
    except (YAMLError, ValueError, TypeError) as error:
        problem = str(error).partition("\n")[0]
    except RecursionError:
        problem = "it is nested too deeply"
    raise InputError(f"{path}: {' '.join(str(problem).split())[:300]}")


def load_config(source: str | os.PathLike[str] | Mapping[str, Any]) -> Config:
    if isinstance(source, Mapping):
        return resolve_config(source, "config")
    return resolve_config(read_yaml(source), os.fspath(source))


def resolve_config(given: Any, source: str) -> Config:
    try:
        if not isinstance(given, Mapping):
            raise InputError("a config must be a mapping with the key studies")
        ConfigFile.check_keys(given)
        file = ConfigFile(**given)
        results = Path(file.results).expanduser()
        if not file.results.strip() or re.search(r"[{}\x00-\x1f]", file.results):
            raise InputError("must be a path without braces or control characters", "results")
        if not file.studies:
            raise InputError("give at least one study", "studies")
        studies: dict[str, Study] = {}
        for name, entry in file.studies.items():
            with at("studies", name):
                _check_name(name, studies)
                folder = Folder(results.absolute()).study(name)
                studies[name] = _resolve_study(name, entry, file.seed, folder)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    return Config(source, file.seed, results, file.cluster, studies)


def _check_name(name: str, earlier: Mapping[str, Study]) -> None:
    if not re.fullmatch(r"\w[\w.+-]*", name) or len(name.encode()) > 100 or name.lower() == REPORT:
        raise InputError(
            "a study's name becomes a folder, so use up to 100 letters, digits and _ . + -, "
            "with no slash or space"
        )
    for other in earlier:
        if other.casefold() == name.casefold():
            raise InputError(f"some file systems would give it the folder of {other}")


def _parameter_grid(
    model: type[Model], entry: StudyEntry
) -> tuple[Grid[Model], list[dict[str, Any]]]:
    """The grid, and its `points` with their ranges expanded."""
    if entry.points is None:
        with at("params"):
            return Grid.parse(model, entry.params), []
    with at("params"):
        model.check_keys(entry.params)
    parts = []
    for number, point in enumerate(entry.points):
        with at("points", number):
            for key in point.keys() & entry.params.keys():
                raise InputError("this is in params too", key)
            parts.append(Grid.parse(model, point | entry.params))
    with at("points"):
        grid = Grid.union(parts, order=[*entry.points[0], *entry.params])
    return grid, [{key: part.resolved[key] for key in grid.axes} for part in parts]


def _resolve_study(name: str, entry: StudyEntry, seed: int, folder: Folder) -> Study:
    with at("model"):
        model: type[Model] = MODELS[entry.model]
    grid, entries = _parameter_grid(model, entry)
    if entry.sampling.protocol in LADDERS and not grid.axes.keys() & model.temperature_parameters:
        raise InputError(
            f"{entry.sampling.protocol} needs a list of temperatures", "sampling", "protocol"
        )

    asked = entry.analyses
    if asked is None:
        with at("params"):
            usual = [ANALYSES[name] for name in grid.first.default_analyses]
        keeps = entry.sampling.keep_states
        asked = {kind.name: {} for kind in usual if keeps or not kind.reads_states()}
    options = {as_word(key): value for key, value in asked.items()}
    if len(options) < len(asked):
        raise InputError("an analysis is repeated", "analyses")
    analyses: dict[str, Grid[Analysis]] = {}

    def add(key: str) -> None:
        with at("analyses", key):
            kind = ANALYSES[key]
        with at("params"):
            before = kind.after(grid.first)
        for earlier in before:
            add(earlier)
        with at("analyses", key):
            if kind.reads_states() and not entry.sampling.keep_states:
                raise InputError("this needs the states, but sampling.keep_states is false")
            analyses[key] = Grid.parse(kind, options.get(key, {}))
            if analyses[key].axes and not kind.has_axes:
                raise InputError("takes one value, not a list", next(iter(analyses[key].axes)))
            _ = analyses[key].first  # raises if no combination of options can exist

    for key in options:
        add(key)
    in_order = {key: analyses[key] for key in ANALYSES.names() if key in analyses}
    return Study(name, grid, entries, entry.sampling, in_order, seed, folder)
