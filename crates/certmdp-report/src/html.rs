//! The HTML type, and the basic blocks of a section.

use std::fmt;

use askama::Template;
use certmdp_io::printable;

/// Trusted HTML. Only a template constructs it, and templates escape every other type, so a name cannot inject
/// markup.
#[derive(Clone, Default)]
pub(crate) struct Html(String);

impl Html {
    pub(crate) fn render(template: &impl Template) -> Self {
        Self(template.render().expect("formatting strings and numbers cannot fail"))
    }

    pub(crate) fn byte_count(&self) -> usize {
        self.0.len()
    }
}

impl askama::filters::HtmlSafe for Html {}

impl fmt::Display for Html {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromIterator<Html> for Html {
    fn from_iter<I: IntoIterator<Item = Html>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.0).collect())
    }
}

/// Truncates `name` to `max_chars` characters, and escapes its control characters.
pub(crate) fn truncate_name(name: &str, max_chars: usize) -> String {
    match name.chars().nth(max_chars) {
        None => printable(name).into(),
        Some(_) => format!("{}…", printable(&name.chars().take(max_chars - 1).collect::<String>())),
    }
}

pub(crate) fn capitalize(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

#[derive(Template)]
#[template(ext = "html")]
enum Block<'a> {
    #[template(source = "<p>{{ self.0 }}</p>")]
    Paragraph(&'a str),
    #[template(source = "<h3>{{ self.0 }}</h3>")]
    Heading(&'a str),
    #[template(source = r#"<div class="panels">{{ self.0 }}</div>"#)]
    Panels(Html),
    #[template(source = "<details><summary>{{ summary }}</summary>{{ body }}</details>")]
    Details { summary: &'a str, body: Html },
}

pub(crate) fn render_paragraph(text: impl AsRef<str>) -> Html {
    Html::render(&Block::Paragraph(text.as_ref()))
}

pub(crate) fn render_heading(text: impl AsRef<str>) -> Html {
    Html::render(&Block::Heading(text.as_ref()))
}

/// Lays out `figures` side by side, wrapping on narrow screens.
pub(crate) fn render_panels(figures: impl IntoIterator<Item = Html>) -> Html {
    Html::render(&Block::Panels(figures.into_iter().collect()))
}

pub(crate) fn render_details(summary: &str, body: Html) -> Html {
    Html::render(&Block::Details { summary, body })
}

/// A table whose first `text_column_count` columns are text. The other columns are numbers, and are right-aligned.
#[derive(Template)]
#[template(path = "table.html")]
struct Table<'a> {
    name: &'a str,
    header: &'a [String],
    text_column_count: usize,
    rows: &'a [Vec<String>],
}

pub(crate) fn render_table(
    name: &str,
    header: &[impl ToString],
    text_column_count: usize,
    rows: &[Vec<String>],
) -> Html {
    let header: Vec<_> = header.iter().map(ToString::to_string).collect();
    Html::render(&Table { name, header: &header, text_column_count, rows })
}
