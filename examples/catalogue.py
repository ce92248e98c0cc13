"""Stores a small catalogue, changes its prices, and searches it as a shop's visitor would.

It needs only Python and a server with an admin key:

    lookalike serve --admin-key secret &
    LOOKALIKE_KEY=secret python3 examples/catalogue.py
"""

import base64
import json
import os
import sys
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

URL = os.environ.get("LOOKALIKE_URL", "http://127.0.0.1:7373").rstrip("/")
ADMIN_KEY = os.environ.get("LOOKALIKE_KEY", "")
SAMPLES = Path(__file__).resolve().parent.parent / "samples"
SHOP = "collections/posters"


def call(method: str, path: str, body: object, key: str = ADMIN_KEY) -> Any:
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {key}"}
    request = urllib.request.Request(f"{URL}/v1/{path}", json.dumps(body).encode(), headers, method=method)
    try:
        with urllib.request.urlopen(request) as response:
            answer = json.load(response)
    except urllib.error.HTTPError as error:
        sys.exit(f"{method} {path}: {error.read().decode()}")
    # A bulk call succeeds even if some of its items fail.
    if answer.get("errors"):
        sys.exit(f"{method} {path}: {answer['errors']}")
    return answer


def encoded(picture: Path) -> str:
    return base64.b64encode(picture.read_bytes()).decode()


def product(picture: Path) -> dict[str, object]:
    theme, number = picture.stem.split("-")
    metadata = {"title": f"{theme.title()} no. {number}", "price": 15 * int(number), "cost": 4, "published": True}
    return {"id": picture.stem, "file": encoded(picture), "metadata": metadata}


def main() -> None:
    # Visitors will see two fields of the published products, and nothing else.
    call("PUT", SHOP, {"public": {"metadata": ["title", "price"], "filter": {"published": True}}})
    call("POST", f"{SHOP}/items", [product(picture) for picture in sorted(SAMPLES.glob("*.jpg"))])

    changes = [{"id": "sea-5", "metadata": {"price": 19.5}}, {"id": "sea-2", "metadata": {"published": False}}]
    call("PATCH", f"{SHOP}/items", changes)

    # This token may go into a web page.
    token = call("POST", "tokens", {"collection": "posters", "expires_in": 3600})["token"]
    query = {"file": encoded(SAMPLES / "sea-1.jpg"), "k": 3, "filter": {"price": {"$lt": 50}}}
    for hit in call("POST", f"{SHOP}/search", query, key=token)["hits"]:
        print(f"{hit['distance']:.3f}  {hit['id']}  {hit['metadata']}")


if __name__ == "__main__":
    main()
