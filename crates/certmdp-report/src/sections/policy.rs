//! Plots the policy and its values: overall, by slice, by stage, and in the most visited region.

use certmdp::Detail;
use certmdp::analysis::most_visited;

use crate::draw::scale::Scale;
use crate::html::{Html, render_heading, render_paragraph};
use crate::numbers::count;
use crate::slider::{Frame, render_slider, sample_indices};
use crate::solved::SolvedModel;
use crate::view::PlotData;

const MAX_FRAMES: usize = 64;

/// The notes that accompany the main plot.
pub(crate) fn list_notes(solved: &SolvedModel) -> impl Iterator<Item = String> {
    let objective = solved.solution.objective;
    let notes = [
        objective.temperature().map(|_| "The policy is randomized; its most probable action is shown."),
        solved
            .solution
            .detail
            .limited()
            .map(|_| "Where the policy is randomized, its most probable action is shown."),
        objective.horizon().map(|_| "The policy changes with the period; this is the first."),
    ];
    notes.into_iter().flatten().map(String::from).chain(solved.view.get_note())
}

pub(crate) fn render_blocks(solved: &SolvedModel, time_fractions: Option<&[f64]>) -> Vec<Html> {
    let (SolvedModel { slices, view, solution, .. }, data) =
        (solved, PlotData { is_compact: false, ..solved.get_plot_data() });
    let mut blocks = vec![if slices.count() > 1 { render_slices(solved) } else { view.draw(data) }];
    blocks.extend(list_notes(solved).map(render_paragraph));

    let visited = time_fractions.map(|time_fractions| most_visited(time_fractions, 0.99)).unwrap_or_default();
    if let Some(zoomed_view) = slices.zoom_to(&visited) {
        let location = format!("{}, {}", count(visited.len(), "state"), solved.describe_start());
        let explanation = render_paragraph(format!(
            "The policy spends 99% of its time in {location}. This is the region around them."
        ));
        blocks.extend([render_heading("Where the time is spent"), explanation, zoomed_view.draw(data)]);
        blocks.extend(slices.get_note().into_iter().chain(zoomed_view.get_note()).map(render_paragraph));
    }
    if let Detail::Stages(stages) = &solution.detail
        && stages.kept() > 1
    {
        let build_frame = |stage: usize| {
            let data =
                PlotData { values: stages.values_at(stage), policy: Some(stages.policy_at(stage)), ..data };
            Frame::new(
                format!("Period {stage}: {} to go", count(stages.kept() - stage, "decision")),
                view.draw(data),
            )
        };
        let frames: Vec<_> = sample_indices(stages.kept(), MAX_FRAMES).into_iter().map(build_frame).collect();
        blocks.extend([
            render_heading("Period by period"),
            render_slider("stages", "Period", &frames, 0, Html::default()),
        ]);
        blocks.extend(slices.get_note().map(render_paragraph));
    }
    blocks
}

fn render_slices(solved: &SolvedModel) -> Html {
    let (slices, data) = (&solved.slices, PlotData { is_compact: false, ..solved.get_plot_data() });
    let data = PlotData { range: Some(Scale::from_values(data.values.iter().copied())), ..data };
    let mut slice_indices = sample_indices(slices.count(), MAX_FRAMES);
    let initial_frame = slice_indices.binary_search(&slices.start_slice).unwrap_or_else(|index| {
        slice_indices.insert(index, slices.start_slice);
        index
    });
    let build_frame = |slice: usize| {
        let label = format!("Slice {} of {}: {}", slice + 1, slices.count(), slices.name(slice));
        Frame::new(label, slices.build_view(slice, data.values).draw(data))
    };
    render_slider(
        "slices",
        "Slice",
        &slice_indices.into_iter().map(build_frame).collect::<Vec<_>>(),
        initial_frame,
        Html::default(),
    )
}
