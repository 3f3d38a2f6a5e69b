//! A page with one message and one link.

use leptos::prelude::*;

use super::layout::ColumnLayout;

#[component]
pub fn NoticePage(title: String, message: String, link_label: String, link_href: String) -> impl IntoView {
    view! {
        <ColumnLayout title class="sheet narrow">
            <p role="status">{message}</p>
            <a class="button primary large" href=link_href>{link_label}</a>
        </ColumnLayout>
    }
}
