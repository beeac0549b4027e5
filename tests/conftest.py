import os
import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference():
    """The folder of public data with expected answers, which is not part of the project."""
    folder = os.environ.get("FOOTPOINT_REFERENCE_DATA")
    if not folder:
        pytest.skip("FOOTPOINT_REFERENCE_DATA does not name a folder of public reference data")
    return Path(folder).resolve()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("a page needs a browser to be tested, and there is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
