"""Takes docs/console.png, which shows only the sample pictures."""

from harness import ROOT, SAMPLES, browse, serve

with serve() as server, browse() as page:
    server.add_samples("photos")
    page.resize(1360, 850)
    page.devtools("Emulation.setScrollbarsHidden", hidden=True)
    page.open(server.url)
    page.find(".panel input[type=file]").send_keys(str(SAMPLES / "sunset-1.jpg"))
    page.hits("sunset-1.jpg")
    page.wait_for_pictures()
    page.driver.save_screenshot(ROOT / "docs/console.png")
