//! Markdown that the merchant has written.

use comrak::{Arena, Options, nodes::NodeValue};
use leptos::prelude::*;

#[component]
pub fn Markdown(#[prop(into)] source: String) -> impl IntoView {
    view! { <div class="prose" inner_html=render_markdown(&source)></div> }
}

/// Escapes HTML in `source`, and drops links that could run code.
fn render_markdown(source: &str) -> String {
    let mut options = Options::default();
    options.render.escape = true;
    options.extension.autolink = true;
    options.extension.strikethrough = true;
    options.extension.table = true;
    let arena = Arena::new();
    let root = comrak::parse_document(&arena, source, &options);
    // The page has its own `<h1>`, so heading levels start at 2 and skip none.
    let mut previous_level = 1;
    for node in root.descendants() {
        let value = &mut node.data.borrow_mut().value;
        match value {
            NodeValue::Heading(heading) => {
                heading.level = heading.level.clamp(2, previous_level + 1);
                previous_level = heading.level;
            }
            // Pages load nothing from other origins.
            NodeValue::Image(target) => *value = NodeValue::Link(target.clone()),
            _ => {}
        }
    }
    let mut html = String::new();
    comrak::format_html(root, &options, &mut html).map(|()| html).unwrap_or_default()
}
