//! The terms of sale and the refund policy.

use leptos::prelude::*;

use super::{
    error::PageError,
    layout::{ColumnLayout, list_policies},
    route::{load_page, parse_path_parameter},
};
use crate::components::Markdown;

#[component]
pub fn PolicyRoute() -> impl IntoView {
    load_page(|_| async {
        let slug: String = parse_path_parameter("policy")?;
        let policy = list_policies().into_iter().find(|policy| policy.slug == slug).ok_or_else(PageError::not_found)?;
        Ok(view! { <ColumnLayout title=policy.title><Markdown source=policy.markdown /></ColumnLayout> })
    })
}
