import pytest

from pitwatch.workshop.nets.checkpoint import load_checkpoint, save_checkpoint
from tests.support.networks import random_model
from tests.support.scenes import write_shapes_dataset


@pytest.fixture
def prune(cli, tmp_path):
    save_checkpoint(random_model(), tmp_path / "full.safetensors")

    def run(*options, classes=("person", "helmet")):
        data = write_shapes_dataset(tmp_path / "data", train=4, val=2, classes=classes)
        files = (tmp_path / "full.safetensors", "-o", tmp_path / "small.safetensors")
        return cli("prune", *files, "--data", data, *options)

    return run


@pytest.mark.parametrize("epochs", [0, 1])
def test_prune_writes_a_cheaper_model(prune, tmp_path, epochs):
    outcome = prune("--flops", 0.6, "--epochs", epochs)
    assert outcome.status == 0, outcome.err
    small = load_checkpoint(tmp_path / "small.safetensors").info
    assert 0.5 < small.gflops / random_model().info.gflops <= 0.6
    assert f"{small.parameters:,}" in outcome.out


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ((), "one of --ratio"),
        (("--flops", 0.5, "--ratio", 0.5), "one of --ratio"),
        (("--flops", 60), "between 0 and 1"),
        (("--flops", 0.001), "The least is"),
        (("--flops", 0.5, "--criterion", "randm"), "'random'"),
        (("--flops", 0.5, "--classes", "persn"), "'person'"),
    ],
)
def test_a_mistake_is_refused_before_any_training(prune, tmp_path, options, complaint):
    outcome = prune(*options)
    assert (outcome.status, complaint in outcome.err) == (2, True), outcome.err
    assert not list(tmp_path.glob("small*"))


def test_no_class_is_lost_unasked(prune):
    outcome = prune("--flops", 0.5, classes=("person",))
    assert outcome.status == 2
    assert "--classes person" in outcome.err


@pytest.mark.parametrize("criterion", ["dcam", "bam", "cbam", "bn-scale", "taylor", "random"])
@pytest.mark.usefixtures("spread_gates")
def test_each_criterion_cuts(prune, tmp_path, criterion):
    outcome = prune("--criterion", criterion, "--ratio", 0.3, "--epochs", 0, "--score-epochs", 1)
    assert outcome.status == 0, outcome.err
    small = load_checkpoint(tmp_path / "small.safetensors")
    assert small.info.parameters < 0.9 * random_model().info.parameters
    assert not any(conv.attention for conv in small.network.graph.convs.values())
    assert (tmp_path / "small.run/channels.png").exists()


def test_grouped_l1_repeats_until_its_target(prune, tmp_path):
    outcome = prune("--criterion", "group-l1", "--ratio", 0.58, "--epochs", 0, "--separable")
    assert outcome.status == 0, outcome.err
    small = load_checkpoint(tmp_path / "small.safetensors")
    assert sum(step.startswith("Pruned") for step in small.info.history) == 2
    assert small.network.graph.convs["down32"].separable
