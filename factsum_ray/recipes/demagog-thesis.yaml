# The published protocol for Demagog.cz (Vajdečka 2022).
data: {language: cs, cleaning: thesis}
extract:
  vectors: sbert-tuned
  model: sentence-transformers/paraphrase-multilingual-mpnet-base-v2
  percent: 24
  threshold_from: corpus
prompt: {source_tokens: 800, target_tokens: 50, overflow: truncate, speaker: false, verdict: false, target: whole}
train:
  model: google/mt5-base
  epochs: 3
  batch_size: 12
  optimizer: adafactor
  learning_rate: 1.0e-3
  schedule: constant
  precision: fp32
decode: {method: beam, beams: 2, repetition_penalty: 2.5, no_repeat_tokens: 0, min_length: 0, guard: false}
score: {metrics: [rouge-raw-published, rouge-raw]}
