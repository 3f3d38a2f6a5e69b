//! Small read-only elements.

use doorbuster_domain::ids::ImageId;
use leptos::{either::Either, prelude::*};

use crate::presentation::ImageIdExt;

/// `state` selects the color in the style sheet.
#[component]
pub fn Badge(state: &'static str, #[prop(into)] label: String) -> impl IntoView {
    view! { <span class="badge" data-state=state>{label}</span> }
}

/// A description list of labels and values.
#[component]
pub fn Facts(rows: Vec<(String, String)>) -> impl IntoView {
    let rows = rows.into_iter().map(|(label, value)| view! { <div><dt>{label}</dt><dd>{value}</dd></div> });
    view! { <dl class="facts">{rows.collect_view()}</dl> }
}

/// Shows a placeholder if `image` is `None`.
#[component]
pub fn Thumbnail(image: Option<ImageId>) -> impl IntoView {
    match image {
        Some(image) => Either::Left(view! { <img class="thumbnail" src=image.small_path() alt="" loading="lazy" /> }),
        None => Either::Right(view! { <span class="thumbnail no-image"></span> }),
    }
}
