"""What the picture of an indexed vault costs a browser: `python -m benchmarks.picture VAULT`.

Times are the processor time of the page's thread in headless Chromium, which draws with no GPU.
"""

import shutil
import sys

from playwright.sync_api import sync_playwright

from wikimem import Wiki

FRAMES = 30
NEXT_FRAME = "new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))"


def main(vault: str) -> None:
    with Wiki(vault) as wiki:
        html = wiki.export("html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 760}, reduced_motion="reduce")
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy() -> float:
            metrics = session.send("Performance.getMetrics")["metrics"]
            return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

        def report(step: str, script: str, times: int = 1) -> None:
            before = busy()
            for _ in range(times):
                page.evaluate(f"async () => {{ {script}; await {NEXT_FRAME}; }}")
            print(f"{step:<28}{1000 * (busy() - before) / times:6.0f} ms")

        page.set_content(html)
        page.wait_for_selector("#graph[data-settled]", timeout=300_000)
        print(f"{page.inner_text('#size')}, {len(html.encode()) / 1e6:.1f} MB")
        print(f"{'load and lay out':<28}{1000 * busy():6.0f} ms")
        report("a frame of zooming", "graph.zoom(graph.zoom() * 1.01)", FRAMES)
        report("a search", "box.value = 'a'; showSearch()")
        report("a click on the largest hub", "showPage(hubs[0])")


if __name__ == "__main__":
    main(sys.argv[1])
