"""Split + embed + LOF on real reports: ours beside sentence-transformers with scikit-learn, on this machine's device.

Loading a model is not timed, and every route first warms up on other reports.
"""

import argparse
import json
import resource
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from time import perf_counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from wording import SEED, cut, read_labelled, wording_kept

from factsum_ray.config import ExtractSettings
from factsum_ray.corpus.sentences import split_sentences
from factsum_ray.extraction.analysis import analyse
from factsum_ray.extraction.columns import list_column
from factsum_ray.extraction.sbert import load_sentence_transformer
from factsum_ray.extraction.static import load_static
from factsum_ray.extraction.vectors import load_vectors
from factsum_ray.hardware import pick_device, pick_dtype

Embed = Callable[[list[str]], np.ndarray]
CPU_BATCH = 32
GPU_BATCHES = (256, 1024)


def peer_analysis(records: pa.Table, embed: Embed, neighbours: int) -> pa.Table:
    from sklearn.neighbors import LocalOutlierFactor

    reports = [split_sentences(row["report"], row["language"]) for row in records.to_pylist()]
    vectors = embed([sentence for sentences in reports for sentence in sentences]).astype(np.float32)
    scores = []
    for report in np.split(vectors, np.cumsum(list(map(len, reports)))[:-1]):
        lof = np.ones(1)
        if len(report) > 1:
            detector = LocalOutlierFactor(min(neighbours, len(report) - 1), metric="cosine")
            lof = -detector.fit(report).negative_outlier_factor_
        scores.append(1 - 1 / (1 + lof))
    return records.append_column("sentences", pa.array(reports)).append_column("lof", list_column(scores, np.float32))


def library(model: Any, batch: int) -> Embed:
    # As one tensor: `convert_to_numpy` would wait for the GPU after every batch.
    return lambda texts: model.encode(texts, batch_size=batch, convert_to_tensor=True).float().cpu().numpy()


def openvino(model: Any) -> Embed:
    """The library's tokenising, sorted batches and mean pooling around OpenVINO, in bf16 where the processor has it."""
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # or importing OpenVINO reports to Intel
    import openvino as ov

    class Pooled(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.encoder = model[0].auto_model

        def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
            return (self.encoder(input_ids=ids, attention_mask=mask)[0] * mask[..., None]).sum(1)

    def pad(ids: list[list[int]]) -> tuple[torch.Tensor, torch.Tensor]:
        batch = model.tokenizer.pad({"input_ids": ids}, return_tensors="pt")
        return batch["input_ids"], batch["attention_mask"]

    converted = ov.convert_model(Pooled().eval(), example_input=pad([[5, 6, 7], [5, 6]]))
    compiled = ov.compile_model(converted, "CPU", {"INFERENCE_NUM_THREADS": torch.get_num_threads()})

    def embed(texts: list[str]) -> np.ndarray:
        ids = model.tokenizer(texts, truncation=True, max_length=model.max_seq_length)["input_ids"]
        order = np.argsort(list(map(len, ids)))
        batches = np.split(order, range(CPU_BATCH, len(order), CPU_BATCH))
        return np.concatenate([compiled(pad([ids[row] for row in batch]))[0] for batch in batches])[np.argsort(order)]

    return embed


def static_embedding(settings: ExtractSettings, device: torch.device) -> Embed:
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    ours = load_static(settings.model, settings.precision)
    module = StaticEmbedding(ours.tokenizer, np.array(ours.table))
    return library(SentenceTransformer(modules=[module], device=str(device)), 1024)


def peers(settings: ExtractSettings, device: torch.device) -> Iterator[tuple[str, str, Embed]]:
    """Each peer's group in the result, its name and its embedder. The first is the reference for the decisions."""
    load = partial(load_sentence_transformer, settings.model, device)
    shortcuts = "peers_with_our_shortcuts"
    if device.type == "cuda":
        for batch in GPU_BATCHES:
            yield "peers", f"sentence-transformers fp16, batch {batch}", library(load().half(), batch)
    else:
        yield "peers", "sentence-transformers fp32", library(load(), CPU_BATCH)
    if settings.vectors == "static":
        yield shortcuts, "sentence-transformers StaticEmbedding", static_embedding(settings, device)
        return
    if pick_dtype(device) == torch.bfloat16:
        batch = GPU_BATCHES[-1] if device.type == "cuda" else CPU_BATCH
        yield shortcuts, "sentence-transformers bf16", library(load().bfloat16(), batch)
    if device.type == "cpu" and find_spec("openvino"):
        yield shortcuts, "OpenVINO", openvino(load())


def timed(name: str, route: Callable[[pa.Table], pa.Table], records: pa.Table) -> tuple[float, pa.Table]:
    """Sentences a second, and the analysed reports. The first tenth of the reports is the warm-up."""
    warm_up = records.num_rows // 11
    route(records.slice(0, warm_up))
    start = perf_counter()
    analysed = route(records.slice(warm_up))
    rate = len(pc.list_flatten(analysed["lof"])) / (perf_counter() - start)
    print(f"{name:48}{rate:10,.0f} sentences/s", flush=True)
    return round(rate, 1), analysed


def main() -> None:
    device = pick_device()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a file of reports with justifications")
    parser.add_argument("--reports", type=int, default=1000 if device.type == "cuda" else 100)
    parser.add_argument("--model", default=ExtractSettings().model)
    parser.add_argument("--vectors", choices=["sbert", "static"], default="sbert")
    options = parser.parse_args()
    settings = ExtractSettings(vectors=options.vectors, model=options.model)
    records = read_labelled(options.data, None, options.reports + options.reports // 10)
    if records.num_rows < 11:
        raise SystemExit("the benchmark needs 11 reports or more")

    rate, ours = timed("ours", partial(analyse, vectors=load_vectors(settings, SEED), neighbours=4), records)
    host_peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    on_gpu = device.type == "cuda" and settings.vectors == "sbert"
    result: dict[str, Any] = {"ours": rate, "peers": {}, "peers_with_our_shortcuts": {}, "unit": "sentences/s"}
    result["peak_memory_gib"] = round((torch.cuda.max_memory_allocated() if on_gpu else host_peak) / 2**30, 2)
    tables = [ours]
    for group, name, embed in peers(settings, device):
        result[group][name], table = timed(name, partial(peer_analysis, embed=embed, neighbours=4), records)
        tables.append(table)

    cuts = {"ours": cut(tables[0], settings), "peer": cut(tables[1], settings)}
    same = np.equal(*(pc.list_flatten(table["kept"]).to_numpy() for table in cuts.values()))
    recalls = {name: wording_kept(table).mean(axis=0).round(2).tolist() for name, table in cuts.items()}
    result |= {
        "same_decisions_percent": round(100 * same.mean(), 2),
        "unigram_recall": {name: recall[0] for name, recall in recalls.items()},
        "bigram_recall": {name: recall[1] for name, recall in recalls.items()},
        "reports": ours.num_rows,
        "sentences": len(same),
        "device": torch.cuda.get_device_name() if device.type == "cuda" else f"cpu, {torch.get_num_threads()} threads",
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
