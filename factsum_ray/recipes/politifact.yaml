# PolitiFact's justifications with T5-base. For a GPU.
data: {language: en}
extract: {vectors: sbert, model: sentence-transformers/all-MiniLM-L6-v2, percent: 13}
prompt: {source_tokens: 1200, target_tokens: 200}
train: {model: google-t5/t5-base, epochs: 3, batch_size: 24}
