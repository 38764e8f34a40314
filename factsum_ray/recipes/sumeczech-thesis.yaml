# The published protocol for SumeCzech (Vajdečka 2022).
data: {language: cs, target: headline, train_fraction: 0.1}
extract:
  vectors: sbert
  model: sentence-transformers/paraphrase-multilingual-mpnet-base-v2
  percent: 16
  threshold_from: corpus
prompt: {source_tokens: 500, target_tokens: 15, overflow: truncate, speaker: false, verdict: false, target: whole}
train:
  model: google/mt5-base
  epochs: 3
  batch_size: 17
  optimizer: adafactor
  learning_rate: 1.0e-3
  schedule: constant
  precision: fp32
decode: {method: beam, beams: 2, repetition_penalty: 2.5, no_repeat_tokens: 0, min_length: 0, guard: false}
score: {metrics: [rouge-raw-published, rouge-raw]}
