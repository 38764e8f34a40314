"""The few operations that T5 needs besides matrix products.

`plain` is torch for a CPU, `padded` is torch for a GPU, and `fused` is Triton. Each offers `dropout`, `add_norm`,
`activate`, `prepare_bias` and `attend`, and for decoding `store_source`, `attend_source` and `attend_history`.
`CAPTURABLE` says whether it runs in CUDA graphs, and `PADDED` whether its sequences must be padded to one length.
"""
