import pytest

from support import BERT, RERANKER, load


@pytest.fixture(scope="session")
def model():
    with load(context=4096) as loaded:
        yield loaded


@pytest.fixture
def single():
    """Runs one request at a time, so one that was not cancelled holds up the next."""
    with load(parallel=1) as loaded:
        yield loaded


@pytest.fixture(scope="session")
def bert():
    with load(BERT, key_type="f32", value_type="f32") as loaded:
        yield loaded


@pytest.fixture(scope="session")
def reranker():
    with load(RERANKER, key_type="f32", value_type="f32") as loaded:
        yield loaded
