import os
from pathlib import Path

import pytest
from hypothesis import settings

# No test may ask the cloud metadata address for keys or a region.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_ACCESS_KEY_ID="factsum-test-key",
    AWS_SECRET_ACCESS_KEY="factsum-test-secret",
)

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def require():
    """Skips the test when something outside the project is missing, but fails it in CI."""

    def check(found, what):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
        return found

    return check


@pytest.fixture(scope="session")
def shared_data(require):
    folder = Path(__file__).parents[2] / "shared" / "data"
    require(folder.is_dir(), "the real corpora in ../shared/data")
    return folder
