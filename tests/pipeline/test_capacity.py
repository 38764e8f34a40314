import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

from factsum_ray.engine.capacity import ACCELERATOR, Capacity, Need, Node, Pool, plan_workers
from factsum_ray.errors import FactsumError

HEAD = Node(4, head=True)
A100, A40, T4 = Node(96, 8, "A100", up=False), Node(16, 2, "A40"), Node(4, 1, "T4")
CPU = Node(32, up=False)

workers = st.builds(
    Node, st.integers(0, 64), st.integers(0, 8), st.sampled_from(["", "A100", "A40", "T4"]), st.booleans()
)


def pack(capacity, cpus, gpus, selector=None):
    """How many actors fit, found by placing them one at a time."""
    counts = []
    for node in capacity.nodes:
        allowed = not selector or node.accelerator in selector[ACCELERATOR][3:-1].split(",")
        count = 0
        while allowed and (count + 1) * cpus <= node.cpus and (count + 1) * gpus <= node.gpus + 1e-9:
            count += 1
        counts.append(count)
    return counts[0] + sum(sorted(counts[1:], reverse=True)[: capacity.most_workers])


@example(1, [], None, 9, 1)
@given(
    st.integers(0, 8),
    st.lists(workers, max_size=6),
    st.none() | st.integers(1, 6),
    st.integers(0, 200),
    st.integers(1, 3),
)
def test_every_plan_fits_the_nodes(head_cpus, nodes, most_workers, items, sharing):
    capacity = Capacity([Node(head_cpus, head=True), *nodes], most_workers)
    assume(capacity.cpus)
    pools = [Pool.on_cpus(capacity, items), Pool.for_decoding(capacity, items)]
    for pool in pools + ([Pool.on_gpus(capacity, actors) for actors in (3, 4)] if capacity.gpus else []):
        assert 1 <= pool.actors <= pack(capacity, pool.cpus, pool.gpus)
        assert Need.of_pool(pool).fits(capacity)
    for asked in (None, capacity.gpus or capacity.cpus):
        need = Need.of_training(plan_workers(capacity, asked, 24, sharing))
        assert 1 <= need.count == (asked or need.count) <= pack(capacity, need.cpus, need.gpus, need.selector)
        assert need.fits(capacity) and need.gpus == bool(capacity.gpus)


@pytest.mark.parametrize(
    ("nodes", "asked", "accelerators", "count", "selector"),
    [
        ([A100, A100, T4], None, [], 8, "in(A100)"),
        ([A40, T4], None, [], 2, "in(A40)"),
        ([A40, Node(8, 1, "A100-80G"), Node(8, 1, "A4000"), Node(8, 1, "A1000")], None, [], 3, "in(A100-80G,A40)"),
        ([T4, Node(8, 2, up=False)], None, [], 3, None),
        ([A40, T4], 3, [], 3, None),
        ([A100, A40, T4], None, ["t4", "H100"], 1, "in(T4)"),
        ([CPU], None, [], 1, None),
    ],
)
def test_training_takes_a100s_and_a40s_or_what_is_named(nodes, asked, accelerators, count, selector):
    scaling = plan_workers(Capacity([HEAD, *nodes]), asked, 24, accelerators=accelerators)
    assert scaling["num_workers"] == count
    assert scaling.get("label_selector") == (selector and {ACCELERATOR: selector})


@pytest.mark.parametrize(
    ("name", "preferred"),
    [("NVIDIA A100-SXM4-40GB", True), ("NVIDIA A100 80GB PCIe", True), ("NVIDIA A40", True), ("NVIDIA A10G", False)],
)
def test_the_labels_are_those_that_ray_detects(name, preferred):
    from ray._private.accelerators import NvidiaGPUAcceleratorManager
    from ray._raylet import RAY_NODE_ACCELERATOR_TYPE_KEY

    node = Node(8, 1, NvidiaGPUAcceleratorManager._gpu_name_to_accelerator_type(name))
    selector = plan_workers(Capacity([node]), None, 24)["label_selector"]
    assert selector == ({RAY_NODE_ACCELERATOR_TYPE_KEY: f"in({node.accelerator})"} if preferred else None)


@pytest.mark.parametrize(
    ("nodes", "asked", "accelerators", "message"),
    [
        ([CPU], None, ["A100"], r"train.accelerators=\[A100\] needs 1 such GPU, .* no GPU at all"),
        ([T4, Node(8, 2, up=False)], None, ["A40"], "only these: 2 unlabelled, 1 T4"),
        ([A100, A100, A100], 17, ["A100"], "needs 17 such GPUs, .* only these: 16 A100"),
        ([A100, A100, A100], 17, [], "needs 17 GPUs, and this cluster can have only 16"),
        ([CPU, CPU, CPU], 69, [], "needs 69 CPUs, and this cluster can have only 68"),
    ],
)
def test_what_can_never_be_served_is_refused(nodes, asked, accelerators, message):
    with pytest.raises(FactsumError, match=message):
        plan_workers(Capacity([HEAD, *nodes], most_workers=2), asked, 24, accelerators=accelerators)


def test_cpu_work_starts_no_gpu_node_and_a_little_of_it_no_node_at_all():
    capacity = Capacity([HEAD, CPU, A100])
    assert Pool.on_cpus(capacity, 1000) == Pool(36, 1)
    assert Pool.on_cpus(capacity, 2).cpus == 2
    assert Pool.on_cpus(Capacity([HEAD, A40]), 1000) == Pool(20, 1)
    assert Pool.on_cpus(Capacity([Node(0, head=True), A100, A100]), 1000) == Pool(96, 1)


@pytest.mark.parametrize(("batch_size", "count"), [(2, 1), (15, 5), (32, 8), (48, 16), (999, 24)])
def test_training_starts_no_node_for_a_few_of_its_gpus(batch_size, count):
    assert plan_workers(Capacity([HEAD, A100, A100, A100]), None, batch_size)["num_workers"] == count


def test_a_training_on_cpus_fits_unequal_nodes():
    capacity = Capacity([Node(0, head=True), Node(5), Node(3)])
    assert [plan_workers(capacity, asked, 24)["resources_per_worker"]["CPU"] for asked in (1, 2, 3)] == [5, 3, 2]
