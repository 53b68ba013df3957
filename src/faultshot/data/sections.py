"""Where a machine stands in a public set of sounds: its type, its section, and the rules that score it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from faultshot.errors import InputError

RulesName = Literal["dcase2020", "dcase2021", "dcase2022", "auc"]
"""DCASE kept 2022's rules up to 2025, and they serve plain folders. MIMII and ToyADMOS report the AUC."""

FIRST_SECTION = "section_00"
DEVELOPMENT_TYPES = ("bearing", "fan", "gearbox", "slider", "ToyCar", "ToyTrain", "valve")
"""Since 2022."""
EVALUATION_TYPES = {
    2023: ("bandsaw", "grinder", "shaker", "ToyDrone", "ToyNscale", "ToyTank", "Vacuum"),
    2024: (
        *("3DPrinter", "AirCompressor", "BrushlessMotor", "HairDryer", "HoveringDrone"),
        *("RoboticArm", "Scanner", "ToothBrush", "ToyCircuit"),
    ),
    2025: (
        *("AutoTrash", "BandSealer", "CoffeeGrinder", "HomeCamera"),
        *("Polisher", "ScrewFeeder", "ToyPet", "ToyRCCar"),
    ),
}
_EVALUATION_SECTIONS = (3, 4, 5)
_EVALUATION_IDS = dict.fromkeys(("fan", "pump", "slider", "valve"), (1, 3, 5)) | {
    "ToyCar": (5, 6, 7),
    "ToyConveyor": (4, 5, 6),
}


@dataclass(frozen=True)
class Section:
    """What is trained and scored by itself. The defaults are those of a plain folder."""

    machine_type: str
    name: str = FIRST_SECTION
    rules: RulesName = "dcase2022"
    evaluation: bool = False
    """Whether it belongs to a challenge's evaluation set, rather than its development set."""

    @classmethod
    def of_dcase(cls, machine_type: str, name: str, tests_by_domain: bool) -> "Section":
        """Only 2020 has machine ids, and only 2021 keeps each domain's test clips apart."""
        kind, _, number = name.partition("_")
        if kind == "id":
            return cls(machine_type, name, "dcase2020", int(number) in _EVALUATION_IDS.get(machine_type, ()))
        first_shot = any(machine_type in types for types in EVALUATION_TYPES.values())
        evaluation = first_shot or int(number) in _EVALUATION_SECTIONS
        return cls(machine_type, name, "dcase2021" if tests_by_domain else "dcase2022", evaluation)

    def file_stem(self, domain: str) -> str:
        """What follows `anomaly_score_` or `ground_truth_` in the name of the file that lists a clip."""
        ending = {"dcase2020": "", "dcase2021": f"_{domain}_test"}.get(self.rules, "_test")
        return f"{self.machine_type}_{self.name}{ending}"


def machine_names(sections: Sequence[Section]) -> list[str]:
    """Such as `fan_id_02`, or `fan` for a type that has the first section alone."""
    counts = Counter(section.machine_type for section in sections)
    return [
        section.machine_type
        if section.name == FIRST_SECTION and counts[section.machine_type] == 1
        else f"{section.machine_type}_{section.name}"
        for section in sections
    ]


def common_rules(sections: Iterable[Section]) -> RulesName:
    examples = {section.rules: section.machine_type for section in sections}
    if len(examples) > 1:
        listed = " and ".join(f"{machine} ({rules})" for rules, machine in examples.items())
        raise InputError(f"{listed} are scored by different rules: name the folder of one data set.")
    return next(iter(examples), "dcase2022")
