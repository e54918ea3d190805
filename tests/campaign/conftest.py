import shutil

import pytest

from support.campaigns import plate_plan, run_into


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A project with the campaign `library`, and the sessions of its plates p1 to p3."""
    root = tmp_path_factory.mktemp("project")
    for number in (1, 2, 3):
        run_into(root / "library", plate_plan(root, number), root / f"p{number}")
    return root


@pytest.fixture
def project(finished, tmp_path):
    """A copy to change, which is also a move."""
    return shutil.copytree(finished, tmp_path / "project")
