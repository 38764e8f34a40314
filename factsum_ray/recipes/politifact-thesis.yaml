# The published protocol for PolitiFact (Vajdečka 2022).
data: {language: en, cleaning: thesis}
extract:
  vectors: sbert-tuned
  model: sentence-transformers/all-mpnet-base-v2
  percent: 13
  threshold_from: corpus
prompt: {source_tokens: 1200, target_tokens: 150, overflow: truncate, speaker: false, verdict: false, target: whole}
train:
  model: google-t5/t5-base
  epochs: 3
  batch_size: 9
  optimizer: adafactor
  learning_rate: 1.0e-3
  schedule: constant
  precision: fp32
decode: {method: beam, beams: 2, repetition_penalty: 2.5, no_repeat_tokens: 0, min_length: 0, guard: false}
score: {metrics: [rouge-thesis, rouge]}
