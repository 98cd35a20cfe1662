"""The commands that make the site."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from .options import ANCHOR, Anchors, numbers
from .output import console
from .plugins import Plugins

app = typer.Typer(help="Build or serve the site.", no_args_is_help=True)
Builder = Annotated[str, Option(help="mkdocs or zensical.")]
Results = Annotated[
    list[str] | None, Option(help="A result folder, or published. Repeatable. [default: published]")
]


@app.command()
def build(
    out: Annotated[Path, Option(help="A new or empty folder, or an earlier site.")],
    results: Results = None,
    anchors: Anchors = None,
    builder: Builder = "mkdocs",
    plugins: Plugins = None,
) -> None:
    """Write the site to a folder."""
    from .. import site
    from ..benchmarks.published import ALL

    front_page = site.build(out, results or ALL, anchors=numbers(anchors, ANCHOR), builder=builder)
    console(stderr=True).print(f"The site's front page is {front_page}")


@app.command()
def serve(
    results: Results = None,
    anchors: Anchors = None,
    builder: Builder = "mkdocs",
    plugins: Plugins = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
) -> None:
    """Build the site and serve it on 127.0.0.1."""
    from .. import site
    from ..benchmarks.published import ALL

    site.serve(results or ALL, port=port, anchors=numbers(anchors, ANCHOR), builder=builder)
