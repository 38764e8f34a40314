"""Decoding speed with 2 beams beside stock `generate` and, on a CPU, CTranslate2. All write as many tokens."""

import tempfile
from dataclasses import replace
from functools import partial

import torch
from harness import (
    DTYPE,
    NOTES,
    ON_GPU,
    TEST_ROWS,
    finish,
    measure,
    now,
    padded,
    parser,
    random_model,
    random_rows,
)
from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast

from factsum_ray.config import DecodeSettings
from factsum_ray.seq2seq.decoding import Decoder
from factsum_ray.seq2seq.search import SearchPlan

arguments = parser(__doc__, "t5-base", 1200)
arguments.add_argument("--reports", type=int, default=TEST_ROWS if ON_GPU else 16, help="to decode")
arguments.add_argument("--length", type=int, default=100 if ON_GPU else 80, help="tokens written for each")
options = arguments.parse_args()

rows = random_rows(options.reports, options.tokens)
sources = sorted((rows.source(row) for row in range(len(rows))), key=len, reverse=True)
plan = SearchPlan(options.length, beams=2, min_tokens=options.length, repetition_penalty=2.5)


def ours(samples: int = 0) -> float:
    decoder, our_plan = Decoder(random_model(options.model), DTYPE, options.operations), replace(plan, samples=samples)
    NOTES["path"] = decoder.path
    decoder.generate(sources[-1:], our_plan if ON_GPU else replace(our_plan, max_tokens=2))
    started = now()
    written = decoder.generate(sources, our_plan)
    seconds = now() - started
    assert {len(tokens) for hypotheses in written for tokens in hypotheses} == {options.length}
    return len(sources) / seconds


def stock(batch: int) -> float:
    stock_model = random_model(options.model).to(DTYPE).eval()

    def generate(part: list, length: int) -> None:
        tokens = padded(part, 0)
        lengths = {"min_new_tokens": length, "max_new_tokens": length}
        stock_model.generate(tokens, attention_mask=tokens != 0, num_beams=2, repetition_penalty=2.5, **lengths)

    generate(sources[-1:], 2)
    sample = sources[:: max(1, len(sources) // 512)][:512]  # of every length, and quicker than all
    started = now()
    for first in range(0, len(sample), batch):
        generate(sample[first : first + batch], options.length)
    return len(sample) / (now() - started)


def ctranslate(batch: int) -> float:
    import ctranslate2

    model = random_model(options.model)
    names = ["<pad>", "</s>", "<unk>", *map(str, range(3, model.config.vocab_size))]
    words = Tokenizer(models.WordLevel({name: number for number, name in enumerate(names)}, "<unk>"))
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>", eos_token="</s>", unk_token="<unk>")
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        ctranslate2.converters.TransformersConverter(folder).convert(f"{folder}/int8", quantization="int8")
        translator = ctranslate2.Translator(
            f"{folder}/int8", compute_type="int8", intra_threads=torch.get_num_threads()
        )
    texts = [[names[token] for token in source] for source in sources]
    translate = partial(translator.translate_batch, beam_size=2, repetition_penalty=2.5, max_input_length=0)
    translate(texts[-1:], max_decoding_length=2)
    started = now()
    translate(texts, max_batch_size=batch, min_decoding_length=options.length, max_decoding_length=options.length)
    return len(sources) / (now() - started)


rate = measure({"ours": ours})["ours"]
with_samples = measure({"with samples": partial(ours, DecodeSettings().samples)})["with samples"]
torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for every length, which takes longer than the step
peers = {f"stock generate, batch {batch}": partial(stock, batch) for batch in ((128, 256) if ON_GPU else (4,))}
if not ON_GPU:
    peers |= {f"CTranslate2 int8, batch {batch}": partial(ctranslate, batch) for batch in (4, 16)}
finish(
    ours=rate,
    peers=measure(peers, options.peers),
    ours_with_samples=with_samples,
    work=f"decode {options.model}, 2 beams",
    unit="reports/s",
)
