import pytest
import torch
from transformers import MT5Config, MT5ForConditionalGeneration

from factsum_ray.errors import FactsumError
from factsum_ray.seq2seq.memory import fit_token_budget, token_bytes
from factsum_ray.seq2seq.objective import Objective

GIB = 2**30


def test_the_estimate_covers_what_a_stock_model_keeps_for_the_backward_pass(tiny_model, random_pairs):
    def kept_bytes(rows):
        sizes = {}

        def note(tensor):
            sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
            return tensor

        with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
            objective.accumulate(random_pairs(*[(90, 10)] * rows))
        return sum(sizes.values())

    model = tiny_model("bart")
    objective = Objective(model, torch.float32, 0.1, 100, 1000, "plain")
    a_token = (kept_bytes(3) - kept_bytes(1)) / 200
    assert a_token <= token_bytes(model, torch.float32, 100) <= 10 * a_token


def test_mt5_base_gets_a_whole_batch_in_one_pass_on_40_gib_and_a_clear_error_on_12():
    with torch.device("meta"):
        model = MT5ForConditionalGeneration(
            MT5Config(d_model=768, d_ff=2048, num_layers=12, num_decoder_layers=12, num_heads=12)
        )
        model.lm_head.weight = torch.nn.Parameter(torch.empty_like(model.lm_head.weight))
    weights = 4 * model.num_parameters()
    assert 2.3e9 < weights < 2.4e9
    assert fit_token_budget(model, torch.bfloat16, 39 * GIB - weights, 928, fused=True) >= 12 * 928
    with pytest.raises(FactsumError, match="too little free memory"):
        fit_token_budget(model, torch.bfloat16, 12 * GIB - weights, 928, fused=True)
