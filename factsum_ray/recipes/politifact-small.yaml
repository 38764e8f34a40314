# PolitiFact's justifications on a laptop. MiniLM runs in bf16 where the processor has it.
data: {language: en}
extract: {vectors: sbert, model: sentence-transformers/all-MiniLM-L6-v2, percent: 13}
prompt: {source_tokens: 384, target_tokens: 150}
train: {model: google-t5/t5-small, epochs: 1, batch_size: 8, learning_rate: 1.0e-3}
decode: {samples: 4}
