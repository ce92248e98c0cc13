"""Times the console on a collection of 100,000 items that have thumbnails. See docs/console.md for the command."""

import base64
import random
import statistics
from urllib.request import urlopen

from harness import Page, Server, browse, serve

ITEMS, BATCH, RUNS = 100_000, 5_000, 5

# Each script ends at the first frame drawn after its condition holds.
HELPERS = """
    const frame = () => new Promise(requestAnimationFrame);
    const until = async (holds) => { while (!holds()) await frame(); await frame(); };
    const one = (selector) => document.querySelector(selector);
    const enter = (name, value, type) => {
        Object.assign(one(`[name=${name}]`), { value }).dispatchEvent(new Event(type, { bubbles: true }));
    };
    const started = performance.now();
"""
STEPS = {
    "open the page": "await until(() => one('.tile img')?.complete); return performance.now();",
    "jump to an id": "enter('start', '090000', 'input'); await until(() => one('.tile .id').textContent == '090000');",
    "click to 30 hits": "one('.tile a').click(); await until(() => one('.results .tile'));",
    "10,000 hits": "enter('k', 10000, 'change'); await until(() => one('.stats dd').textContent == '10,000');",
}
LOAD_MORE = """
    while (performance.now() - started < 5000) { scrollTo(0, document.body.scrollHeight); await frame(); }
    return one('.tile:last-child .id').textContent;
"""
SCROLL = """
    const times = [];
    for (let before = await frame(), now; times.length < 300; before = now) {
        scrollBy(0, -30);
        times.push((now = await frame()) - before);
    }
    return times;
"""


def fill(server: Server) -> None:
    """Random signatures of 8 centroids, with the samples' thumbnails."""
    server.add_samples("photos")
    items = f"{server.url}/v1/collections/photos/items"
    thumbnails = [base64.b64encode(urlopen(f"{items}/{id}/thumbnail").read()).decode() for id in server.ids("photos")]
    server.call("PUT", "/large", {})
    draw = random.Random(0)

    def item(number: int) -> dict[str, object]:
        signature = {"weights": [1] * 8, "centroids": [[draw.randrange(60) / 100 for _ in range(7)] for _ in range(8)]}
        thumbnail = thumbnails[number % len(thumbnails)]
        return {"id": f"{number:06}", "signature": signature, "thumbnail": thumbnail, "metadata": {"number": number}}

    for first in range(0, ITEMS, BATCH):
        server.add("large", [item(number) for number in range(first, first + BATCH)])


def measure(page: Page, url: str) -> None:
    def run(script: str) -> str:
        return f"return (async () => {{ {HELPERS} {script} return performance.now() - started; }})()"

    times: dict[str, list[float]] = {name: [] for name in STEPS}
    for _ in range(RUNS):
        page.open(url)
        for name, script in STEPS.items():
            times[name].append(page.run(run(script)))
    for name, taken in times.items():
        print(f"{name}: median {statistics.median(taken):.0f} ms")

    page.open(url)
    page.find(".tile")
    while page.run(run(LOAD_MORE)) != f"{ITEMS - 1:06}":
        pass
    frames = sorted(page.run(run(SCROLL)))
    print(f"scrolling with all loaded: median frame {frames[150]:.1f} ms, 95th percentile {frames[285]:.1f} ms")
    print(f"tiles in the page: {len(page.texts('.tile'))}")


def main() -> None:
    with serve() as server, browse() as page:
        fill(server)
        page.until(lambda: server.call("GET", "/large")["index"]["state"] == "ready")
        page.resize(1360, 900)
        measure(page, f"{server.url}/#/large")


if __name__ == "__main__":
    main()
