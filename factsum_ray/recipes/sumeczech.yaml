# SumeCzech's headlines with mT5-base, from a tenth of the training set as in the thesis.
data: {language: cs, target: headline, train_fraction: 0.1}
extract: {vectors: sbert, model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2, percent: 16}
prompt: {source_tokens: 500, target_tokens: 48, target: whole}
train: {model: google/mt5-base, epochs: 3, batch_size: 32}
