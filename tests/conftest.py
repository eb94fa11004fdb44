import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def shared():
    """The folder with `corpora/`, `inputs/` and `reference/`, for tests marked `corpus`."""
    folder = Path(os.environ.get("NERFR_SHARED", ROOT.parent / "shared"))
    if not (folder / "corpora").is_dir():
        pytest.skip("the real corpora are not here")
    return folder


@pytest.fixture(scope="session")
def trained():
    """A pipeline trained on the Hindi sample. Do not change it: see `samples.with_settings`."""
    from samples import train

    return train()
