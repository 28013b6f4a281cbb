"""Open the built site's pages in headless Chromium, at a phone's width and with no network.

It fails on raw or refused TeX, a failed or remote request, a broken link or anchor, text or a
formula that is cut off at the side, a slide that is too full, and a figure that does not play. It
reads the notebooks too.

Usage: python docs/check_site.py docs/_build/html
"""

import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import nbformat
from playwright.sync_api import Locator, Page, sync_playwright

DOCS = Path(__file__).parent
PHONE = {"width": 390, "height": 800}
PROJECTOR = {"width": 1280, "height": 720}
SPHINX_MARKUP = r":\w+:\\?`|\.\. [\w-]+::|\]\\?_"
INSPECT = r"""async () => {
    if (window.MathJax) await MathJax.startup.promise;
    const all = selector => [...document.querySelectorAll(selector)];
    const refused = all("mjx-merror, mjx-mtext[style*='red']");
    const faults = refused.map(e => "bad TeX: " + e.closest(".math").textContent);
    for (const e of all(".math"))
        if (!e.querySelector("mjx-container")) faults.push("raw TeX: " + e.textContent);
    const article = document.querySelector("article");
    const excess = article.getBoundingClientRect().left + article.scrollWidth - window.innerWidth;
    if (excess > 1) faults.push(`${excess} pixels too wide`);
    for (const e of all("article .math mjx-math")) {
        const excess = e.getBoundingClientRect().width - e.closest("div, p").clientWidth;
        const name = e.closest(".math").id || e.closest(".math").textContent.trim();
        if (excess > 1) faults.push(`a formula is ${excess | 0} pixels too wide: ${name}`);
    }
    for (const e of all(".slide")) {
        const [last, footer] = [...e.children].slice(-2).map(e => e.getBoundingClientRect());
        if (last.bottom > footer.top) faults.push("too full: " + e.children[0].textContent);
    }
    const links = all("a[href]").map(e => e.href), anchors = all("[id]").map(e => e.id);
    all("pre, code, script, style, .math").forEach(e => e.remove());
    const stray = document.body.textContent.match(/\\[a-zA-Z(\[]\S*|:(eq|math|ref|doc):/);
    if (stray) faults.push("raw markup " + stray[0]);
    return {faults, links, anchors};
}"""


def player_faults(page: Page, player: Locator) -> Iterator[str]:
    """Press a moving figure's buttons, and see which picture is showing after each."""
    pictures = player.locator("img").evaluate_all("all => all.map(e => e.src)")
    last = len(pictures) - 1
    for button, seconds, due in ("Step", 0, 1), ("Back", 0, 0), ("Play", 60, last):
        player.get_by_role("button", name=button).click()
        page.clock.run_for(1000 * seconds)
        showing = player.locator("img:visible").evaluate_all("all => all.map(e => e.src)")
        if last < 5 or showing != [pictures[due]]:
            yield f"after {button}, a player of {last + 1} frames shows {showing}"


def inspect(page: Page, path: Path) -> dict[str, list[str]]:
    """One page's faults, links and anchors."""
    faults = []
    page.on("requestfailed", lambda request: faults.append(f"could not load {request.url}"))
    page.on("pageerror", lambda error: faults.append(f"script error: {error}"))
    if "slides" in path.parts:
        page.set_viewport_size(PROJECTOR)
    if 'class="player' in path.read_text(encoding="utf-8"):
        page.clock.install()
    page.goto(path.as_uri())
    found = page.evaluate(INSPECT)
    for player in page.locator(".player").all():
        faults += player_faults(page, player)
    page.close()
    return found | {"faults": faults + found["faults"]}


def anchors_only(path: Path) -> dict[str, list[str]]:
    """What other pages' links need of a page that is not opened."""
    anchors = re.findall(r' id="([^"]+)"', path.read_text(encoding="utf-8"))
    return {"faults": [], "links": [], "anchors": anchors}


def notebook_faults(site: Path) -> list[str]:
    """Each tutorial's notebook must be the one that ran, and have no markup of Sphinx's left."""
    faults = []
    for script in sorted((DOCS.parent / "tutorials").glob("*.py")):
        cells = nbformat.read(next(site.rglob(f"{script.stem}.ipynb")), 4).cells
        ran = nbformat.read(DOCS / "tutorials" / f"{script.stem}.run", 4).cells
        code = [cell.source for cell in cells if cell.cell_type == "code"]
        if code != [cell.source for cell in ran] or "%pip install" not in cells[0].source:
            faults.append(f"{script.stem}.ipynb: its code is not what ran")
        text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
        faults += [f"{script.stem}.ipynb: raw {each}" for each in re.findall(SPHINX_MARKUP, text)]
    return faults


def main(site: Path) -> list[str]:
    """Every fault of the site."""
    program = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    paths = [path for path in sorted(site.rglob("*.html")) if "_static" not in path.parts]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        context = browser.new_context(offline=True, viewport=PHONE)
        # The source listings come from one template, so one of them stands for all.
        alike = [path for path in paths if path.is_relative_to(site / "source")][1:]
        pages = {
            path: anchors_only(path) if path in alike else inspect(context.new_page(), path)
            for path in paths
        }
    faults = notebook_faults(site) if pages else [f"{site} holds no page"]
    for path, found in pages.items():
        for link in map(urlsplit, set(found["links"])):
            target, anchor = Path(url2pathname(link.path)), unquote(link.fragment)
            anchors = ["", *pages.get(target, {}).get("anchors", [])]
            if link.scheme == "file" and not (target.exists() and anchor in anchors):
                found["faults"].append(f"broken link to {link.geturl()}")
        faults += [f"{path.relative_to(site)}: {fault}" for fault in found["faults"]]
    return faults


if __name__ == "__main__":
    sys.exit("\n".join(main(Path(sys.argv[1]).resolve())) or None)
