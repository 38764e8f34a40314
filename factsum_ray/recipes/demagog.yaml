# Demagog.cz's short explanations with mT5-base.
data: {language: cs}
extract: {vectors: tfidf, model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2, percent: 24}
prompt: {source_tokens: 800, target_tokens: 128}
train: {model: google/mt5-base, epochs: 3, batch_size: 12}
