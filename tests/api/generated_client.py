"""Generates a client from openapi/openapi.json with openapi-python-client, then uploads and searches with it.

Takes the URL of an empty server.
"""

import importlib
import subprocess
import sys
import tempfile
from io import BytesIO
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]


def generated(name: str) -> Any:
    return importlib.import_module(f"generated.{name}")


def exercise(url: str) -> None:
    client = generated("client").Client(url, httpx_args={"trust_env": False})
    models, put, search = generated("models"), generated("api.items.put_item"), generated("api.search.search")

    def file(name: str) -> Any:
        return generated("types").File(BytesIO((ROOT / "samples" / name).read_bytes()), file_name=name)

    assert put.sync("c", "a/sea", client=client, body=file("sea-1.jpg")).id == "a/sea"
    assert put.sync("c", "night", client=client, body=models.FileForm(file=file("night-1.jpg"))).id == "night"
    assert [hit.id for hit in search.sync("c", client=client, body=file("sea-2.jpg"), k=1).hits] == ["a/sea"]
    assert [hit.id for hit in search.sync("c", client=client, body=models.Query(id="a/sea")).hits] == ["night"]
    assert search.sync("missing", client=client, body=models.Query(id="a")).code == "collection_not_found"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.yaml").write_text("post_hooks: []")
        options = ["--path", str(ROOT / "openapi/openapi.json"), "--meta=none", "--config=config.yaml"]
        command = [sys.executable, "-m", "openapi_python_client", "generate", "--output-path=generated", *options]
        subprocess.run(command, cwd=folder, check=True)
        sys.path.insert(0, folder)
        exercise(sys.argv[1])


if __name__ == "__main__":
    main()
