"""The same weights give PyKEEN's scores and ranks. Run with `tox -e pykeen`."""

import numpy as np
import pytest

from helpers import numbered_graph, predictor

torch = pytest.importorskip("torch", reason="needs PyKEEN: tox -e pykeen")
pykeen = pytest.importorskip("pykeen")

from pykeen.evaluation import RankBasedEvaluator  # noqa: E402
from pykeen.models import DistMult  # noqa: E402
from pykeen.nn import modules, quaternion  # noqa: E402
from pykeen.triples import CoreTriplesFactory  # noqa: E402


def tensor(x):
    return torch.tensor(np.array(x))


def as_complex(x):
    return torch.complex(*x.chunk(2, dim=-1))


def copy_norm(theirs, ours):
    targets = (theirs.weight, theirs.bias, theirs.running_mean, theirs.running_var)
    for target, values in zip(targets, ours.get_weights(), strict=True):
        target.copy_(tensor(values))


def TransEL1(scorer, h, t, w):
    return modules.TransEInteraction(p=1)(h, w("translation"), t)


def TransE(scorer, h, t, w):
    return modules.TransEInteraction(p=2, power_norm=True)(h, w("translation"), t)


def DistE(scorer, h, t, w):
    zero, r = torch.zeros(len(h)), w("multiplier")
    return modules.MuREInteraction(p=2, power_norm=True)((h, zero), (0 * r, r), (t, zero))


def DistMult_(scorer, h, t, w):
    return modules.DistMultInteraction()(h, w("relation"), t)


def ComplEx(scorer, h, t, w):
    return modules.ComplExInteraction()(*map(as_complex, (h, w("relation"), t)))


def RotatE(scorer, h, t, w):
    # PyKEEN takes the L2 norm of the moduli; the authors and we sum them.
    h, r, t = (as_complex(x)[..., None] for x in (h, w("rotation"), t))
    return modules.RotatEInteraction()(h, r / r.abs(), t).sum(-1)


def QuatE(scorer, h, t, w):
    h, r, t = (x.reshape(len(x), 4, -1).transpose(1, 2) for x in (h, w("relation"), t))
    # PyKEEN negates the product.
    return -modules.QuatEInteraction()(h, quaternion.normalize(r.contiguous()), t)


def TuckER(scorer, h, t, w):
    theirs = modules.TuckERInteraction(embedding_dim=scorer.dim).eval()
    theirs.core_tensor.copy_(tensor(scorer.core))
    copy_norm(theirs.head_batch_norm, scorer.on_head[0])
    copy_norm(theirs.head_relation_batch_norm, scorer.on_query[0])
    return theirs(h, w("relation"), t)


def ConvE(scorer, h, t, w):
    sizes = {"embedding_height": 2, "input_channels": 1}
    theirs = modules.ConvEInteraction(embedding_dim=8, **sizes).eval()
    weighted = [m for m in theirs.modules() if hasattr(m, "weight")]
    for module, layer in zip(weighted, (x for x in scorer.network if x.weights), strict=True):
        if hasattr(module, "running_mean"):
            copy_norm(module, layer)
            continue
        kernel, bias = layer.get_weights()
        # PyTorch puts channels first.
        is_dense = kernel.ndim == 2
        kernel = kernel.reshape(2, 2, 32, 8) if is_dense else kernel
        module.weight.copy_(tensor(kernel.transpose(3, 2, 0, 1)).reshape(module.weight.shape))
        module.bias.copy_(tensor(bias))
    return theirs(h, w("relation"), (t, torch.zeros(len(t))))


@pytest.mark.parametrize(
    "theirs", [TransEL1, TransE, DistE, DistMult_, ComplEx, RotatE, QuatE, TuckER, ConvE]
)
def test_scores(kg, theirs):
    model = predictor(kg, theirs.__name__.rstrip("_"))
    scorer, (h, r, t) = model.scorer, kg.train.T
    entities = tensor(scorer.entity)
    with torch.no_grad():
        expected = theirs(
            scorer, entities[h], entities[t], lambda name: tensor(getattr(scorer, name))[r]
        )
    biases = ((scorer.head_bias, h), (scorer.tail_bias, t))
    expected = expected.numpy() + sum(b.numpy()[ids] for b, ids in biases if b is not None)
    np.testing.assert_allclose(model(kg.train), expected, rtol=1e-4, atol=1e-5)


def test_filtered_ranks_with_many_ties():
    random = np.random.default_rng(0)
    train, valid, test = random.integers([30, 3, 30], size=(3, 150, 3))
    kg = numbered_graph(30, 3, train=train, valid=valid, test=test)
    entities, relations = (np.float32(random.integers(-2, 3, (n, 4))) for n in (30, 3))
    ours = predictor(kg, "DistMult", 4)
    ours.scorer.set_weights([entities, np.tile(relations, [2, 1])])

    train, valid, test = (tensor(split).long() for split in (kg.train, kg.valid, kg.test))
    factory = CoreTriplesFactory(train, num_entities=30, num_relations=3)
    theirs = DistMult(triples_factory=factory, embedding_dim=4, random_seed=0)
    for tables, values in [
        (theirs.entity_representations, entities),
        (theirs.relation_representations, relations),
    ]:
        next(tables.parameters()).data.copy_(tensor(values))
    results = RankBasedEvaluator().evaluate(
        theirs, test, batch_size=50, additional_filter_triples=[train, valid], use_tqdm=False
    )
    found = ours.evaluate(kg.batches("test"), verbose=0, return_dict=True)
    assert found == pytest.approx(
        {name: results.get_metric(f"both.realistic.{name}") for name in found}
    )
