# Every step with real pretrained models, on the bundled fictional sample.
prompt: {source_tokens: 256, target_tokens: 96}
train: {model: google-t5/t5-small, epochs: 3, batch_size: 8, learning_rate: 1.0e-3}
decode: {samples: 4}
