"""MkDocs hooks: the home page from the README, and the reference from the package's classes."""

import html
import inspect
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

from spinsweep import SK, Ising
from spinsweep.analysis import ANALYSES
from spinsweep.base import status, variables
from spinsweep.base.validation import Validated
from spinsweep.base.variables import Variable
from spinsweep.cli.reference import describe_fields, sampling_facts
from spinsweep.models import MODELS
from spinsweep.pipeline.axes import Range
from spinsweep.pipeline.cluster_settings import Cluster
from spinsweep.pipeline.config import ConfigFile, StudyEntry
from spinsweep.sampling.settings import Sampling

ROOT = Path(__file__).parents[2]
GUIDES = {
    "lattices": ("ising", "potts", "clock", "xy"),
    "glasses": ("sk", "pspin"),
    "hopfield": ("hopfield",),
    "nk": ("nk", "nkcs"),
    "mrf": ("mrf",),
    "learning": ("boltzmann", "rbm", "dbn", "dbm"),
    "own-data": ("data",),
}


def plain(text: str) -> str:
    """Formulas hold |m|, <m²> and s_i, which Markdown would read as its own outside `code`."""
    parts = " ".join(text.split()).split("`")
    parts[::2] = [
        re.sub(r"([|*_\[\]])", r"\\\1", html.escape(part, quote=False)) for part in parts[::2]
    ]
    return "`".join(parts)


def table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    body = list(rows)
    lines = [header, ("---",) * len(header), *body] if body else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def names(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def field_table(kind: type[Validated], title: str, unset: str = "") -> str:
    rows = [
        (f"`{name}`", "required" if default is None else plain(default), plain(text))
        for name, default, text in describe_fields(kind, unset)
    ]
    return table((title, "default", "meaning"), rows)


def variable_table(declared: Iterable[Variable], errors: bool = True) -> str:
    rows = [
        (
            f"`{one.name}`" + " ±" * (errors and one.kind == "estimate"),
            plain(one.meaning) + f"; along {names(one.dims)}" * bool(one.dims),
        )
        for one in declared
    ]
    return table(("variable", "meaning"), rows)


def docstring(kind: type) -> str:
    return "\n\n".join(map(plain, inspect.cleandoc(kind.__doc__ or "").split("\n\n")))


def config_page() -> Iterator[str]:
    yield "# Config keys"
    yield "[Commands and config](../config.md) explains the file."
    for title, kind, unset in [
        ("The top level", ConfigFile, ""),
        ("A study", StudyEntry, ""),
        ("A range", Range, ""),
        ("`sampling`", Sampling, "auto"),
        ("`cluster`", Cluster, ""),
    ]:
        yield from (f"## {title}", field_table(kind, "key", unset))


def model_page(name: str) -> Iterator[str]:
    model = MODELS[name]
    yield from (f"# `{name}`", docstring(model))
    for guide in (guide for guide, members in GUIDES.items() if name in members):
        yield f"The [guide](../../{guide}.md) has its conventions in full, and examples."
    yield from ("## Parameters", field_table(model, "parameter"))

    def links(analyses: Iterable[str]) -> str:
        return ", ".join(f"[`{one}`](../variables.md#{one})" for one in analyses)

    facts = {title: plain(value) for title, value in sampling_facts(model).items()} | {
        "Usual analyses": links(model.usual_analyses),
        "Other analyses": links(model.other_analyses),
    }
    yield "## Sampling and analyses"
    yield "\n".join(f"- {title}: {value}" for title, value in facts.items() if value)


def variables_page() -> Iterator[str]:
    yield "# Analyses and variables"
    yield "A variable `x` marked ± has a standard error `x_err`."
    yield "## Every study"
    every = variables.status, variables.sites, variables.method, variables.burn_in, variables.thin
    yield variable_table(every)
    for name in sorted(ANALYSES.names()):
        analysis = ANALYSES[name]
        yield from (f"## `{name}`", docstring(analysis))
        if always := analysis.after(Ising(L=4)):
            yield f"It brings in {names(always)}."
        elif for_glasses := analysis.after(SK(N=4)):
            yield f"In a glass of ±1 spins, it brings in {names(for_glasses)}."
        yield field_table(analysis, "option")
        counted = [analysis.counted] if analysis.counted else []
        yield variable_table([*analysis.provides, *counted, *analysis.derives])
        if analysis.details:
            yield f"In `{analysis.details_store}.zarr`:"
            yield variable_table(analysis.details, errors=False)


def status_page() -> Iterator[str]:
    yield "# Statuses"
    yield "The words other than `ok` and `absent` in `status`, `bid_status` and their like."
    rows = [
        (f"`{word}`", "stand" if word in status.NUMBERS_STAND else "NaN", plain(advice))
        for word, advice in sorted(status.ADVICE.items())
    ]
    yield table(("status", "estimates", "what it means, or what to do"), rows)


def _listed(nav: Any) -> set[str]:
    if isinstance(nav, str):
        return {nav}
    return set().union(*map(_listed, nav.values() if isinstance(nav, dict) else nav))


def on_files(files: Files, config: MkDocsConfig) -> Files:
    unlisted = {file.src_uri for file in files.documentation_pages()} - _listed(config.nav)
    general = {
        "reference/config.md": config_page(),
        "reference/variables.md": variables_page(),
        "reference/statuses.md": status_page(),
    }
    models = {name: f"reference/models/{name}.md" for name in sorted(MODELS.names())}
    reference = general | {path: model_page(name) for name, path in models.items()}
    pages = {path: "\n\n".join(parts) for path, parts in reference.items()}
    pages["index.md"] = (ROOT / "README.md").read_text("utf-8").replace("](docs/", "](")
    pages["changelog.md"] = (ROOT / "CHANGELOG.md").read_text("utf-8")
    for path, content in pages.items():
        files.append(File.generated(config, path, content=content))
    by_model = [{name: path} for name, path in models.items()]
    config.nav.append({"Reference": [*general, {"Models": by_model}]})
    if unlisted:
        config.nav.append({"More": sorted(unlisted)})
    return files
