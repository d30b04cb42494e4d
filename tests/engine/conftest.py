import pytest

from codeloupe.engine import open_engine


@pytest.fixture
def engine(new_location):
    return open_engine(new_location())
