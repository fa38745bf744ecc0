"""MediaPipe's landmark subgraphs, which run on a given crop and have no detector before them."""

from typing import Any

from bodycast_core.arrays import Array


def landmark_graph(subgraph: str, *outputs: str) -> Any:
    """Wrap one of MediaPipe's subgraphs, with `outputs` beside its landmarks."""
    from mediapipe.framework.calculator_pb2 import CalculatorGraphConfig
    from mediapipe.python.solution_base import SolutionBase

    outputs = ("LANDMARKS", *outputs)
    config = CalculatorGraphConfig(
        input_stream=["image", "roi"], output_stream=[each.lower() for each in outputs]
    )
    node = config.node.add(calculator=subgraph, input_stream=["IMAGE:image", "ROI:roi"])
    node.output_stream.extend(f"{each}:{each.lower()}" for each in outputs)
    if not subgraph.startswith("Face"):
        return SolutionBase(graph_config=config)
    config.input_side_packet.append("attention")  # for the lips and the lids
    node.input_side_packet.append("WITH_ATTENTION:attention")
    return SolutionBase(graph_config=config, side_inputs={"attention": True})


def run_graph(graph: Any, crop: Array) -> Any:
    """Give a graph's outputs for the whole of an RGB crop, or None if it finds nothing."""
    from mediapipe.framework.formats.rect_pb2 import NormalizedRect

    whole = NormalizedRect(x_center=0.5, y_center=0.5, width=1, height=1)
    found = graph.process({"image": crop, "roi": whole})
    return found if found.landmarks else None
