"""The driver for test_autoscaling.py, in a process of its own because Ray remembers the first token that it sees."""

import json

import ray
from ray.train import RunConfig, ScalingConfig
from ray.train.collective import broadcast_from_rank_zero
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

from factsum_ray.engine.capacity import ACCELERATOR, Need, Pool, plan_workers
from factsum_ray.engine.cluster import Cluster
from factsum_ray.engine.nodes import try_nodes
from factsum_ray.engine.tasks import each
from factsum_ray.errors import FactsumError


def accelerators_up():
    return sorted(node["Labels"].get(ACCELERATOR, "none") for node in ray.nodes() if node["Alive"])


def own_accelerator(*_):
    return ray.get_runtime_context().get_node_labels().get(ACCELERATOR, "none")


def refusal(action):
    try:
        action()
    except FactsumError as error:
        return str(error)


with Cluster() as cluster:
    capacity, seen = cluster.connect(), {}
    seen["at_first"] = [accelerators_up(), capacity.cpus, capacity.gpus]
    seen["other_kind"] = refusal(lambda: plan_workers(capacity, None, 24, accelerators=["H100"]))
    seen["too_wide"] = refusal(lambda: cluster.wait_for(Need(cpus=3, gpus=1)))

    pool = Pool.on_cpus(capacity, 4)
    cluster.wait_for(Need.of_pool(pool))
    seen["cpu_work"] = [result for _, result in each(cluster, lambda: own_accelerator, range(4), pool)]
    seen["after_cpu_work"] = accelerators_up()

    scaling = plan_workers(cluster.connect(), None, 24)
    cluster.wait_for(Need.of_training(scaling))
    seen["before_training"] = [accelerators_up(), cluster.connect().gpus]

    def train():
        where = broadcast_from_rank_zero(own_accelerator())
        assert own_accelerator() == where and len(ray.get_gpu_ids()) == 1
        return [where, ray.train.get_context().get_world_size()]

    trainer = DataParallelTrainer(train, scaling_config=ScalingConfig(**scaling), run_config=RunConfig(name="fake"))
    seen["training"] = trainer.fit().return_value
    seen["tried"] = [list(try_nodes(cluster, cluster.connect())), accelerators_up()]
    seen["reservations"] = sorted({group["state"] for group in ray.util.placement_group_table().values()})
print(json.dumps(seen))
