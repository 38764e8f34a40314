"""Four gloo workers on two pretended nodes, for test_parallel.py. They are forked, so torch is imported once."""

import json
import multiprocessing
import os
import sys
import time
from pathlib import Path

import numpy as np
import torch
from torch import distributed

from factsum_ray.config import TrainSettings
from factsum_ray.errors import FactsumError
from factsum_ray.stages import training_loops
from factsum_ray.store.location import Location
from factsum_ray.training import parallel
from factsum_ray.training.loop import TrainingLoop

CPU, NODES = torch.device("cpu"), "0111"
folder, all_reduce, clock = Path(sys.argv[1]), distributed.all_reduce, [0.0]


class Line(TrainingLoop):
    """Fits a line. On the pretended clock, each row takes a second."""

    def __init__(self, workers, epochs):
        torch.manual_seed(0)
        model = torch.nn.Linear(1, 1)
        model.device, self.total = CPU, torch.zeros(())
        super().__init__(model, self, torch.float32, 12, TrainSettings(workers=workers, epochs=epochs), 0)

    def batch(self, rows, step):
        return [(np.array([row], np.float32),) for row in rows]

    def accumulate(self, examples):
        for (value,) in examples:
            (loss := self.model(torch.from_numpy(value)).square().sum()).backward()
            self.total += loss.detach()
            clock[0] += 1


def train(node_seconds, network_seconds, workers=None, epochs=20):
    def slowed(values, group=None):
        clock[0] += node_seconds if group else network_seconds
        all_reduce(values, group=group)

    distributed.all_reduce = slowed
    loop, report = Line(workers, epochs), training_loops.Report(lambda *_: None, print)
    try:
        log = training_loops.run_loop(loop, Location.of(folder / "checkpoints"), report)
    except training_loops.TooManyWorkers as request:
        return request.args
    return {"timings": log["worker_timings"], "history": log["history"], "weight": loop.model.weight.item()}


def work(rank):
    os.environ["NODE_RANK"], time.perf_counter, parallel.VALUES_PER_SUM = NODES[rank], lambda: clock[0], 7
    distributed.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=4)
    parallel.require_link(CPU)
    gradients = torch.randn(4, 100, generator=torch.Generator().manual_seed(0))
    parallel.sum_gradient(gradient := gradients[rank].clone(), torch.bfloat16)
    seen = {
        "bf16_error": ((gradient - gradients.sum(0)).norm() / gradients.sum(0).norm()).item(),
        "fast": train(0, 0),
        "slow_network": train(1, 20),
        "all_slow": train(20, 20),
        "asked": train(20, 20, workers=4),
        "short": train(20, 20, epochs=1),
    }
    if rank == 3:
        time.sleep(2)  # and never joins the sum
    else:
        try:
            parallel.require_link(CPU, 0.3)
        except FactsumError as error:
            seen["no_link"] = str(error)
        time.sleep(1)
    (folder / f"{rank}.json").write_text(json.dumps(seen))
    os._exit(0)


torch.set_num_threads(1)
Line(1, 1)  # imports what the optimiser needs
for number in range(4):
    multiprocessing.get_context("fork").Process(target=work, args=(number,)).start()
