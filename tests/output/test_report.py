import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hepfit as hf
from hepfit.plot.canvas.style import COLOURS
from hepfit.runs.runner import execute

OFFLINE = [
    *["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"],
    *["--disable-component-update", "--disable-sync"],
]


@pytest.fixture(scope="module")
def redrawn(analysis, tmp_path_factory):
    """A folder that `hepfit report` drew in another style, after the input had gone."""
    folder = tmp_path_factory.mktemp("redrawn")
    copy = shutil.copy(analysis[0]["samples"]["s"]["files"], folder / "copy.root")
    execute(analysis[0], folder, overrides={"samples.s.files": copy}, plots=False)
    copy.unlink()
    options = ["--style", "ATLAS", "--set", "style.formats=[svg, pdf]", "--workers", "1"]
    subprocess.run([sys.executable, "-m", "hepfit", "report", folder, *options], check=True)
    return folder


@pytest.fixture(scope="module")
def page(redrawn, tmp_path_factory):
    """The report in a browser, away from its folder as if it had been mailed."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no chromium on PATH")
    mailed = Path(shutil.copy(redrawn / "report.html", tmp_path_factory.mktemp("mail")))
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=OFFLINE)
        page = browser.new_page(offline=True)
        errors, requests = [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(mailed.as_uri())
        yield page
        browser.close()
    assert not errors
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [mailed.as_uri()]


def test_a_new_style_changes_the_plots_and_no_number(redrawn, output):
    assert "ATLAS" in (redrawn / "plots" / "fits_z.svg").read_text()
    run = hf.load(redrawn)
    assert run.style.experiment == "ATLAS"
    assert run.fits == hf.load(output).fits


def test_only_the_looks_can_change_without_a_run(cli, output):
    done = cli("report", output, "--set", "histograms.mass.bins=3")
    assert (done.returncode, "only style, plots and" in done.stderr) == (2, True)


def test_the_summary_names_what_failed_and_names_stay_text(page):
    status = page.inner_text(".status.failed")
    assert "fits.z.parameters.mean.value > 100" in status
    assert "fits.z.valid" not in status
    assert "histograms.../<b>=a_b & $x$ 100%" in page.inner_text("nav")


def test_pictures_show_and_pdf_links_work(page, redrawn):
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == len(list(redrawn.glob("plots/*.svg")))
    assert all(widths)
    with page.expect_download() as download:
        page.click("a[download='fits_z.pdf']")
    assert download.value.path().read_bytes() == (redrawn / "plots" / "fits_z.pdf").read_bytes()


def test_the_filter_leaves_the_results_of_that_name(page):
    page.fill("#filter", "FITS.z")
    assert [text.split()[0] for text in page.locator("section:visible h2").all_inner_texts()] == [
        "fits.z"
    ]
    page.fill("#filter", "")
    assert page.locator("section:visible").count() == 5


def test_pointing_at_a_curve_reads_off_true_values(page, analysis):
    line = page.locator(".chart .scatterlayer .js-line").first
    line.scroll_into_view_if_needed()
    spot = line.evaluate(
        """line => {
            const point = line.getPointAtLength(line.getTotalLength() * 0.6);
            const onScreen = point.matrixTransform(line.getScreenCTM());
            return [onScreen.x, onScreen.y];
        }"""
    )
    page.mouse.move(*spot)
    name, *lines = page.locator(".hovertext").first.evaluate(
        "box => [...box.querySelectorAll('tspan.line')].map(line => line.textContent)"
    )
    assert name == "<i>net</i> %{x}"
    read = {
        word: float(line.rpartition(": ")[2])
        for line in lines[:3]
        for word in re.findall("efficiency|rejection|threshold", line.lower())
    }
    columns = analysis[1]
    passed, is_b, weight = columns["score"] > read["threshold"], columns["is_b"], columns["w"]
    efficiency, mistag = (np.average(passed[of], weights=weight[of]) for of in (is_b, ~is_b))
    assert read["efficiency"] == pytest.approx(efficiency, rel=6e-4)
    assert read["rejection"] == pytest.approx(1 / mistag, rel=6e-4)


def test_charts_have_the_plots_colours_and_a_legend_clear_of_the_curves(page):
    chart = page.locator(".chart").first
    assert chart.evaluate("chart => chart.layout.colorway") == list(COLOURS)
    legend, panel = (chart.locator(part).bounding_box() for part in (".legend", ".nsewdrag"))
    assert legend["y"] + legend["height"] <= panel["y"] + 1


def test_the_page_fits_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_function("document.documentElement.scrollWidth <= 375", timeout=10_000)
