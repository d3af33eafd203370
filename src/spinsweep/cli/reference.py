"""`models` and `schema`: the registries, described from their own classes."""

import json
import textwrap
from typing import Any

from spinsweep.analysis import ANALYSES
from spinsweep.base.validation import Validated, as_word
from spinsweep.models import MODELS
from spinsweep.pipeline.axes import Range
from spinsweep.pipeline.config import ConfigFile
from spinsweep.sampling.settings import Sampling


def _headline(kind: type) -> str:
    return (kind.__doc__ or "").partition("\n")[0]


def _row(name: str, text: str, indent: int = 2) -> None:
    start = f"{' ' * indent}{name} ".ljust(30)
    print(textwrap.fill(text, 100, initial_indent=start, subsequent_indent=" " * 30) or start)


def _print_fields(kind: type[Validated], unset: str, indent: int = 2) -> None:
    described = kind.model_json_schema()["properties"]
    for name, field in kind.model_fields.items():
        choices = described[name].get("enum", ())
        default = unset if field.default is None else f" = {field.default}"
        text = (field.description or "") + f" One of {', '.join(choices)}." * bool(choices)
        _row(name + ("" if field.is_required() else default), text, indent)


def print_models(name: str | None) -> None:
    if name is None:
        for title, registry in ("Models", MODELS), ("Analyses", ANALYSES):
            print(title)
            for entry in registry.names():
                _row(entry, _headline(registry[entry]))
        print("`spinsweep models NAME` shows a model's parameters, methods and analyses.")
        return
    model = MODELS[as_word(name)]
    print(f"{model.name}: {_headline(model)}\n\nParameters")
    _print_fields(model, "")
    print(f"\nMethods: {', '.join(model.methods)}\nStarts: {', '.join(model.starts)}")
    print(f"Default max_sweeps: {model.max_sweeps}")
    print(f"Default burn_in of anneal and relax: {model.relax_sweeps}\n\nSampling")
    _print_fields(Sampling, " = auto")
    for entry in model.usual_analyses + model.other_analyses:
        analysis = ANALYSES[entry]
        usual = " (usual)" * (entry in model.usual_analyses)
        print(f"\nAnalysis {entry}{usual}: {_headline(analysis)}")
        _print_fields(analysis, "")
        for variable in *analysis.provides, *analysis.derives, *analysis.details:
            _row(f"-> {variable.name}", variable.meaning)


def _sweepable(kind: type[Validated]) -> dict[str, Any]:
    """A class's schema, in which each value may also be an axis."""
    schema, span = kind.model_json_schema(), {"$ref": "#/$defs/Range"}
    for name, one in schema["properties"].items():
        axis = {"type": "array", "minItems": 1, "items": {"anyOf": [one, span]}}
        schema["properties"][name] = {
            "description": one.get("description", ""),
            "anyOf": [one, span, axis],
        }
    return schema


def config_schema() -> dict[str, Any]:
    schema = ConfigFile.model_json_schema()
    schema["$defs"]["Range"] = Range.model_json_schema()
    study = schema["$defs"]["StudyEntry"]
    study["properties"]["model"]["enum"] = MODELS.names()
    options = {
        name: {**_sweepable(ANALYSES[name]), "type": ["object", "null"]}
        for name in ANALYSES.names()
    }
    study["properties"]["analyses"] = {
        "type": ["object", "array"],
        "items": {"enum": ANALYSES.names()},
        "properties": options,
        "additionalProperties": False,
    }
    study["allOf"] = [
        {
            "if": {"properties": {"model": {"const": name}}},
            "then": {"properties": {"params": _sweepable(MODELS[name])}},
        }
        for name in MODELS.names()
    ]
    return schema


def print_schema() -> None:
    print(json.dumps(config_schema(), indent=2))
