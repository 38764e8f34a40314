"""The few operations that T5 needs besides matrix products, in plain torch (`plain`) and in Triton (`fused`).

Both modules offer `dropout`, `add_norm`, `activate`, `prepare_bias` and `attend`, and for decoding `store_source`,
`attend_source` and `attend_history`.
"""
