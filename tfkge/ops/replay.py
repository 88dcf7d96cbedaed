"""Records the operations of a TensorFlow function as JSON, and replays them in NumPy.

Importing TensorFlow takes longer than answering a query. A recording lets one be answered without
it, by the formula that the scorer wrote. It holds only the arithmetic that is listed here.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import tensorflow as tf

#: For each operation: its name, its type, the names of its inputs, and its attributes.
Recording = list[tuple[str, str, list[str], dict[str, Any]]]


def _strided_slice(x: np.ndarray, *bounds: np.ndarray, **masks: int) -> np.ndarray:
    def index(axis: int, begin: int, end: int, step: int) -> Any:
        has = {name.removesuffix("_mask") for name, mask in masks.items() if mask >> axis & 1}
        for name, special in (("ellipsis", ...), ("new_axis", None), ("shrink_axis", begin)):
            if name in has:
                return special
        return slice(None if "begin" in has else begin, None if "end" in has else end, step)

    return x[tuple(index(axis, *own) for axis, own in enumerate(zip(*bounds, strict=True)))]


def _reducing(reduce: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, axes, keep_dims: reduce(x, tuple(np.ravel(axes)), keepdims=keep_dims)


_SAME_NAMES = "Abs Cos Equal Log Maximum Minimum Reshape Sin Sqrt Square Tanh Tile"
# An operation with several results returns a list.
_OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name.lower()) for name in _SAME_NAMES.split()},
    **dict.fromkeys(("Identity", "ReadVariableOp"), np.asarray),
    "AddV2": np.add,
    "Atan2": np.arctan2,
    "Cast": lambda x, DstT: np.asarray(x, DstT),
    "ConcatV2": lambda *parts: np.concatenate(parts[:-1], parts[-1]),
    "Const": lambda value, dtype: np.array(value, dtype),
    "Einsum": lambda *operands, equation: np.einsum(equation, *operands),
    "ExpandDims": lambda x, axis: np.expand_dims(x, int(axis)),
    "GatherV2": np.take,
    "IdentityN": lambda *parts: list(parts),
    "LessEqual": np.less_equal,
    "Max": _reducing(np.max),
    "Mul": np.multiply,
    "Neg": np.negative,
    "OnesLike": np.ones_like,
    "Pow": np.power,
    "RealDiv": np.divide,
    "ResourceGather": lambda table, ids: table[ids],
    "SelectV2": np.where,
    "Sigmoid": lambda x: np.exp(-np.logaddexp(0, -x)),
    "Softplus": lambda x: np.logaddexp(0, x),
    "Split": lambda axis, x, num_split: np.split(x, num_split, axis),
    "StridedSlice": _strided_slice,
    "Sub": np.subtract,
    "Sum": _reducing(np.sum),
}
_ATTRIBUTES = {
    "Cast": ["DstT"],
    "Const": ["value", "dtype"],
    "Einsum": ["equation"],
    "Max": ["keep_dims"],
    "Split": ["num_split"],
    "StridedSlice": [f"{x}_mask" for x in ("begin", "end", "ellipsis", "new_axis", "shrink_axis")],
    "Sum": ["keep_dims"],
}


def record(
    function: tf.types.experimental.ConcreteFunction, weights: Sequence[Any]
) -> Recording | None:
    """Of a function with one result. None if it needs another operation or another variable."""
    import tensorflow as tf

    def plain(value: Any) -> Any:
        if isinstance(value, tf.DType):
            return value.name
        if isinstance(value, bytes):
            return value.decode()
        return tf.make_ndarray(value).tolist() if hasattr(value, "tensor_shape") else value

    graph = function.graph
    arguments = graph.inputs[: len(graph.inputs) - len(graph.captures)]
    inner = {id(outer): tensor.name for outer, tensor in graph.captures}
    given = [x.name for x in arguments] + [inner.get(id(x.handle)) for x in weights]
    names = {name: f"given:{place}" for place, name in enumerate(given) if name}
    needed, steps = {graph.outputs[0].name}, Recording()
    for op in reversed(graph.get_operations()):
        if needed.isdisjoint(x.name for x in op.outputs if x.name not in names):
            continue
        if op.type not in _OPERATIONS:
            return None
        needed.update(x.name for x in op.inputs)
        attributes = {key: plain(op.get_attr(key)) for key in _ATTRIBUTES.get(op.type, ())}
        steps.append((op.name, op.type, [names.get(x.name, x.name) for x in op.inputs], attributes))
    return steps[::-1]


def replay(recording: Recording, *given: np.ndarray) -> np.ndarray:
    """The function's result, for its arguments and then its weights."""
    values = {f"given:{place}": x for place, x in enumerate(given)}
    for name, kind, inputs, attributes in recording:
        result = _OPERATIONS[kind](*map(values.__getitem__, inputs), **attributes)
        for place, value in enumerate(result if isinstance(result, list) else [result]):
            values[f"{name}:{place}"] = value
    return result
