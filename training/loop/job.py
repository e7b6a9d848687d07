"""What every training command is told: where the model goes, and how to start."""

from dataclasses import dataclass
from pathlib import Path

from model.files import free_name


@dataclass(frozen=True)
class Job:
    out: Path
    seed: int = 0
    resume: bool = False
    overwrite: bool = False

    def destination(self) -> Path:
        """Ask just before saving: another run may have taken the name in the meantime."""
        return self.out if self.overwrite else free_name(self.out)
