"""Run a diffattack command on one device, and count the results that the adapters made alone.

python benchmarks/strength/alone.py audit --pairs PAIRS ... -o NEW_FOLDER
"""

import sys
from unittest.mock import patch

from torch import Tensor

from diffattack import cli
from diffattack.attacks.latent.objective import Objective


def main() -> None:
    headway = Objective.headway
    alone: list[bool] = []

    def counted(objective: Objective, images: Tensor) -> Tensor:
        made = headway(objective, images)
        alone.extend((made >= objective.settings.enough).tolist())
        return made

    try:
        with patch.object(Objective, "headway", counted):
            cli.main(sys.argv[1:])
    finally:
        print(f"The adapters alone made {sum(alone)} of {len(alone)} results.")


if __name__ == "__main__":
    main()
