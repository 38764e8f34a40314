"""Times training steps on one CPU worker and on two joined by a slowed link, and shows how many training would keep.

Needs Linux, root, `ip` and `tc`. Each worker has one core and a network namespace that reaches only the other.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import torch
from harness import parser, random_model, random_rows

from factsum_ray.config import TrainSettings
from factsum_ray.seq2seq.training import Training
from factsum_ray.training.parallel import require_link, workers_that_pay

arguments = parser(__doc__, "t5-small", 128)
arguments.add_argument("--rates", nargs="+", default=["10gbit", "200mbit"], help="of the link, as tc has them")
arguments.add_argument("--batch", type=int, default=16, help="rows a step")
arguments.add_argument("--steps", type=int, default=2, help="that are timed")
arguments.add_argument("--rank", type=int, help="run as this worker, in a namespace that is ready")
options = arguments.parse_args()


def start_training() -> Training:
    torch.set_num_threads(1)
    rows, settings = random_rows(options.batch, options.tokens), TrainSettings(batch_size=options.batch, epochs=100)
    training = Training(random_model(options.model), rows, random_rows(0, options.tokens), settings, seed=0)
    training.learn(training.batch(np.arange(options.batch), 1), 1)  # allocates the optimiser's state
    return training


def step_seconds(training: Training) -> float:
    seconds = []
    for step in range(2, options.steps + 2):
        started = time.perf_counter()
        training.learn(training.batch(np.arange(options.batch), step), step)
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def work() -> dict[str, float]:
    torch.distributed.init_process_group("gloo", "tcp://192.0.2.1:29500", rank=options.rank, world_size=2)
    require_link(torch.device("cpu"))
    training = start_training()
    timed = training.time_workers()
    figures = {"one": timed[1], "two": timed[2], "kept": workers_that_pay(timed), "fp32": step_seconds(training)}
    training.sum_dtype = torch.bfloat16  # as GPUs send it
    figures["bf16"] = step_seconds(training)
    torch.distributed.destroy_process_group()
    return figures


def over_link(rate: str) -> dict[str, float]:
    def run(command: str) -> None:
        subprocess.run(command.split(), check=True)

    spaces = [f"factsum-link-{os.getpid()}-{rank}" for rank in range(2)]
    with ExitStack() as stack:
        for space in spaces:
            run(f"ip netns add {space}")
            stack.callback(run, f"ip netns delete {space}")
        run(f"ip link add name wire netns {spaces[0]} type veth peer name wire netns {spaces[1]}")
        workers = []
        for rank, space in enumerate(spaces):
            for change in (f"address add 192.0.2.{rank + 1}/24 dev wire", "link set wire up", "link set lo up"):
                run(f"ip -n {space} {change}")
            run(f"tc -n {space} qdisc add dev wire root tbf rate {rate} burst 4mb latency 100ms")
            command = ["ip", "netns", "exec", space, sys.executable, *sys.argv, f"--rank={rank}"]
            env = os.environ | {"GLOO_SOCKET_IFNAME": "wire", "NODE_RANK": str(rank), "CUDA_VISIBLE_DEVICES": ""}
            workers.append(subprocess.Popen(command, env=env, stdout=subprocess.PIPE))
            stack.callback(workers[-1].kill)
        outputs = [worker.communicate()[0] for worker in workers]
        return json.loads(outputs[0].splitlines()[-1])


if options.rank is not None:
    print(json.dumps(work()))
else:
    if torch.cuda.is_available():
        arguments.error("this times CPUs: set CUDA_VISIBLE_DEVICES to nothing")
    training = start_training()
    print(
        "| Link | One worker | Two, fp32 sum | Two, bf16 sum | Timed, one and two | Workers kept |\n|---"
        + "|--:" * 5
        + "|"
    )
    for rate in options.rates:
        alone, two = step_seconds(training), over_link(rate)
        row = "| {} | {:.1f} s | {fp32:.1f} s | {bf16:.1f} s | {one:.1f} s, {two:.1f} s | {kept} |"
        print(row.format(rate, alone, **two), flush=True)
