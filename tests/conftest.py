import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference():
    """The folder of public data with expected answers, which is not part of the project."""
    folder = os.environ.get("FOOTPOINT_REFERENCE_DATA")
    if not folder:
        pytest.skip("FOOTPOINT_REFERENCE_DATA does not name a folder of public reference data")
    return Path(folder).resolve()
