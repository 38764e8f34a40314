"""Stores a run, a dataset of summaries and a night with the factsum_ray that is on the path, and packs them.

Run it with each release, as `python write_archive.py VERSION.tar.xz`. test_stored.py opens every such archive.
"""

import json
import shutil
import sys
import tarfile
from pathlib import Path

import sentencepiece
import torch
from transformers import T5Config, T5ForConditionalGeneration, T5Tokenizer

import factsum_ray

HOME = Path("/tmp/factsum-stored")
SAMPLE = Path(factsum_ray.__file__).with_name("sample")
SETTINGS = ["extract.vectors=tfidf", "train.epochs=20", "train.learning_rate=0.01", "train.precision=fp32"]
SETTINGS += ["prompt.source_tokens=64", "prompt.target_tokens=32", "decode.samples=2", "decode.precision=fp32"]

shutil.rmtree(HOME, ignore_errors=True)
(model := HOME / "untrained").mkdir(parents=True)
texts = [row[field] for row in factsum_ray.read(SAMPLE) for field in ("claim", "report", "justification")]
with (model / "spiece.model").open("wb") as file:
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts), model_writer=file, vocab_size=500, character_coverage=1.0,
        pad_id=0, eos_id=1, unk_id=2, bos_id=-1, minloglevel=2,
    )  # fmt: skip
tokenizer = T5Tokenizer.from_pretrained(model, extra_ids=4)
tokenizer.save_pretrained(model)
torch.manual_seed(0)
shape = {"d_model": 32, "d_kv": 16, "d_ff": 32, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0}
T5ForConditionalGeneration(T5Config(vocab_size=len(tokenizer), **shape)).save_pretrained(model)

run = factsum_ray.run("demo", *SETTINGS, f"train.model={model}", data=SAMPLE, out=HOME / "run")
shutil.rmtree(model)
(HOME / "inbox").mkdir()
reports = shutil.copy(SAMPLE / "fictional-validation.jsonl", HOME / "inbox")
factsum_ray.summarize_corpus(reports, run=run, out=HOME / "summaries")
factsum_ray.nightly(HOME / "inbox", run=run, out=HOME / "nightly", date="2030-01-01")
answers = {
    "home": str(HOME),
    "summaries": factsum_ray.summarize(reports, run=run),
    "as_written": factsum_ray.summarize(reports, "decode.guard=false", "decode.method=beam", run=run),
    "corpus": factsum_ray.read(HOME / "nightly/corpus"),
}
(HOME / "answers.json").write_text(json.dumps(answers))
with tarfile.open(sys.argv[1], "w:xz") as archive:
    archive.add(HOME, ".")
