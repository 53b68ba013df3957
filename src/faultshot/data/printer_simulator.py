"""A simulated delta printer that traces circles with a magnetometer on its effector.

Lengths are in mm, forces in N and fields in µT. The origin is the centre of the circle, z points up.
A fault changes only where a carriage stands or how long a rod effectively is; the rest follows.

With a slack belt the carriage stands still at each reversal, and lags on its way down. A rod with play is
longer while the effector's weight and drag pull it. The paper has JB1 and JB4 at the two ends of arm 1, but
play at either end of one rod would look the same, so here they are on different rods.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from faultshot.parts.digest import derive_seed
from faultshot.recordings.recording import Recording

Array = NDArray[np.floating]
Vector = tuple[float, float, float]

CHANNELS = ("hx", "hy", "hz")
BENCHMARK_CHANNEL = "hy"
"""The one axis that the paper's experiments use."""
_POSES_PER_CIRCLE = 1024
_UP = np.array([0.0, 0.0, 1.0])
# Rods 2k and 2k + 1 form the arm of tower k.
_TOWER_ANGLES = np.radians([90, 210, 330]).repeat(2)
_OUTWARD = np.stack([np.cos(_TOWER_ANGLES), np.sin(_TOWER_ANGLES), np.zeros(6)], axis=1)
_SIDEWAYS = np.cross(_UP, _OUTWARD) * np.tile([1.0, -1.0], 3)[:, None]


@dataclass(frozen=True)
class Fault:
    slack_belt: int | None = None
    """A tower, 0 to 2."""
    loose_rod: int | None = None
    """A rod, 0 to 5. It carries force only along itself, so play at either end has the same effect."""


CONDITIONS = {
    "H": Fault(),
    "SB1": Fault(slack_belt=0),
    "SB2": Fault(slack_belt=1),
    "SB3": Fault(slack_belt=2),
    "JB1": Fault(loose_rod=0),
    "JB2": Fault(loose_rod=2),
    "JB3": Fault(loose_rod=4),
    "JB4": Fault(loose_rod=1),
}


@dataclass(frozen=True)
class Magnet:
    """A fixed dipole, such as a motor's rotor or magnetised steel in the frame."""

    position: Vector
    moment: Vector
    """In A m²."""


@dataclass(frozen=True)
class Printer:
    """The defaults are the benchmark printer, whose difficulty is fixed: do not change them."""

    tower_radius: float = 165.0
    effector_radius: float = 35.0
    rod_length: float = 270.0
    rod_spacing: float = 46.0
    circle_radius: float = 75.0
    circle_seconds: float = 16.2
    weight: float = 2.0
    drag: float = 0.5
    """Of the nozzle and the filament tube, against the direction of travel."""
    friction: float = 0.1
    nozzle: Vector = (0.0, 0.0, -30.0)
    sensor: Vector = (15.0, 10.0, 20.0)
    """Like `nozzle`, from the centre of the effector."""
    belt_slack: float = 1.5
    joint_play: float = 0.7
    earth_field: Vector = (12.0, 31.0, -35.0)
    magnets: tuple[Magnet, ...] = (
        Magnet((0.0, 150.0, -120.0), (0.9, -3.0, 1.8)),
        Magnet((-130.0, -75.0, -120.0), (2.7, 1.2, -1.5)),
        Magnet((130.0, -75.0, -120.0), (-1.5, 2.1, 2.7)),
    )
    sample_rate: float = 100.0
    resolution: float = 0.6
    noise: float = 0.4
    # Drift: the standard deviations of what differs from one recording to the next.
    offset_drift: float = 0.05
    gain_drift: float = 3e-4
    homing_drift: float = 0.02
    speed_drift: float = 5e-5


def simulate_printer(
    printer: Printer | None = None, *, seed: int = 0, recordings: int = 3, samples: int = 32_400
) -> dict[str, list[Recording]]:
    """Recordings of each condition, each starting at a random point of the circle."""
    printer = printer or Printer()
    return {
        condition: [
            Recording(
                f"simulated_{condition}_{number}",
                (_record(printer, fault, samples, derive_seed(seed, condition, number)),),
                printer.sample_rate,
                CHANNELS,
                ("uT",) * 3,
            )
            for number in range(1, recordings + 1)
        ]
        for condition, fault in CONDITIONS.items()
    }


def effector_poses(printer: Printer, fault: Fault, homing_error: Array) -> tuple[Array, Array]:
    """Positions (poses, 3) and rotation matrices (poses, 3, 3) at even steps of one circle."""
    angle = np.linspace(0, 2 * np.pi, _POSES_PER_CIRCLE, endpoint=False)
    commanded = printer.circle_radius * np.stack([np.cos(angle), np.sin(angle), 0 * angle], axis=1)
    spread = _SIDEWAYS * printer.rod_spacing / 2
    joints = _OUTWARD * printer.effector_radius + spread
    rails = _OUTWARD * printer.tower_radius + spread
    heights = np.sqrt(printer.rod_length**2 - ((commanded[:, None] + joints - rails) ** 2).sum(axis=2))
    lengths = np.full_like(heights, printer.rod_length)

    if fault.loose_rod is not None:
        rods = rails + heights[..., None] * _UP - commanded[:, None] - joints
        tension = _rod_tensions(printer, commanded, joints, rods / printer.rod_length)[:, fault.loose_rod]
        # The ball lies against one side of its socket, and crosses over as the load passes friction.
        lengths[:, fault.loose_rod] += printer.joint_play * (1 + np.tanh(tension / printer.friction)) / 2
    if fault.slack_belt is not None:
        arm = slice(2 * fault.slack_belt, 2 * fault.slack_belt + 2)
        heights[:, arm] = _with_backlash(heights[:, arm.start], printer.belt_slack)[:, None]

    carriages = rails + (heights + homing_error.repeat(2))[..., None] * _UP
    return _solve_poses(commanded, joints, carriages, lengths)


def _wrenches(arms: Array, directions: Array) -> Array:
    """Force and moment of a unit pull along each direction, acting at each arm."""
    return np.concatenate([directions, np.cross(arms, directions)], axis=-1)


def _rod_tensions(printer: Printer, path: Array, joints: Array, directions: Array) -> Array:
    """The pulls that balance weight and drag. The circle is too slow for inertia to matter."""
    drag = -printer.drag * np.cross(_UP, path) / printer.circle_radius
    load = _wrenches(np.array(printer.nozzle), drag) + _wrenches(np.zeros(3), -printer.weight * _UP)
    return np.linalg.solve(_wrenches(joints, directions).swapaxes(1, 2), -load[..., None])[..., 0]


def _with_backlash(driven: Array, slack: float) -> Array:
    """Homed upwards, the carriage lags on its way down. The second lap is the steady one."""
    carriage, path = float(driven[0]), []
    for motor in driven.tolist() * 2:
        carriage = min(max(carriage, motor), motor + slack)
        path.append(carriage)
    return np.array(path[len(driven) :])


def _solve_poses(position: Array, joints: Array, carriages: Array, lengths: Array) -> tuple[Array, Array]:
    """Newton's method on the six rod lengths, from a level effector at the commanded position."""
    from scipy.spatial.transform import Rotation

    rotation = np.broadcast_to(np.eye(3), (len(position), 3, 3))
    for _ in range(3):
        arms = joints @ rotation.swapaxes(1, 2)
        rods = carriages - position[:, None] - arms
        spans = np.linalg.norm(rods, axis=2)
        step = np.linalg.solve(_wrenches(arms, rods / spans[..., None]), (spans - lengths)[..., None])[..., 0]
        position = position + step[:, :3]
        rotation = Rotation.from_rotvec(step[:, 3:]).as_matrix() @ rotation
    return position, rotation


def _field(printer: Printer, points: Array) -> Array:
    field = np.broadcast_to(printer.earth_field, points.shape)
    for magnet in printer.magnets:
        offset = (points - magnet.position) / 1000
        distance = np.linalg.norm(offset, axis=1, keepdims=True)
        along = (offset @ magnet.moment)[:, None] * offset / distance**2
        field = field + 0.1 * (3 * along - magnet.moment) / distance**3  # µ0 / 4π is 0.1 µT m / A
    return field


def _record(printer: Printer, fault: Fault, samples: int, seed: int) -> NDArray[np.float32]:
    rng = np.random.default_rng(seed)
    position, rotation = effector_poses(printer, fault, rng.normal(0, printer.homing_drift, 3))
    circle = np.einsum("pij,pi->jp", rotation, _field(printer, position + rotation @ printer.sensor))
    speed = rng.normal(1, printer.speed_drift) / (printer.circle_seconds * printer.sample_rate)
    pose = (rng.random() + speed * np.arange(samples)) % 1 * _POSES_PER_CIRCLE
    field = np.stack([np.interp(pose, np.arange(len(axis) + 1), np.append(axis, axis[0])) for axis in circle])
    sensed = field * rng.normal(1, printer.gain_drift, (3, 1)) + rng.normal(0, printer.offset_drift, (3, 1))
    sensed += rng.normal(0, printer.noise, sensed.shape)
    return (np.round(sensed / printer.resolution) * printer.resolution).astype(np.float32)
