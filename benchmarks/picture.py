"""Take the README's screenshot of a report: python -m benchmarks.picture report.html"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import click
from PIL import Image
from playwright.sync_api import Browser, sync_playwright

SCREENSHOT_PATH = Path(__file__).parents[1] / "docs/report.png"
WIDTH, MAX_BYTES = 1280, 250_000


def find_browser() -> str | None:
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def open_browser() -> Iterator[Browser]:
    if not (executable := find_browser()):
        raise click.ClickException("There is no Chromium on PATH. Run .ci/browser.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=["--disable-lcd-text"])


@click.command()
@click.argument("report", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "-o", "--out", default=SCREENSHOT_PATH, type=click.Path(dir_okay=False, path_type=Path)
)
def main(report: Path, out: Path) -> None:
    """Save REPORT, down to its footer, at the highest resolution that is under 250 KB."""
    with open_browser() as browser:
        page = browser.new_page(viewport={"width": WIDTH, "height": 800}, device_scale_factor=2)
        page.goto(report.resolve().as_uri())
        height = page.evaluate("document.querySelector('footer').offsetTop") + 24
        screenshot = page.screenshot(
            full_page=True, clip={"x": 0, "y": 0, "width": WIDTH, "height": height}
        )
    image = Image.open(BytesIO(screenshot))
    for width in range(2 * WIDTH, WIDTH // 2, -WIDTH // 4):
        image.thumbnail((width, image.height))
        image.quantize(method=Image.Quantize.MAXCOVERAGE).save(
            png := BytesIO(), "PNG", optimize=True
        )
        if png.tell() < MAX_BYTES:
            out.write_bytes(png.getvalue())
            click.echo(f"Wrote {out} ({width} pixels wide, {png.tell() // 1000} KB)")
            return
    raise click.ClickException(f"{report} is too long for a screenshot under 250 KB.")


if __name__ == "__main__":
    main()
