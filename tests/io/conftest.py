import pytest

from bayesdict.io import read_dataset


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Read text or bytes as a file, whose name gives no hint of the format."""
    path = tmp_path_factory.mktemp("files") / "data"

    def read_content(content, *args, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(path, *args, **options)

    return read_content
