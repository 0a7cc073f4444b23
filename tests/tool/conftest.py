import pytest
from key_inputs import WAYS, Source


@pytest.fixture
def source(tool, name, tmp_path):
    return Source(tool, name, tmp_path, "keys.txt")


@pytest.fixture(params=WAYS)
def any_source(tool, name, tmp_path, request):
    return Source(tool, name, tmp_path, request.param)
