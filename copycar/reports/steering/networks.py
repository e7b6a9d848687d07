"""Each model itself: how it learnt, its layers, and what it looks at."""

import numpy as np

from copycar.reports import plots
from copycar.reports.page import Page
from copycar.reports.steering.failures import drawn
from copycar.reports.steering.study import Study
from drive.car.state import clamp
from drive.control import drivers
from drive.control.drivers import Observation
from drive.log.recording import Recording
from model import frames, weights
from model.introspection import Introspection, Layer
from model.runtime import Network

FRAMES = 4


def add(page: Page, found: Study) -> None:
    if not found.networks:
        return
    featured = {name: found.networks[name] for name in found.featured}
    page.section("The networks" if len(featured) > 1 else "The network")
    if len(featured) < len(found.networks):
        page.text(
            f"These are the first {len(featured)} of the {len(found.networks):,}, which are also "
            "the ones in the line plots and maps. To see another, make a report on it alone."
        )
    histories = {name: network.card.history for name, network in featured.items()}
    if any(histories.values()):
        page.subsection(
            "Learning curves",
            "A validation loss that turns upwards means overfitting. Each recipe has labels of its "
            "own, so compare the shapes of two curves, and not their heights.",
        )
        plots.add_learning_curves(page, histories)
    for name, network in featured.items():
        page.subsection(f"Inside {name}")
        inside = Introspection.of(network)
        if inside is None:
            page.text("An ONNX or quantised file cannot be looked into. Use its Keras file.")
            continue
        _layers(page, inside.layers(), weights.measure(network).parameters)
        samples = _samples([one for one in found.recordings if network.suits(one.rig)])
        if samples and inside.feature_maps(samples[0][0]):
            _sight(page, name, network, inside, samples)


def _layers(page: Page, layers: list[Layer], parameters: int) -> None:
    if not layers:
        return
    rows = [
        [
            ", ".join(filter(None, (layer.name, layer.activation))),
            " x ".join(map(str, layer.shape)),
            f"{layer.parameters:,}" if layer.parameters else "",
        ]
        for layer in layers
    ]
    millions = sum(one.multiplications for one in layers) / 1e6
    about = f"It has {parameters:,} parameters, and does {millions:,.1f} million multiplications "
    about += "a frame. These are its layers as they run."
    if sum(one.parameters for one in layers) != parameters:
        about += (
            " Their counts add up differently, since batch normalisation is folded in by then, "
        )
        about += "and fixed numbers may be too."
    page.text(about)
    page.table(rows, ["Layer", "Output", "Parameters"])


def _sight(
    page: Page,
    name: str,
    network: Network,
    inside: Introspection,
    samples: list[tuple[np.ndarray, Recording]],
) -> None:
    driver, pictures = drivers.of_network(network), []
    for frame, row in samples:
        said = driver(Observation(frame, row.speed_mps.item(), rig=row.rig))
        steering = clamp(float(np.nan_to_num(said.steering)))
        image = drawn(inside.highlighted(frame), row.rig, steering, said.road)
        caption = f"Row {row.rows.item()}: it steers {steering:+.2f}"
        pictures.append((image, caption))
    about = (
        "Pink marks where all its convolutions are active (VisualBackProp), which hints at what "
        "it looks at. The green lane is the path that its steering would take."
    )
    page.gallery(pictures, caption=about, name=f"{name} saliency")
    sheets = plots.feature_sheets(inside.feature_maps(samples[0][0]), 16)
    about = "These are the feature maps of the first frame. Yellow is the most active."
    page.fold("Show its feature maps")
    page.gallery(sheets, "large", about, f"{name} feature maps")


def _samples(recordings: list[Recording]) -> list[tuple[np.ndarray, Recording]]:
    """Whole frames from along the longest recording, each with its own row."""
    if not recordings:
        return []
    log = max(recordings, key=len)
    spread = np.unique(np.linspace(0, len(log), 4 * FRAMES, endpoint=False).astype(int))
    read = [
        (frames.read_if_whole(log.images[at, 0], log.rig.camera), log.take(slice(at, at + 1)))
        for at in spread
    ]
    whole = [(frame, row) for frame, row in read if frame is not None]
    return whole[:: max(1, len(whole) // FRAMES)][:FRAMES]
