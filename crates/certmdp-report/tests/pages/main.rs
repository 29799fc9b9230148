//! Tests the content of pages. python/tests/test_browser.py tests their behaviour in a browser.

mod criteria;
mod plots;
mod sections;

use certmdp::{Mdp, Objective, Settings, Solution, examples, solve};
use certmdp_report::{Report, SECTIONS};

fn build_example(name: &str, assignments: &[(&str, &str)]) -> Mdp {
    examples::find(name).unwrap().build(assignments).unwrap()
}

fn solve_default(mdp: &Mdp, objective: Objective) -> Solution {
    solve(mdp, objective, &Settings::default()).unwrap()
}

/// Renders `report`, and asserts that it contains no unformatted NaN or infinity.
fn render_report(report: Report) -> String {
    let page = report.to_html().unwrap();
    // Base64 data can contain any of these strings.
    let markup: String = page.split("base64,").map(|part| part.split_once('"').unwrap().1).collect();
    for invalid_text in ["NaN", "inf%", "inf ", "undefined"] {
        let excerpt = markup.find(invalid_text).map(|offset| {
            &markup[markup.floor_char_boundary(offset - 80)..markup.ceil_char_boundary(offset + 20)]
        });
        assert_eq!(excerpt, None);
    }
    page
}

fn solve_and_render(mdp: &Mdp, objective: Objective) -> String {
    render_report(Report::new(mdp, &solve_default(mdp, objective)))
}

fn list_sections(page: &str) -> String {
    let names = SECTIONS.map(|(name, _)| name).into_iter();
    names.filter(|name| page.contains(&format!("<section id=\"{name}\""))).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_contains_all(page: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(page.contains(phrase), "the page does not contain {phrase:?}");
    }
}
