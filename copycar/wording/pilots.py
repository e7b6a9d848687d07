"""What to tell a Donkeycar's owner about an exported pilot."""

from pathlib import Path

from model.runtime import Network


def usage(network: Network, pilot: Path) -> str:
    camera, driving = network.card.driven_rig.camera, network.card.driving
    if driving and driving.throttle:
        where = "before" if network.sees_path else "in"
        throttle = (
            f"Its throttle is {driving.throttle:.2g} on a straight, as recorded, and eases to "
            f"{driving.corner_throttle:.2g} {where} corners. Try the mode local_angle first, in "
            "which you keep the throttle."
        )
    else:
        throttle = (
            "Its throttle is always 0, as it has learnt none from such a car. Use the mode "
            "local_angle, in which you keep the throttle."
        )
    return (
        f"{throttle}\nIn myconfig.py, it needs IMAGE_W = {camera.width}, IMAGE_H = "
        f"{camera.height} and no TRANSFORMATIONS. Then, on the car:\n"
        f"  python manage.py drive --type tflite_linear --model models/{pilot.name}"
    )
