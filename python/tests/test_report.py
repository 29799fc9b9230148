"""What the Python layer adds to the report. The page itself is tested in Rust and in a browser."""

from pathlib import Path

import pytest

import certmdp

DRONE = certmdp.examples.drone()


def test_model_and_solution_give_same_saved_report():
    page = certmdp.report(DRONE, "drone.html", discount=0.5)
    assert page.html == Path("drone.html").read_text("utf-8")
    assert page == certmdp.report(certmdp.solve(DRONE, 0.5), threads=1)
    assert "at discount 0.5" in page.html


def test_initial_counts_scale_forecast():
    page = certmdp.report(DRONE, start={"High": 50}, periods=2, sections=["forecast"]).html
    assert "of 50 units over 2 periods" in page
    assert '<td>Optimal</td><td class="n">800</td>' in page


def test_report_marks_unconverged_solution():
    with pytest.raises(certmdp.ConvergenceError) as caught:
        certmdp.report(DRONE, method="value-iteration", max_iterations=1)
    assert "Not converged" in certmdp.report(caught.value.solution).html
    assert "Not converged" in caught.value.solution._repr_html_()


def test_report_omits_forecast_for_stage_models():
    solution = certmdp.solve([DRONE, certmdp.examples.drone(drain=0.9)], discount=1)
    page = certmdp.report(solution, policies={"eager": [0, 0]}).html
    assert 'id="stages"' in page
    assert 'id="forecast"' not in page
    assert "because the model changes by stage" in page


def test_solution_without_model_has_no_diagram():
    certmdp.solve(DRONE).save("drone.json")
    assert certmdp.Solution.load("drone.json")._repr_html_() is None


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"path": "page.csv"}, "end the name in .html"),
        ({"path": 0.9}, "give discount=0.9"),
        ({"sections": "graphs"}, "there is no section"),
        ({"periods": 0}, "from 1 to 100000 periods"),
        ({"discounts": [0.5, 1]}, "below 1"),
        ({"initial_values": [1]}, "1 values for 2 states"),
        ({"start": {"High": -1}}, "the start gives -1"),
        ({"policies": {"odd": [0, 7]}}, "7"),
        ({"discount": 0.5}, "this is a solution already"),
    ],
)
def test_invalid_input_is_rejected(keywords, message):
    with pytest.raises(ValueError, match=message):
        certmdp.report(certmdp.solve(DRONE), **keywords)
