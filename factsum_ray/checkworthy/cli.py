"""The `factsum checkworthy` commands."""

from typing import Annotated, Any, Literal

import typer

from factsum_ray import checkworthy
from factsum_ray.arguments import split_words
from factsum_ray.output import check_output, write_result, write_rows

app = typer.Typer(help="Rank a transcript's sentences by how much they deserve a fact-check.", no_args_is_help=True)

Labelled = Annotated[list[str], typer.Argument(metavar="DIR...", help="Labelled transcripts, or folders of them.")]
ModelOption = Annotated[str | None, typer.Option("--model", metavar="MODEL", help="Default: the bundled model.")]
Output = Annotated[str | None, typer.Option("--output", "-o", metavar="FILE", help="Default: standard output.")]
ClusterOption = Annotated[bool | None, typer.Option("--cluster/--no-cluster", help="Default: Ray where it pays.")]


@app.command()
def rank(
    words: Annotated[list[str], typer.Argument(metavar="FILE... [data.columns.FIELD=NAME]...")],
    model: ModelOption = None,
    archive: Annotated[str | None, typer.Option(metavar="PATH", help="Fact-checks to match the top claims to.")] = None,
    top: Annotated[int, typer.Option(metavar="N", min=1, help="How many claims are top claims.")] = checkworthy.TOP,
    reasons: Annotated[bool, typer.Option("--reasons", help="Adds the top claims' reasons to their rows.")] = False,
    form: Annotated[
        Literal["jsonl", "csv", "xlsx", "parquet", "checkthat", "html"] | None,
        typer.Option("--format", help="Default: by the ending of -o (.tsv is checkthat), else jsonl."),
    ] = None,
    out: Annotated[str | None, typer.Option(metavar="DIR", help="Writes a file here for each input.")] = None,
    cluster: ClusterOption = None,
    output: Output = None,
) -> None:
    """Print every sentence as {line, speaker, text, score}, best first.

    FILE is in CheckThat!'s form, plain text with or without "SPEAKER:" prefixes, SRT or WebVTT, a news corpus, or a
    folder of these. Only English is ranked.
    """
    files, settings = split_words(words)
    options: dict[str, Any] = {"model": model, "archive": archive, "top": top, "reasons": reasons, "cluster": cluster}
    checkworthy.write_ranking(files, *settings, output=output, out=out, format=form, **options)


@app.command()
def train(
    files: Labelled,
    out: Annotated[str, typer.Option(metavar="MODEL", help="The JSON file to write.")],
    method: Annotated[
        Literal["ours", "N", "W", "NW"], typer.Option(help="N, W and NW are the published models.")
    ] = "ours",
    claims: Annotated[
        str | None, typer.Option(metavar="PATH", help="Fact-checks to learn from. Default: the bundled weights.")
    ] = None,
    word2vec: Annotated[
        str | None, typer.Option("--word2vec", metavar="FILE", help="For W and NW: GoogleNews or other vectors.")
    ] = None,
    corpus: Annotated[str | None, typer.Option(metavar="PATH", help="For W and NW: text to train word2vec on.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, max=2**32 - 1)] = 0,
    output: Output = None,
) -> None:
    """Fit a model to transcripts whose sentences are labelled 0 or 1."""
    options: dict[str, Any] = {"method": method, "claims": claims, "word2vec": word2vec, "corpus": corpus}
    check_output(output, also=[".tsv"])
    write_rows([checkworthy.train(files, out=out, seed=seed, **options)], output)


@app.command()
def evaluate(files: Labelled, model: ModelOption = None, cluster: ClusterOption = None, output: Output = None) -> None:
    """Print MAP, R-precision and precision at 5, 10 and 50."""
    from factsum_ray.commands.evaluate_ranking import evaluation_table

    check_output(output, also=[".tsv"])
    result = checkworthy.evaluate(files, model=model, cluster=cluster)
    write_result(result, evaluation_table(result), output)
