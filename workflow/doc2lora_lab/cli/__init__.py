"""The `doc2lora-lab` command. Each command imports what it needs when it runs."""

import gc
import sys
from typing import Annotated, Any

import typer

from doc2lora_lab.cli.audit import audit, collect_garbage
from doc2lora_lab.cli.bundle import bundle
from doc2lora_lab.cli.check import check
from doc2lora_lab.cli.compare import compare
from doc2lora_lab.cli.embed import embed
from doc2lora_lab.cli.export_adapter import export_adapter
from doc2lora_lab.cli.init import init
from doc2lora_lab.cli.inspect import inspect
from doc2lora_lab.cli.label import label
from doc2lora_lab.cli.mix import mix
from doc2lora_lab.cli.run import RunCommand, run
from doc2lora_lab.cli.search import search
from doc2lora_lab.cli.status import status
from doc2lora_lab.errors import InputError, refusing_undecodable_names
from doc2lora_lab.progress import say
from doc2lora_lab.rendering.escaping import terminal

# Typer does not export it, and its versions keep it in different modules.
_UsageError: Any = typer.BadParameter.__base__

app = typer.Typer(
    help="Regenerate the Doc2LoRA paper's tables and figures, or apply its method to your papers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from doc2lora_lab.release import release

        print(release())
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


app.command(cls=RunCommand)(run)
app.command()(status)
app.command()(audit)
app.command()(compare)
app.command("gc")(collect_garbage)
app.add_typer(bundle, name="bundle")
app.command()(check)
app.command()(inspect)
app.command()(init)
app.command()(label)
app.command()(search)
app.command()(embed)
app.command()(mix)
app.command()(export_adapter)


def main() -> None:
    # Collecting garbage among torch's modules, as they load and again at exit, takes over a second.
    gc.set_threshold(100_000)
    try:
        with refusing_undecodable_names():
            sys.exit(app(prog_name="doc2lora-lab", standalone_mode=False) or 0)
    except _UsageError as error:
        # It is empty where a command without arguments has shown its help.
        if message := " ".join(error.format_message().split()):
            command = error.ctx.command_path if error.ctx else "doc2lora-lab"
            say(terminal(f"Error: {message} (see `{command} --help`)"))
        sys.exit(error.exit_code)
    except (InputError, OSError) as error:
        sys.exit(terminal(f"Error: {error}", keep_lines=True))
    finally:
        gc.freeze()
