import shutil

import pytest
from starlette.testclient import TestClient

from codeloupe.settings import Access, Group, Settings, Token
from codeloupe.web.app import create_app
from web.apis.sample import build_sample


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    return build_sample(tmp_path_factory.mktemp("apis"))


@pytest.fixture(scope="session")
def sample_app(sample):
    admin = Token(name="admin", secret="a-token-of-the-admin", admin=True)
    settings = Settings(groups={"most": Group(projects=("p*", "other"))}, access=Access(tokens=(admin,)))
    return create_app(sample.index, settings)


@pytest.fixture(scope="session")
def api(sample_app):
    with TestClient(sample_app, base_url="http://localhost") as client:
        yield client
