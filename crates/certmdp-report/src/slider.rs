//! A slider over prerendered frames.

use askama::Template;

use crate::html::Html;

/// The maximum size of one slider. A page has at most six.
const MAX_BYTES: usize = 480_000;

pub(crate) struct Frame {
    /// The label of this slider position.
    pub(crate) label: String,
    pub(crate) body: Html,
    /// CSS variables that position the cursor and the markers in the static content.
    pub(crate) style: String,
}

impl Frame {
    pub(crate) fn new(label: String, body: Html) -> Self {
        Self { label, body, style: String::new() }
    }

    /// Positions the cursor of the slider's charts at `fraction` of their width.
    pub(crate) fn with_cursor(self, fraction: f64) -> Self {
        Self { style: format!("{}--cursor:{:.2}%;", self.style, 100.0 * fraction), ..self }
    }
}

#[derive(Template)]
#[template(path = "slider.html")]
struct Slider<'a> {
    id: &'a str,
    name: &'a str,
    frames: Vec<&'a Frame>,
    initial_frame: usize,
    static_content: Html,
}

/// Starts at `initial_frame`, and shows `static_content` below every frame. Frames are subsampled to fit
/// `MAX_BYTES`.
pub(crate) fn render_slider(
    id: &str,
    name: &str,
    frames: &[Frame],
    initial_frame: usize,
    static_content: Html,
) -> Html {
    let max_frame_bytes = frames.iter().map(|frame| frame.body.byte_count() + 200).max().unwrap_or(1);
    let mut frame_indices = sample_indices(frames.len(), (MAX_BYTES / max_frame_bytes).max(2));
    let nearest = (0..frame_indices.len())
        .min_by_key(|&index| frame_indices[index].abs_diff(initial_frame))
        .expect("frames is not empty");
    frame_indices[nearest] = initial_frame;
    let frames = frame_indices.into_iter().map(|frame| &frames[frame]).collect();
    Html::render(&Slider { id, name, frames, initial_frame: nearest, static_content })
}

/// At most `max_count` evenly spaced indices in `0..count`, including the first and the last.
pub(crate) fn sample_indices(count: usize, max_count: usize) -> Vec<usize> {
    if count <= max_count {
        return (0..count).collect();
    }
    (0..max_count).map(|index| index * (count - 1) / (max_count - 1).max(1)).collect()
}
