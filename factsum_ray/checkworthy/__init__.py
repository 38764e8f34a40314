"""Ranks the sentences of a debate, speech or article by how much they deserve a fact-check.

The verbs are those of `factsum checkworthy`. A `source` is a file or folder (local or s3://), a table, or several of
them. A table's rows are the `{"speaker", "text"}` of one transcript, or articles. What is refused is listed on standard
error.
"""

from typing import Any

from factsum_ray.arguments import Place, Source

TOP = 20


def rank(
    source: Source,
    *settings: str,
    model: Place | None = None,
    archive: Source | None = None,
    top: int = TOP,
    reasons: bool = False,
    cluster: bool | None = None,
) -> list[dict[str, Any]]:
    """Every sentence as `{line, speaker, text, score}`, best first within its transcript.

    The `top` ones get `reasons` if asked, and with an `archive` their nearest `fact_checks`. A setting such as
    `data.columns.report=NAME` names a corpus's column.
    """
    from factsum_ray.commands.rank_claims import Options, full_rows, results
    from factsum_ray.transcripts.reader import Reader

    options = Options(settings, model, archive, top, reasons, cluster)
    return list(map(dict, full_rows(results(Reader(source, settings), options))))


def write_ranking(
    source: Source,
    *settings: str,
    output: Place | None = None,
    out: Place | None = None,
    format: str | None = None,
    model: Place | None = None,
    archive: Source | None = None,
    top: int = TOP,
    reasons: bool = False,
    cluster: bool | None = None,
) -> None:
    """As `rank`, written to the file `output`, to one file for each input in the folder `out`, or to standard output.

    The `format` is `jsonl`, `csv`, `xlsx`, `parquet`, `checkthat` or `html`. The default follows `output`.
    """
    from factsum_ray.commands.rank_claims import Options, write_results

    write_results(source, output, out, format, Options(settings, model, archive, top, reasons, cluster))


def train(
    source: Source,
    *,
    out: Place,
    method: str = "ours",
    claims: Source | None = None,
    word2vec: Place | None = None,
    corpus: Source | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Fits a model to labelled transcripts, writes it to `out`, and says what it learnt from.

    `claims` are fact-checks that take the place of those the bundled model learnt from. The methods W and NW need
    `word2vec` vectors, or a `corpus` to train them on.
    """
    from factsum_ray.worthiness.training import train_model

    return train_model(source, out, method, claims, word2vec, corpus, seed)


def evaluate(source: Source, *, model: Place | None = None, cluster: bool | None = None) -> dict[str, Any]:
    """`map`, `r_precision`, `p@5`, `p@10` and `p@50` on labelled transcripts, and the same for each of the `files`."""
    from factsum_ray.commands.evaluate_ranking import evaluate_model

    return evaluate_model(source, model, cluster)
