"""`factsum checkworthy train`: checks what was asked for, fits the model and stores it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from factsum_ray.arguments import Place, Source
from factsum_ray.corpus.languages import get_language
from factsum_ray.errors import FactsumError
from factsum_ray.store.location import Location
from factsum_ray.transcripts.reader import Reader
from factsum_ray.transcripts.transcript import Transcript, census
from factsum_ray.worthiness.model import Model, Ours, load_model, model_file
from factsum_ray.worthiness.supervision import claims_and_quotations, learnable_records, usable_paragraphs

METHODS = ("ours", "N", "W", "NW")


def train_model(
    source: Source,
    out: Place,
    method: str,
    claims: Source | None,
    word2vec: Place | None,
    corpus: Source | None,
    seed: int,
) -> dict[str, Any]:
    _check_options(method, claims, word2vec, corpus)
    reader = Reader(source, labelled=True)
    file = reader.protect(model_file(out))
    Location.for_results(file.parent.uri)
    transcripts = list(reader)
    counts = census(transcripts)
    if not 0 < counts["positives"] < counts["sentences"]:
        raise FactsumError(f"{counts['positives']:,} of {counts['sentences']:,} labels are 1: both 0 and 1 are needed")
    model: Model
    if method == "ours":
        model = _train_ours(transcripts, claims, seed)
    else:
        from factsum_ray.worthiness.published import fit_published, load_word2vec, train_word2vec

        vectors = load_word2vec(word2vec) if word2vec else None
        if corpus is not None:
            vectors = train_word2vec(usable_paragraphs(corpus), seed)
        model = fit_published(transcripts, method, vectors, seed)
    file.write_bytes(model.model_dump_json().encode() + b"\n")
    return {"model": file.uri, "method": method, **model.learnt_from, "refused": list(map(asdict, reader.refused))}


def _check_options(method: str, claims: object, word2vec: object, corpus: object) -> None:
    if method not in METHODS:
        raise FactsumError(f"no method '{method}': the methods are {', '.join(METHODS)}")
    if claims is not None and method != "ours":
        raise FactsumError("--claims is for --method ours")
    if "W" not in method and (word2vec or corpus is not None):
        raise FactsumError("--word2vec and --corpus are for --method W or NW")
    if "W" in method and bool(word2vec) == (corpus is not None):
        raise FactsumError(f"--method {method} needs either --word2vec FILE, or --corpus PATH to train word2vec on")


def _train_ours(transcripts: Sequence[Transcript], fact_checks: Source | None, seed: int) -> Ours:
    from factsum_ray.worthiness.features import EVERY_GROUP, feature_names
    from factsum_ray.worthiness.inference import describe
    from factsum_ray.worthiness.ours import fit_claims, fit_scorer

    texts = [transcript.texts for transcript in transcripts]
    if fact_checks is not None:
        embedder = get_language("en").embedder
        checked, quoted = claims_and_quotations(learnable_records(fact_checks), seed)
        of_checked, of_quoted, *described = describe([checked, quoted, *texts], embedder)
        claims = fit_claims(of_checked, of_quoted, np.vstack(described))
        weak = {"claims": len(checked), "quotations": len(quoted)}
    else:
        bundled = load_model(None)
        assert isinstance(bundled, Ours)
        embedder, claims, weak = bundled.embedder, bundled.claims, bundled.learnt_from
        described = describe(texts, embedder)
    return Ours(
        features=feature_names(EVERY_GROUP),
        scorer=fit_scorer(transcripts, described, claims),
        learnt_from=weak | census(transcripts),
        embedder=embedder,
        claims=claims,
    )
