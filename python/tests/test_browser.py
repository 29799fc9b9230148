"""Opens reports in headless Chromium, operates their controls, and reads their numbers."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import certmdp

OFFLINE_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
INJECTION_NAMES = [
    "</script><script>window.ran = 1</script>",
    "<img src=x onerror=window.ran=1>",
    '"><b id=bold>&amp; {{ 1 }}',
    "</template></title></style><!--",
]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        if "CERTMDP_REQUIRE_BROWSER" in os.environ:
            pytest.fail("CERTMDP_REQUIRE_BROWSER is set, but chromium is not on PATH")
        pytest.skip("chromium is not on PATH; install it to test the report in a browser")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=[*OFFLINE_FLAGS, "--disable-gpu"], chromium_sandbox=not is_root
        )


@pytest.fixture
def visit(browser):
    """Opens a page from a file. Any message on the console, and any other request, fails the test."""
    context, errors = browser.new_context(offline=True), []

    def open_page(html, width=1100):
        path, page = Path("page.html").resolve(), context.new_page()
        path.write_text(html, "utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)
        page.on(
            "request", lambda sent: sent.url.startswith(("data:", path.as_uri())) or errors.append(sent.url)
        )
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert errors == []


def move_slider(page, slider, *keys):
    for key in keys:
        page.locator(f"#{slider} input").press(key)
    return page.inner_text(f"#{slider} output")


def read_rows(page, selector):
    read = "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
    return page.locator(f"{selector} tbody tr").evaluate_all(read)


def read_heat_map(page, selector):
    """The values of a heat map, by state."""
    tips = page.locator(f"{selector} .tip title").all_text_contents()
    return {state: float(value.replace("−", "-")) for state, value in (tip.split(": ") for tip in tips)}  # noqa: RUF001


def build_scheduler_policies():
    server = certmdp.examples.scheduler()
    orders = {"prefill first": ["prefill", "decode", "idle"], "decode first": ["decode", "prefill", "idle"]}
    return server, {name: certmdp.priority(server, order) for name, order in orders.items()}


def test_command_report_steps_through_value_and_policy_iteration(visit):
    command = [sys.executable, "-m", "certmdp", "report", "--example", "drone", "-o", "drone.html"]
    subprocess.run(command, check=True)
    page = visit(Path("drone.html").read_text("utf-8"))
    assert page.locator(".figure").all_inner_texts() == ["69.492", "deliver"]
    assert move_slider(page, "sweeps", "Home") == "Sweep 0: error 69.49"
    assert move_slider(page, "sweeps", "ArrowRight", "ArrowRight").startswith(
        "Sweep 2: error 54.09, residual 7.2,"
    )
    assert read_rows(page, "#sweeps") == [["High", "deliver", "", "15.4"], ["Low", "charge", "", "7.2"]]
    assert move_slider(page, "sweeps", "End").startswith("Sweep 151:")

    assert [row[1] for row in read_rows(page, "#rounds")] == ["deliver", "deliver"]
    page.click("#rounds button")
    page.wait_for_selector("#rounds output:has-text('Round 2: 1 state changed, largest loss 0')")
    assert [row[3] for row in read_rows(page, "#rounds")] == ["69.492", "61.017"]


def test_discount_slider_redraws_rover(visit):
    page = visit(certmdp.report(certmdp.examples.rover()).html)
    assert read_heat_map(page, "#discounts")["(0, 0)"] == 4.8206
    assert move_slider(page, "discounts", "Home", *["ArrowRight"] * 4).startswith("Discount 0.5:")
    values = read_heat_map(page, "#discounts")
    assert (len(values), values["(0, 0)"], values["(2, 4)"]) == (18, 0.25361, -0.40964)


def test_scheduler_comparison_forecast_and_replay(visit):
    server, rules = build_scheduler_policies()
    page = visit(certmdp.report(server, policies=rules, seed=3).html)
    table = {name: numbers for name, *numbers in read_rows(page, "#comparison > .scroll")}
    assert table["Gap to the optimum"] == ["0", "3.0171", "131.82"]
    assert table["States with another action"] == ["0", "8", "22"]
    totals = [row[4] for row in read_rows(page, "#forecast > .scroll")]
    # Each policy has a row of undiscounted totals, then one of discounted totals.
    assert totals[::2] == ["0.19948", "0.13666", "4.4584"]
    assert totals[1::2] == ["0.033974", "0.024909", "0.69815"]

    def markers():
        return [marker.bounding_box()["x"] for marker in page.locator(".marker").all()]

    before = markers()
    assert move_slider(page, "episode", "End").startswith("Period 300 of 300")
    assert len(before) == 3
    assert markers() != before
    followed = {"best": certmdp.solve(server), **rules}
    sample = certmdp.simulate(server, followed, episodes=1, steps=300, discount=1, seed=3)
    costs = [float(row[3].replace(",", "")) for row in read_rows(page, "#episode")]
    assert costs == pytest.approx([sample[name].totals["cost"][0] for name in followed], rel=1e-4)


def test_table_is_searched(visit):
    server = certmdp.examples.scheduler(queue_cap=20)
    page, solution = visit(certmdp.report(server, sections="states").html), certmdp.solve(server)
    assert len(read_rows(page, "#states")) == 50
    page.click("#states button")
    assert len(read_rows(page, "#states")) == 147
    page.fill("#states input", "(19,2)")
    [(state, action, _, low, high, *_)] = read_rows(page, "#states")
    assert (state, action) == ("(19, 2)", solution.action((19, 2)))
    assert float(low.replace(",", "")) <= solution.value((19, 2)) <= float(high.replace(",", ""))


def test_stages_and_slices_have_sliders(visit):
    x, y, z = np.indices((4, 3, 2)).reshape(3, -1)
    cube = certmdp.MDP.from_arrays(
        [np.eye(24)], rewards=x + 10 * y + 100 * z, coordinates={"x": x, "y": y, "z": z}
    )
    page = visit(certmdp.report(cube, horizon=3).html)
    assert move_slider(page, "slices", "End") == "Slice 2 of 2: z = 1"
    assert read_heat_map(page, "#slices")["(3, 2, 1)"] == 3 * 123
    assert move_slider(page, "stages", "End") == "Period 2: 1 decision to go"
    assert read_heat_map(page, "#stages")["(3, 2, 0)"] == 23


@pytest.mark.parametrize("on_a_grid", [False, True])
@pytest.mark.parametrize("form", ["page", "frame", "pictures"])
def test_names_stay_text(visit, form, on_a_grid):
    first, second, third, fourth = INJECTION_NAMES
    mdp = certmdp.MDP.from_arrays(
        [np.eye(4), np.roll(np.eye(4), 1, axis=1)],
        rewards=np.arange(8).reshape(4, 2) % 3,
        state_names=INJECTION_NAMES,
        action_names=[first, second],
        measures={third: np.ones((4, 2))},
        coordinates={second: [0, 0, 1, 1], fourth: [0, 1, 0, 1]} if on_a_grid else None,
        discount=0.5,
    )
    report = certmdp.report(mdp, title=fourth, policies={third * 2: [0] * 4}, start=second)
    pictures = mdp._repr_html_() + certmdp.solve(mdp)._repr_html_()
    page = visit({"page": report.html, "frame": report._repr_html_(), "pictures": pictures}[form])
    frame = page.frames[-1]
    if form != "pictures":
        assert frame.inner_text("h1") == fourth
        assert [row[0] for row in read_rows(frame, "#states")] == INJECTION_NAMES
        for slider in ["episode", "discounts", "sweeps", "rounds"]:
            move_slider(frame, slider, "End")
    assert set(INJECTION_NAMES) <= set(frame.locator(".state title").all_text_contents())
    assert frame.locator("script").count() == (0 if form == "pictures" else 2)
    assert frame.evaluate("[window.ran, document.querySelector('#bold, img[onerror]')]") == [None, None]


@pytest.mark.parametrize("name", ["drone", "rover", "scheduler", "inventory", "bridge_deck", "garnet"])
def test_narrow_viewport_has_no_horizontal_overflow(visit, name):
    page = visit(certmdp.report(getattr(certmdp.examples, name)(), title="long" * 40).html, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
