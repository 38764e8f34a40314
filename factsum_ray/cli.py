"""The `factsum` command. Results go to standard output or `-o FILE`; progress and errors go to standard error."""

import inspect
import json
import os
import re
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from functools import partial
from typing import Annotated, Any, Literal

import typer

from factsum_ray import api
from factsum_ray.arguments import CLUSTER_FROM, split_words, version
from factsum_ray.checkworthy.cli import app as checkworthy_app
from factsum_ray.errors import FactsumError, SourcesFailed
from factsum_ray.output import TABLE_ENDINGS, check_output, ending_of, write_chunks, write_result, write_rows
from factsum_ray.sources import SOURCES

app = typer.Typer(
    help="Summarise fact-checks and news. Settings are key=value, such as train.epochs=1 or extract.percent=13.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(checkworthy_app, name="checkworthy")

Inputs = Annotated[list[str], typer.Argument(metavar="FILE... [KEY=VALUE]...", help="Files or folders, then settings.")]
RecipeAndSettings = Annotated[list[str] | None, typer.Argument(metavar="[RECIPE] [KEY=VALUE]...")]
Data = Annotated[str | None, typer.Option(metavar="PATH", help="A file or folder. Default: $FACTSUM_DATA.")]
Out = Annotated[str | None, typer.Option(metavar="DIR", help="Default: $FACTSUM_OUT, or ~/factsum-runs/RECIPE.")]
RunOption = Annotated[str | None, typer.Option("--run", metavar="DIR", help="A finished run, or one of its manifests.")]
Output = Annotated[str | None, typer.Option("--output", "-o", metavar="FILE", help="Default: standard output.")]
CRAWL_OPTIONS: dict[str, tuple[Any, str, str]] = {
    "since": (str, "YYYY-MM-DD", "Leaves out what is older."),
    "limit": (int, "N", "Stops a source after N pages or statements; the next call goes on."),
    "window": (int, "N", "Looks for edits in the newest N. Default: 60 pages, or 500 statements."),
    "allow": (list[str], "HOST", "Another site that links may lead to."),
    "delay": (float, "SECONDS", "The least pause between requests. Default: 1."),
    "timeout": (float, "SECONDS", "The longest silence of a site. Default: 30."),
    "contact": (str, "EMAIL", "Added to the user agent."),
}

PAGE_ENDINGS = (".html", ".htm")
TEXT_ENDINGS = (".tsv", ".md", ".tex", ".log")  # besides those that every command writes

INTERRUPTED = 130  # Typer's exit status after Ctrl-C
SOURCES_FAILED = 3  # the exit status when the rest of the work was done


def _print_version(asked: bool) -> None:
    if asked:
        print(f"factsum {version()}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Prints the version.")
    ] = False,
    _verbose: Annotated[bool, typer.Option("--verbose", help="Shows details, Ray's logs and tracebacks.")] = False,
) -> None:
    """`main` takes `--verbose` out, so that it may stand anywhere."""


@app.command()
def run(
    words: RecipeAndSettings = None,
    data: Data = None,
    out: Out = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Lists the steps to do and their sizes.")] = False,
    output: Output = None,
) -> None:
    """Extract, fine-tune, summarise and score on Ray.

    RECIPE is a YAML file or a bundled name: demo, politifact, politifact-small, demagog, sumeczech, or one of their
    -thesis twins. It defaults to $FACTSUM_RECIPE, or to the demo on a bundled fictional sample.
    """
    from factsum_ray.report.digest import describe_run
    from factsum_ray.report.run_tables import describe_plan, score_rows

    recipe, settings = _recipe_and_settings(words)
    check_output(output, also=TEXT_ENDINGS)
    if dry_run:
        steps = api.dry_run(recipe, *settings, data=data, out=out)
        _write_text(describe_plan(steps), steps, output)
    else:
        finished = api.run(recipe, *settings, data=data, out=out)
        _write_text(describe_run(finished), score_rows(finished), output)


@app.command()
def compare(
    words: RecipeAndSettings = None,
    vary: Annotated[list[str] | None, typer.Option(metavar="KEY=A,B", help="One arm for each combination.")] = None,
    seeds: Annotated[str, typer.Option(metavar="0,1,2", help="Runs every arm once with each.")] = "",
    parallel: Annotated[int | None, typer.Option(min=1, help="Arms at once. Default: as many as fit.")] = None,
    table_format: Annotated[Literal["terminal", "markdown", "latex", "csv"], typer.Option("--format")] = "terminal",
    data: Data = None,
    out: Out = None,
    output: Output = None,
) -> None:
    """Run several arms over shared steps and print one table.

    In place of a recipe, name table-8, table-9, table-10, or a YAML file of arms. A recipe runs beside two
    controls: no cut, which is the baseline, and a random cut.
    """
    from factsum_ray.report.tables import comparison_rows, format_comparison

    check_output(output, also=TEXT_ENDINGS)
    if not re.fullmatch(r"(\d+(,\d+)*)?", seeds):
        raise FactsumError(f"--seeds {seeds}: list whole numbers, such as 0,1,2")
    name, settings = _recipe_and_settings(words)
    numbers = [int(seed) for seed in seeds.split(",") if seed]
    comparison = api.compare(name, *settings, vary=vary or (), seeds=numbers, parallel=parallel, data=data, out=out)
    if table_format != "terminal" and ending_of(output) == ".csv":
        write_chunks([format_comparison(comparison, table_format).encode()], output)
    else:
        _write_text(format_comparison(comparison, table_format), comparison_rows(comparison), output)


@app.command()
def read(words: Inputs, output: Output = None) -> None:
    """Print the records as the pipeline reads them."""
    from factsum_ray.commands.read import read_source

    check_output(output)
    write_rows(read_source(*_files_and_settings(words)), output)


@app.command()
def extract(words: Inputs, run: RunOption = None, output: Output = None) -> None:
    """Add each sentence's LOF, its rank score and whether it is kept."""
    from factsum_ray.commands.summarize import extract_rows

    check_output(output)
    write_rows(extract_rows(*_files_and_settings(words), run), output)


@app.command()
def summarize(
    words: Annotated[list[str] | None, typer.Argument(metavar="FILE... [KEY=VALUE]...")] = None,
    run: RunOption = None,
    data: Annotated[str | None, typer.Option(metavar="PATH", help="In place of FILE.")] = None,
    out: Annotated[str | None, typer.Option(metavar="DIR", help="Writes Parquet here, sharded and resumable.")] = None,
    output: Output = None,
) -> None:
    """Add a summary with its evidence and flags.

    With no run the summary is an extractive draft. With -o NAME.html the result is a review page for an editor.
    With --out the input may be of any size, and defaults to $FACTSUM_DATA; the run defaults to $FACTSUM_OUT.
    """
    from factsum_ray.commands.summarize import summary_rows

    words = [*(words or []), *filter(None, [data])]
    check_output(output, also=() if out else PAGE_ENDINGS)
    if out:
        if not (run := run or os.environ.get("FACTSUM_OUT")):
            raise FactsumError("name the finished run to apply, with --run DIR")
        files, settings = _files_and_settings(words, os.environ.get("FACTSUM_DATA"))
        write_rows([api.summarize_corpus(files, *settings, run=run, out=out)], output)
        return
    rows = summary_rows(*_files_and_settings(words), run)
    if ending_of(output) in PAGE_ENDINGS:
        from factsum_ray.report.review_page import render_review_page

        write_chunks([render_review_page(rows).encode()], output)
    else:
        write_rows(rows, output)


@app.command()
def check(words: Inputs, output: Output = None) -> None:
    """Check anyone's `summary` against its report, and add evidence, flags and support."""
    from factsum_ray.commands.check import check_rows

    check_output(output)
    write_rows(check_rows(*_files_and_settings(words)), output)


@app.command()
def score(
    files: Annotated[list[str], typer.Argument(metavar="FILE...")],
    metric: Annotated[
        Literal["rouge-reasons", "rouge", "rouge-thesis", "rouge-raw", "rouge-raw-published"] | None,
        typer.Option(help="Default: rouge-reasons for rows with a claim; else rouge for English, rouge-raw for Czech."),
    ] = None,
    output: Output = None,
) -> None:
    """Score `summary` against `justification`, in percent."""
    from factsum_ray.commands.score import score_table

    check_output(output, also=[".tsv"])
    scores = api.score(files, metric)
    write_result(scores, score_table(scores), output)


@app.command()
def export(
    run: Annotated[str, typer.Argument(metavar="RUN")],
    folder: Annotated[str, typer.Argument(metavar="DIR")],
    output: Output = None,
) -> None:
    """Write a run's model for plain transformers, with its generation settings and a model card."""
    _report_work(partial(api.export, run, folder), output)


@app.command()
def doctor(as_json: Annotated[bool, typer.Option("--json", help="Prints one object.")] = False) -> None:
    """Try this machine, or each kind of node of the cluster at $RAY_ADDRESS.

    Each fault comes with its cause and remedy, and makes the exit status 1.
    """
    from factsum_ray.commands.doctor import describe_examination

    result = api.doctor()
    print(json.dumps(result) + "\n" if as_json else describe_examination(result), end="")
    raise typer.Exit(int(not all(check["ok"] for check in result["checks"])))


def _with_crawl_options(command: Any) -> Any:
    """Shows Typer what a command's `**options` are."""
    *parameters, _ = inspect.signature(command).parameters.values()
    for name, (kind, metavar, text) in CRAWL_OPTIONS.items():
        annotation = Annotated[kind | None, typer.Option(metavar=metavar, help=text)]  # type: ignore[valid-type]
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    command.__signature__ = inspect.Signature(parameters)
    return command


@app.command()
@_with_crawl_options
def scrape(
    source: Annotated[Literal[SOURCES], typer.Argument(metavar="SOURCE")],  # type: ignore[valid-type]
    out: Annotated[str, typer.Option(metavar="DIR", help="The corpus, which `factsum run --data` reads.")],
    addresses: Annotated[list[str] | None, typer.Argument(metavar="[ADDRESS]...")] = None,
    reparse: Annotated[
        bool, typer.Option("--reparse", help="Parses the kept replies again, and fetches none.")
    ] = False,
    output: Output = None,
    **options: Any,
) -> None:
    """Build a corpus from politifact, demagog or claimreview, or bring it up to date.

    An ADDRESS replaces the source's own. claimreview needs one: a feed, a sitemap, a page, or a file of addresses.
    The exit status is 3 if anything could not be fetched or parsed.
    """
    _report_work(partial(api.scrape, source, *addresses or (), out=out, reparse=reparse, **options), output)


@app.command()
@_with_crawl_options
def nightly(
    words: Annotated[list[str] | None, typer.Argument(metavar="[SOURCE[=ADDRESS] | FOLDER | KEY=VALUE]...")] = None,
    run: Annotated[list[str] | None, typer.Option(metavar="DIR", help="A run to pin, one a language.")] = None,
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="Default: nightly in $FACTSUM_OUT or ~/factsum-runs.")
    ] = None,
    corpus: Annotated[str | None, typer.Option(metavar="DIR", help="Default: corpus in --out.")] = None,
    date: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="The partition. Default: today, UTC.")] = None,
    cluster_from: Annotated[int, typer.Option(metavar="N", help="This many records go to Ray.")] = CLUSTER_FROM,
    output: Output = None,
    **options: Any,
) -> None:
    """Gather the sources, then summarise what is new or changed.

    With no --run, the runs that were pinned before are used. The exit status is 3 if a source failed and the rest of
    the night was done.
    """
    verb = partial(api.nightly, *words or (), run=run or (), out=out, corpus=corpus, date=date)
    _report_work(partial(verb, cluster_from=cluster_from, **options), output)


def main(arguments: list[str] | None = None) -> None:
    sys.unraisablehook = _keep_interrupts
    arguments = sys.argv[1:] if arguments is None else arguments
    if verbose := "--verbose" in arguments:
        from factsum_ray import progress

        progress.verbose = True
    try:
        app([word for word in arguments if word != "--verbose"], prog_name="factsum")
    except (FactsumError, OSError) as error:
        if verbose:
            traceback.print_tb(error.__traceback__)
        sys.exit(f"factsum: {FactsumError(str(error))}")  # which blanks any credentials
    except SystemExit as ending:
        if ending.code == INTERRUPTED:
            print("factsum: interrupted; repeat the command to go on", file=sys.stderr)
        raise


def _keep_interrupts(ignored: Any) -> None:
    """Python drops a Ctrl-C that lands in a finaliser, and Ray runs many of those."""
    if ignored.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(ignored)


def _report_work(work: Callable[[], dict[str, Any]], output: str | None) -> None:
    check_output(output)
    try:
        write_rows([work()], output)
    except SourcesFailed as error:
        write_rows([error.result], output)
        print(f"factsum: {error}", file=sys.stderr)
        sys.exit(SOURCES_FAILED)


def _write_text(text: str, table: Iterable[dict[str, Any]], output: str | None) -> None:
    """Writes the text, or the table's rows if the ending asks for a table."""
    if ending_of(output) in TABLE_ENDINGS:
        write_rows(table, output)
    else:
        write_chunks([text.encode()], output)


def _files_and_settings(words: list[str], default: str | None = None) -> tuple[list[str], list[str]]:
    files, settings = split_words(words)
    if not (files := files or list(filter(None, [default]))):
        raise FactsumError("no input: name a file or a folder")
    return files, settings


def _recipe_and_settings(words: list[str] | None) -> tuple[str | None, list[str]]:
    names, settings = split_words(words or [])
    if len(names) > 1:
        raise FactsumError(f"'{names[1]}' is not a setting: write key=value, or give data with --data")
    return names[0] if names else None, settings
