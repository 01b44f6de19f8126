"""Our executor against onnxruntime, operator by operator."""

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, numpy_helper
from stand_ins import graph, node, run

from diffattack.errors import DiffAttackError
from diffattack.recognizers.gradients import Gates, Gradients
from diffattack.recognizers.onnx_graph import OnnxGraph
from diffattack.recognizers.onnx_operators import OPERATORS

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(2, 4, 9, 8)).astype(np.float32)
CONSTANTS = {
    "w": RANDOM.normal(size=(6, 4, 3, 3)),
    "depthwise": RANDOM.normal(size=(4, 1, 3, 3)),
    "b6": RANDOM.normal(size=6),
    "b4": RANDOM.normal(size=4),
    "p4": RANDOM.uniform(0.5, 2, 4),
    "row": RANDOM.normal(size=8),
    "plane": RANDOM.normal(size=(9, 8)),
    "channel": RANDOM.normal(size=(4, 1, 1)),
    "matrix": RANDOM.normal(size=(8, 5)),
    "dense": RANDOM.normal(size=(6, 288)),
    "zero": 0.0,
    "half": 0.5,
    "two": 2.0,
    "0": 0,
    "[0]": [0],
    "[1]": [1],
    "[2]": [2],
    "[-1]": [-1],
    "[-2]": [-2],
    "[-99]": [-99],
    "[0,-1]": [0, -1],
    "[2,3]": [2, 3],
    "[1,-1]": [1, -1],
    "none": np.zeros(0, np.int64),
    "pads": [0, 0, 1, 2, 0, 0, 2, 0],
}
POOL = {"kernel_shape": [3, 3], "strides": [2, 2]}


def op(kind, *constants, **attributes):
    """A step that takes the result of the step before it, then the named inputs."""
    return kind, ["previous", *constants], attributes


def fresh(kind, *inputs, **attributes):
    return kind, list(inputs), attributes


def chain(steps, opset=20):
    """Step `i` writes `t<i>`, and the last one `y`."""
    nodes, previous = [], "x"
    for index, (kind, inputs, attributes) in enumerate(steps):
        output = "y" if index == len(steps) - 1 else f"t{index}"
        names = [previous if name == "previous" else name for name in inputs]
        nodes.append(node(kind, names, [output], **attributes))
        previous = output
    used = {name: CONSTANTS[name] for n in nodes for name in n.input if name in CONSTANTS}
    return graph(nodes, ["n", 4, 9, 8], used, opset=opset)


PLAIN = "Abs Dropout Erf Exp Gelu GlobalAveragePool GlobalMaxPool HardSigmoid HardSwish Identity"
PLAIN += " LeakyRelu LpNormalization Neg Reciprocal Relu Sigmoid Softmax Tanh Transpose Clip"
CASES = [
    *([op(kind)] for kind in PLAIN.split()),
    *([op(kind, "channel")] for kind in ("Add", "Sub", "Mul", "Div", "Max", "Min", "Sum", "PRelu")),
    *([op("PRelu", slope)] for slope in ("row", "half", "plane")),
    *(
        [op(kind, *weights, **POOL, **padding)]
        for kind, *weights in (("Conv", "w", "b6"), ("MaxPool",), ("AveragePool",))
        for padding in (
            {},
            {"pads": [1, 1, 1, 1]},
            {"pads": [0, 1, 2, 0]},
            {"pads": [2, 2, 2, 2]},
            {"auto_pad": "SAME_UPPER"},
            {"auto_pad": "SAME_LOWER"},
            {"auto_pad": "VALID"},
        )
    ),
    [op("Conv", "w", dilations=[2, 2])],
    [op("Conv", "depthwise", group=4, strides=[2, 2], pads=[1, 1, 1, 1])],
    [op("Conv", "depthwise", "b4", group=4), op("BatchNormalization", "b4", "b4", "b4", "p4")],
    [op("Conv", "depthwise", "", group=4), op("BatchNormalization", "b4", "b4", "b4", "p4")],
    [op("Conv", "w", "b6"), op("Mul", "half"), op("Mul", "two")],
    [op("Conv", "w"), op("Mul", "half"), op("Add", "t0")],
    [op("BatchNormalization", "b4", "b4", "b4", "p4", epsilon=0.1)],
    [op("MaxPool", **POOL, ceil_mode=1)],
    [op("MaxPool", **POOL, dilations=[2, 2])],
    [op("AveragePool", **POOL, ceil_mode=1)],
    [op("AveragePool", **POOL, ceil_mode=1, pads=[1, 1, 1, 1])],
    [op("AveragePool", **POOL, pads=[1, 0, 1, 1], count_include_pad=1)],
    [op("Clip", "zero", "half")],
    [op("Clip", "", "half")],
    [op("Clip", "half", "half")],
    [op("Relu"), op("Min", "half"), op("Max", "zero")],
    [op("Abs"), op("Sqrt"), op("Pow", "two")],
    [op("Gelu", approximate="tanh")],
    [op("LayerNormalization", "row", "row")],
    [op("LayerNormalization", "plane", axis=2)],
    [op("Flatten"), op("Gemm", "dense", "b6", transB=1, alpha=0.5, beta=2.0)],
    [op("Flatten", axis=-1), op("MatMul", "matrix")],
    [op("Concat", "x", axis=-1)],
    [op("Cast", to=TensorProto.INT64), op("Cast", to=TensorProto.FLOAT)],
    [op("Gather", "[1,-1]", axis=2)],
    [op("Gather", "0", axis=-1)],
    *([op("Pad", "pads", mode=mode)] for mode in ("constant", "reflect", "edge", "wrap")),
    [op("Pad", "pads", "half")],
    [op("Pad", "[2,3]", "", "[-1]")],
    *([op(f"Reduce{kind}", "[2,3]")] for kind in ("L2", "Max", "Mean", "Sum")),
    [op("ReduceSum", "[1]", keepdims=0)],
    [op("ReduceSum", "none", noop_with_empty_axes=1)],
    [op("ReduceMean", ""), op("Add", "x")],
    [op("Reshape", "[0,-1]")],
    [op("Slice", "[1]", "[-1]", "[2]")],
    [op("Slice", "[-1]", "[-99]", "[-1]", "[-2]")],
    [op("Unsqueeze", "[1,-1]"), op("Squeeze", "[1]")],
    [op("GlobalAveragePool"), op("Squeeze")],
    [op("Transpose", perm=[0, 2, 3, 1])],
    [fresh("Constant", value=numpy_helper.from_array(X[0])), op("Add", "x")],
    [fresh("Constant", value_ints=[0, -1]), fresh("Reshape", "x", "t0")],
    [op("Shape"), op("ConstantOfShape"), op("Add", "x")],
    [op("Shape"), fresh("Expand", "channel", "t0"), op("Mul", "x")],
    [
        op("Shape"),
        op("Gather", "0"),
        op("Unsqueeze", "[0]"),
        op("Div", "[1]"),
        op("Concat", "[-1]", axis=0),
        fresh("Reshape", "x", "previous"),
    ],
]
OLD_CASES = [
    [op("Clip", min=0.0, max=0.5)],
    [op("Pad", pads=CONSTANTS["pads"], value=1.0)],
    [op("ReduceMean", axes=[2, 3], keepdims=0)],
    [op("Slice", starts=[1], ends=[3], axes=[1])],
    [op("Unsqueeze", axes=[1]), op("Squeeze", axes=[1])],
    [op("Softmax")],
    [op("Softmax", axis=2)],
    [op("Dropout", ratio=0.4)],
]


@pytest.mark.parametrize(
    ("steps", "opset"),
    [(steps, 20) for steps in CASES] + [(steps, 9) for steps in OLD_CASES],
    ids=lambda value: "-".join(step[0] for step in value) if isinstance(value, list) else None,
)
def test_results_equal_onnxruntimes(steps, opset):
    model = chain(steps, opset)
    ours = OnnxGraph(model, "model")(torch.tensor(X))
    np.testing.assert_allclose(ours, run(model, X).reshape(2, -1), rtol=1e-4, atol=1e-5)


def test_every_operator_has_a_case():
    assert {step[0] for steps in CASES for step in steps} == OPERATORS.keys()


def test_a_missing_operator_is_named():
    model = chain([op("Softsign")])
    onnx.checker.check_node(model.graph.node[0])
    with pytest.raises(DiffAttackError, match=r"Softsign.*victim"):
        OnnxGraph(model, "model")


@pytest.mark.parametrize("pads", [[0, 0, 0, 0], [1, 1, 1, 1], [0, 0, 1, 1]])
@pytest.mark.parametrize(
    "rectifier", [op("PRelu", "channel"), op("Relu"), op("Clip", "zero", "two")]
)
def test_gradients_are_autograds_unless_softened(rectifier, pads):
    model = chain([op("Conv", "depthwise", "b4", group=4, strides=[2, 2], pads=pads), rectifier])
    network, x = OnnxGraph(model, "model"), torch.tensor(X, requires_grad=True)
    results = [network(x)]
    for softness in (0.0, 0.5):
        with Gradients(Gates(softness)):
            results.append(network(x))
    plain, hard, soft = (torch.autograd.grad(y.cos().sum() + y.sum(), x)[0] for y in results)
    torch.testing.assert_close(results[1:], [results[0]] * 2)
    torch.testing.assert_close(hard, plain)
    assert not torch.allclose(soft, plain)
