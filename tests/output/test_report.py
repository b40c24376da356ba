import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hepfit as hf
from hepfit.runs.runner import execute

NET = "<i>net</i> %{x}"
OFFLINE = [
    *["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"],
    *["--disable-component-update", "--disable-sync"],
]
ROWS = "classifiers.tag.Working_points"
PHONE = {"viewport": {"width": 375, "height": 700}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def redrawn(analysis, tmp_path_factory):
    """A folder that `hepfit report` drew in another style, after the input had gone."""
    folder = tmp_path_factory.mktemp("redrawn")
    copy = shutil.copy(analysis[0]["samples"]["s"]["files"], folder / "copy.root")
    changes = {
        "samples.s.files": copy,
        "fits.flat": {"histogram": "mass", "model": "uniform"},
        "classifiers.tag.scores": {NET: {"value": "score", "colour": "tab:green"}},
        "classifiers.tag.against": {"mass": {"value": "mass", "bins": [80, 90, 100]}},
        "plots": {
            pattern: {"draw": False} for pattern in ("histograms*", "fits_flat*", "*_flat_*")
        },
    }
    execute(analysis[0], folder, overrides=changes, plots=False, max_entries=2000)
    copy.unlink()
    options = ["--style", "ATLAS", "--set", "style.formats=[svg, pdf]", "--workers", "1"]
    subprocess.run([sys.executable, "-m", "hepfit", "report", folder, *options], check=True)
    return folder


@pytest.fixture(scope="module")
def browse(redrawn, tmp_path_factory):
    """Opens the report in a browser, away from its folder as if it had been mailed."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no chromium on PATH")
    mailed = Path(shutil.copy(redrawn / "report.html", tmp_path_factory.mktemp("mail")))
    errors, requests = [], []

    def opened(path=mailed, **options):
        page = browser.new_page(offline=True, **options)
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        if page.locator(".chart").count():
            page.wait_for_selector(".chart .js-line", state="attached")
        return page

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=OFFLINE)
        yield opened
        browser.close()
    assert not errors
    assert all(url.startswith(("data:", "blob:")) or url.endswith(".html") for url in requests)
    assert not [url for url in requests if url.startswith("http")]


@pytest.fixture(scope="module")
def page(browse):
    return browse(color_scheme="dark")


@pytest.fixture(scope="module")
def phone(browse):
    return browse(**PHONE)


def part(page, anchor):
    return page.locator(f'[id="{anchor}"]')


def is_in_view(element):
    box, size = element.bounding_box(), element.page.viewport_size
    across = -1 <= box["x"] <= size["width"] + 1 - box["width"]
    return across and -1 <= box["y"] <= size["height"] + 1 - box["height"]


def shown(page):
    return page.locator("main :is(figure, .table[id]):visible").evaluate_all(
        "all => all.map(one => one.id)"
    )


def test_a_new_style_changes_the_plots_and_no_number(redrawn, output):
    assert "ATLAS" in (redrawn / "plots" / "fits_z.svg").read_text()
    run = hf.load(redrawn)
    assert run.style.experiment == "ATLAS"
    assert run.fits["z"] == hf.load(output).fits["z"]


def test_only_the_looks_can_change_without_a_run(cli, output):
    done = cli("report", output, "--set", "histograms.mass.bins=3")
    assert (done.returncode, "only style, plots and" in done.stderr) == (2, True)


def test_what_went_wrong_is_said_first_marked_and_linked(page):
    notices = page.locator("header .status a")
    unmet, bad, partial = notices.all_inner_texts()
    assert "fits.z.parameters.mean.value > 100" in unmet
    assert bad.startswith("fits.flat: The model fits badly (p ")
    assert "2000 events of each sample" in partial
    assert not page.locator("header .good").count()
    notices.nth(1).click()
    assert is_in_view(part(page, "fits.flat").locator("h2 .failed"))
    rows = page.locator("#requirements li")
    assert [text.split()[0] for text in rows.all_inner_texts()] == ["FAILED", "passed"]
    assert len(set(rows.evaluate_all("all => all.map(r => getComputedStyle(r).background)"))) == 2
    rows.first.locator("a").click()
    assert is_in_view(part(page, "fits.z").locator("h2 .failed"))


def test_the_contents_lead_to_everything_by_name_and_names_stay_text(page):
    targets = page.evaluate(
        "[...document.querySelectorAll('nav a')].map(a => decodeURIComponent(a.hash.slice(1)))"
    )
    assert len(set(targets)) == len(targets)
    assert {*shown(page), "fits.z", "classifiers.tag.against", "fits_z_pulls", ROWS} <= set(targets)
    page.get_by_role("navigation").get_by_text("histograms.../<b>=a_b & $x$ 100%").click()
    assert page.inner_text(":target h2").startswith("histograms.../<b>=a_b & $x$ 100%")


def test_key_tables_come_first_and_a_study_has_its_own(page):
    assert [name for name in shown(page) if name.startswith("classifiers")][:3] == [
        *(ROWS, "classifiers.tag.AUC", "classifiers_tag_rejection")
    ]
    study = part(page, "classifiers.tag.against")
    assert study.locator("h3").inner_text() == "Against"
    assert "At a fixed cut (mass)" in study.locator("caption").all_inner_texts()
    assert study.locator("figure").count() == sum("_against_" in name for name in shown(page)) > 0


@pytest.mark.parametrize("device", ["page", "phone"])
def test_a_plot_is_enlarged_in_view_until_escape(request, device):
    page = request.getfixturevalue(device)
    button, large = part(page, "fits_z_pulls").locator("button"), page.locator("dialog img")
    for press in (button.click, lambda: button.press("Enter")):
        press()
        assert is_in_view(large)
        assert large.bounding_box()["width"] > button.bounding_box()["width"]
        page.keyboard.press("ArrowLeft")
        assert large.get_attribute("alt") == "fits_z"
        page.keyboard.press("Escape")
        assert not large.is_visible()


def test_pictures_show_and_pdf_links_work(page, redrawn):
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == len(list(redrawn.glob("plots/*.svg")))
    assert all(widths)
    with page.expect_download() as download:
        page.click("a[download='fits_z.pdf']")
    assert download.value.path().read_bytes() == (redrawn / "plots" / "fits_z.pdf").read_bytes()


def test_the_filter_finds_results_plots_and_tables_and_outlasts_a_visit_elsewhere(page):
    everything = shown(page)
    for text, wanted in [
        ("FITS.z", lambda name: name.startswith(("fits.z", "fits_z"))),
        ("working points", lambda name: name == ROWS),
        ("no such thing", lambda name: False),
        ("pulls", lambda name: name == "fits_z_pulls"),
    ]:
        page.fill("#filter", text)
        assert shown(page) == list(filter(wanted, everything))
        assert page.is_visible("#nothing") == (not shown(page))
    assert page.locator("nav a:visible").all_inner_texts() == ["fits.z", "pulls"]
    page.goto("about:blank")
    page.go_back()
    assert (page.input_value("#filter"), shown(page)) == ("pulls", ["fits_z_pulls"])
    page.locator("header a").nth(1).click()  # to what the filter hides
    assert (page.input_value("#filter"), shown(page)) == ("", everything)
    page.go_back()
    assert (page.input_value("#filter"), shown(page)) == ("pulls", ["fits_z_pulls"])
    page.fill("#filter", "")


def test_pointing_at_a_curve_reads_off_true_values(page, analysis, redrawn):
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
    assert name == NET
    efficiency, rejection, threshold = (line.rpartition(": ")[2] for line in lines)
    assert re.fullmatch(r"0\.\d{3}", efficiency)
    assert len(threshold) < 8
    value, up, *_ = map(float, re.findall(r"[\d.]+", rejection))
    columns = analysis[1]
    passed, is_b, weight = columns["score"] > float(threshold), columns["is_b"], columns["w"]
    true, mistag = (np.average(passed[of], weights=weight[of]) for of in (is_b, ~is_b))
    assert float(efficiency) == pytest.approx(true, abs=6e-4)
    assert value == pytest.approx(1 / mistag, abs=0.06 * up)  # rounded to two digits of its error
    curve = hf.load(redrawn).classifiers["tag"].scores[NET].roc["light"]
    light = curve.at(efficiency=true - 1e-9).classes["light"]
    assert up / value == pytest.approx(light.efficiency / light.interval[0] - 1, rel=0.05)


def test_a_chart_has_the_scores_colour_and_can_be_read_in_the_dark_and_when_zoomed(page):
    chart = page.locator(".chart").first
    style = "(element, key) => getComputedStyle(element)[key]"
    assert chart.locator(".js-line").first.evaluate(style, "stroke") == "rgb(44, 160, 44)"
    assert chart.locator(".ytitle").evaluate(style, "fill") == "rgb(34, 34, 34)"
    assert chart.evaluate(style, "backgroundColor") == "rgb(255, 255, 255)"
    legend, panel = (chart.locator(part).bounding_box() for part in (".legend", ".nsewdrag"))
    assert legend["y"] + legend["height"] <= panel["y"] + 1
    chart.evaluate("chart => Plotly.relayout(chart, {'yaxis.range': [1.1, 1.8]})")
    ticks = list(map(float, chart.locator(".ytick").all_text_contents()))
    assert len(ticks) > 2
    assert all(10**1.1 <= tick <= 10**1.8 for tick in ticks)


def test_a_swipe_over_a_chart_scrolls_the_page(phone):
    assert phone.evaluate("document.documentElement.scrollWidth") == 375
    chart = phone.locator(".chart").first
    chart.evaluate("chart => chart.scrollIntoView()")
    state = "chart => [scrollY, chart.layout.xaxis.range]"
    top, span = chart.evaluate(state)
    screen = phone.context.new_cdp_session(phone)
    for kind, *y in [
        ("touchStart", 300),
        *(("touchMove", y) for y in (260, 200, 120)),
        ["touchCancel"],  # lifting the finger would fling the page on, into the next test
    ]:
        touches = [{"x": 200, "y": at} for at in y]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})
    phone.wait_for_function(f"scrollY > {top + 100}")
    assert chart.evaluate(state)[1] == span


def test_row_labels_stay_when_a_table_is_scrolled(phone):
    box = part(phone, ROWS).locator(".hepfit")
    box.evaluate("box => { box.scrollIntoView(); box.scrollLeft = 9999 }")
    assert box.evaluate("box => box.scrollLeft") > 50
    cells = box.locator("td")
    assert is_in_view(cells.first)
    assert is_in_view(cells.last)


def test_tables_are_printed_whole(page, redrawn, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("no pdftotext on PATH")
    page.pdf(path=tmp_path / "a.pdf", format="A4", margin={"left": "3cm", "right": "3cm"})
    command = ["pdftotext", "-raw", tmp_path / "a.pdf", "-"]
    printed = "".join(subprocess.run(command, capture_output=True, text=True).stdout.split())
    rows = page.locator("section tbody tr").all_text_contents()
    assert len(rows) > 20
    assert [row for row in rows if "".join(row.split()) not in printed] == []


def test_a_comparison_overlays_what_moved_and_names_stay_text(browse, analysis, tmp_path):
    config = analysis[0] | {"histograms": {"mass": analysis[0]["histograms"]["mass"]}}
    against = {"classifiers.tag.against": {"mass": {"value": "mass", "bins": [80, 90, 100]}}}
    for name, cut in [("old", "w > 0"), ("<b>new", "w > 0.6")]:
        execute(config, tmp_path / name, overrides=against | {"samples.s.cut": cut}, plots=False)
    hf.compare_runs(tmp_path / "old", tmp_path / "<b>new", tmp_path)  # a failed plot would warn
    page = browse(tmp_path / "comparison.html")
    assert page.inner_text("h1") == "old against <b>new"
    assert "same events" in page.inner_text("header .poor")
    assert "in σ" not in page.locator("th").all_inner_texts()
    assert "w > 0.6" in part(page, "settings").locator("td").all_inner_texts()
    pictures = page.evaluate("[...document.images].filter(i => i.naturalWidth).map(i => i.alt)")
    assert pictures == [
        "histograms_mass",
        *(f"classifiers_tag_{kind}_i_net_i_x" for kind in ("rejection", "scores")),
        *("classifiers_tag_against_mass_half", "fits_z_old", "fits_z_b_new"),
    ]


def test_a_result_with_warnings_is_named_in_place_of_the_all_clear(analysis, tmp_path):
    config = {key: analysis[0][key] for key in ("samples", "classifiers")}
    headers = []
    for score in ("score", "-score"):
        execute(config, tmp_path, overrides={"classifiers.tag.scores": {"s": score}}, plots=False)
        headers.append(re.search("(?s)<header>.*</header>", (tmp_path / "report.html").read_text()))
    assert ["No fit is invalid" in header[0] for header in headers] == [True, False]
    assert '"#classifiers.tag">There are warnings in classifiers.tag.' in headers[1][0]
