"""Writing a graph as ONNX, reading one back safely, and running it. Only this file imports onnx."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from graphlib import TopologicalSorter
from itertools import count
from typing import Any

import numpy as np

from errbound.arrays import Array
from errbound.data.graph import ML_OPERATORS, OPERATORS, Operation, Tensor
from errbound.errors import InputError
from errbound.wording import quoted

try:
    import onnx
    import onnxruntime
    from google.protobuf.message import DecodeError
    from onnx import helper, numpy_helper
except ImportError as error:
    raise InputError(
        f"ONNX files need onnx and onnxruntime ({error}); install them with "
        "pip install 'errbound[onnx]'"
    ) from None

Shape = Sequence[int | str | None] | None

_ML = "ai.onnx.ml"
_OPSETS = {"": 20, _ML: 3}  # 20 is the first with operators on text
_IR_VERSION = 9
_MOST_BYTES = 2**31 - 2**24  # protobuf's limit, less room for the metadata


def to_model(
    inputs: Sequence[Tensor], outputs: Mapping[str, Tensor], shape: Shape = None
) -> onnx.ModelProto:
    """Return the ONNX model that computes the `outputs`, which have this `shape` if it is known."""
    public = [*(tensor.source.attributes["name"] for tensor in inputs), *outputs]
    prefix = "~"
    while any(name.startswith(prefix) for name in public):
        prefix += "~"
    private_names = (f"{prefix}{number}" for number in count())
    graph = _to_graph(inputs, outputs, private_names, shape)
    opsets = [helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
    if model.ByteSize() > _MOST_BYTES:
        raise InputError("the model is over ONNX's limit of 2 GB; fit with --exclude forest")
    return model


def _to_graph(
    inputs: Sequence[Tensor],
    outputs: Mapping[str, Tensor],
    private_names: Iterator[str],
    shape: Shape,
) -> onnx.GraphProto:
    """Write the operations that the outputs need. Those that are equal are written once."""
    graph = onnx.GraphProto(name="errbound")
    names: dict[Operation, list[str]] = {}
    for tensor in inputs:
        given = tensor.source.attributes
        names[tensor.source] = [given["name"] or next(private_names)]
        described = _described(names[tensor.source][0], tensor, given["shape"], given["about"])
        graph.input.append(described)

    written: dict[bytes, list[str]] = {}
    for operation in _in_order(list(outputs.values())):
        if operation.operator == "Input":
            continue
        part: Any
        if operation.operator == "Constant":
            part = numpy_helper.from_array(operation.attributes["value"])
        else:
            sources = [names[tensor.source][tensor.place] for tensor in operation.inputs]
            part = _to_node(operation, sources, private_names)
        key = hashlib.sha256(part.SerializeToString()).digest()
        if key not in written:
            written[key] = [next(private_names) for _ in range(operation.outputs)]
            if operation.operator == "Constant":
                part.name = written[key][0]
                graph.initializer.append(part)
            else:
                part.output.extend(written[key])
                graph.node.append(part)
        names[operation] = written[key]

    for name, tensor in outputs.items():
        graph.node.append(
            helper.make_node("Identity", [names[tensor.source][tensor.place]], [name])
        )
        graph.output.append(_described(name, tensor, shape))
    return graph


def _in_order(outputs: Sequence[Tensor]) -> Iterator[Operation]:
    """Return the operations behind some tensors, each after its inputs."""
    needs: dict[Operation, list[Operation]] = {}
    pending = [tensor.source for tensor in outputs]
    while pending:
        operation = pending.pop()
        if operation not in needs:
            needs[operation] = [tensor.source for tensor in operation.inputs]
            pending += needs[operation]
    return iter(TopologicalSorter(needs).static_order())


def _to_node(operation: Operation, sources: list[str], private_names: Iterator[str]) -> Any:
    attributes = dict(operation.attributes)
    if operation.operator == "Cast":
        attributes["to"] = helper.np_dtype_to_tensor_dtype(attributes["to"])
    if operation.operator == "Scan":
        inputs, results = attributes["body"]
        outputs = {next(private_names): result for result in results}
        attributes["body"] = _to_graph(inputs, outputs, private_names, shape=[None])
    domain = _ML if operation.operator in ML_OPERATORS else None
    return helper.make_node(operation.operator, sources, [], domain=domain, **attributes)


def _described(name: str, tensor: Tensor, shape: Shape, about: str = "") -> onnx.ValueInfoProto:
    element = helper.np_dtype_to_tensor_dtype(np.dtype(tensor.dtype))
    return helper.make_tensor_value_info(name, element, shape, about)


def parse(data: bytes) -> onnx.ModelProto:
    """Read a model from its bytes alone. Raises ValueError."""
    model = onnx.ModelProto()
    try:
        model.ParseFromString(data)
    except DecodeError as error:
        raise ValueError(error) from None
    return model


def require_plain(model: onnx.ModelProto) -> None:
    """Raise ValueError unless the model holds only what an export does, and so is safe to run."""
    if model.functions or model.training_info:
        raise ValueError("it defines operators of its own")
    if any(opset.domain not in _OPSETS for opset in model.opset_import):
        raise ValueError("it imports operators that are not standard")
    graphs = [model.graph]
    for graph in graphs:
        tensors = list(graph.initializer)
        is_sparse = bool(graph.sparse_initializer)
        for node in graph.node:
            domain = _ML if node.op_type in ML_OPERATORS else ""
            if node.op_type not in OPERATORS or node.domain != domain:
                name = f"{node.domain}.{node.op_type}".lstrip(".")
                raise ValueError(f"it has the operator {quoted(name)}, which no export has")
            for attribute in node.attribute:
                graphs += [attribute.g] if attribute.HasField("g") else []
                graphs += attribute.graphs
                tensors += [attribute.t, *attribute.tensors]
                is_sparse |= attribute.HasField("sparse_tensor") or bool(attribute.sparse_tensors)
        if is_sparse or any(tensor.external_data or tensor.data_location for tensor in tensors):
            raise ValueError("it keeps weights outside its own tensors")


def digest(model: onnx.ModelProto, record: str) -> str:
    """Hash all that decides a model's answers, with the record of how its inputs are read."""
    opsets = sorted((opset.domain, opset.version) for opset in model.opset_import)
    hasher = hashlib.sha256(ascii([model.ir_version, opsets, record]).encode())
    hasher.update(model.graph.SerializeToString(deterministic=True))
    return f"sha256:{hasher.hexdigest()}"


def metadata_of(model: onnx.ModelProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in model.metadata_props}


def to_bytes(model: onnx.ModelProto, metadata: Mapping[str, str], about: str) -> bytes:
    """Return the file of a model, with its metadata and its description."""
    from importlib.metadata import version

    model.producer_name = "errbound"
    model.producer_version = version("errbound")
    model.doc_string = about
    helper.set_model_props(model, dict(metadata))
    return bytes(model.SerializeToString(deterministic=True))


class Runtime:
    """Runs a model with onnxruntime's default settings, as its users will, though on one thread."""

    def __init__(self, model: onnx.ModelProto) -> None:
        require_plain(model)
        bare = onnx.ModelProto(
            ir_version=model.ir_version, opset_import=model.opset_import, graph=model.graph
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # a fault is raised, and need not be printed too
        onnxruntime.disable_telemetry_events()
        try:
            self._session = onnxruntime.InferenceSession(
                bare.SerializeToString(), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # its own classes have no common base
            raise InputError(f"onnxruntime cannot open the graph: {error}") from None

    def run(self, feed: Mapping[str, Array]) -> dict[str, Array]:
        """Return every output by its name."""
        names = [output.name for output in self._session.get_outputs()]
        try:
            return dict(zip(names, self._session.run(names, dict(feed)), strict=True))
        except Exception as error:
            raise InputError(f"onnxruntime cannot run the graph: {error}") from None
