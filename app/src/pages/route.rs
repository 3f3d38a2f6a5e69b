//! What every route component does: read the URL, load data, and render a page or an error.

use std::{str::FromStr, sync::Arc};

use leptos::prelude::*;
use leptos_router::hooks::{use_params_map, use_query_map};

use super::{
    backend::{PageBackend, PageResult},
    error::{ErrorPage, PageError},
};

/// Renders the page that `load` returns, or its error.
pub fn load_page<Load, Page>(load: impl FnOnce(Arc<dyn PageBackend>) -> Load) -> impl IntoView
where
    Load: Future<Output = PageResult<Page>> + Send + 'static,
    Page: IntoView + 'static,
{
    let page = load(expect_context());
    Suspend::new(async move {
        match page.await {
            Ok(page) => page.into_any(),
            Err(error) => view! { <ErrorPage error /> }.into_any(),
        }
    })
}

/// Parses the path parameter `name`. A malformed value is reported as not found.
pub fn parse_path_parameter<Value: FromStr>(name: &str) -> PageResult<Value> {
    use_params_map()
        .with_untracked(|parameters| parameters.get_str(name)?.parse().ok())
        .ok_or_else(PageError::not_found)
}

/// Returns the trimmed query parameter `name`, or an empty string.
pub fn get_query_parameter(name: &str) -> String {
    use_query_map().with_untracked(|parameters| parameters.get_str(name).unwrap_or_default().trim().to_owned())
}
