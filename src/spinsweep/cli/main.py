"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

from spinsweep import __version__
from spinsweep.base.errors import InputError, SpinsweepError
from spinsweep.cli.bid import bid

app = typer.Typer(
    help="Parameter sweeps over spin systems.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
ConfigPath = Annotated[str, typer.Argument(help="A YAML config.", metavar="CONFIG")]


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_show_version)
    ] = False,
) -> None:
    pass


@app.command()
def run(
    config: ConfigPath,
    cores: Annotated[int | None, typer.Option("--cores", "-c", min=1, help="Default: all.")] = None,
) -> None:
    """Run the Snakemake workflow for a config. Stored work is reused."""
    from spinsweep.runner.server import Server

    gc.set_threshold(50_000)  # with the default, collecting takes a third of the start
    atexit.register(gc.freeze)  # and most of the exit
    server = Server()  # first, so that its imports run beside ours
    try:
        from spinsweep.cli.launch import run_workflow

        run_workflow(config, cores, server)
    finally:
        server.stop()


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")] = Path()) -> None:
    """Write a Snakefile and a commented config to start from."""
    from spinsweep.cli.launch import init_folder

    init_folder(folder)


@app.command()
def check(config: ConfigPath) -> None:
    """Validate a config, and estimate its time, memory and disk."""
    from spinsweep.cli.overview import print_needs

    print_needs(config)


@app.command()
def status(config: ConfigPath) -> None:
    """Show the done, missing and failed work of each study, also during a run."""
    from spinsweep.cli.overview import print_status

    print_status(config)


@app.command()
def verify(config: ConfigPath) -> None:
    """Check every checksum. Damaged work is set aside, for the next run to compute anew."""
    from spinsweep.cli.upkeep import verify_results

    verify_results(config)


@app.command()
def clean(
    config: ConfigPath,
    delete: Annotated[bool, typer.Option("--delete", help="Delete it too.")] = False,
) -> None:
    """List the stored work that the config no longer uses."""
    from spinsweep.cli.upkeep import clean_results

    clean_results(config, delete)


@app.command()
def models(name: Annotated[str | None, typer.Argument(help="A model.")] = None) -> None:
    """List the models, or one model's parameters, methods and analyses."""
    from spinsweep.cli.reference import print_models

    print_models(name)


app.command()(bid)


@app.command()
def schema() -> None:
    """Print the JSON schema of a config, for an editor."""
    from spinsweep.cli.reference import print_schema

    print_schema()


def main() -> None:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except (SpinsweepError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
