//! Part of a page that the server renders again every second, until it contains an element marked `data-final`.

use gloo_timers::future::TimeoutFuture;
use leptos::{html::Div, prelude::*, task::spawn_local};

use super::browser::{fetch_text, is_visible};

#[island]
pub fn Refreshing(path: String, children: Children) -> impl IntoView {
    let (container, is_stale) = (NodeRef::<Div>::new(), RwSignal::new(false));
    Effect::new(move || {
        let path = path.clone();
        spawn_local(async move {
            loop {
                TimeoutFuture::new(1000).await;
                let Some(container) = container.get_untracked().filter(|_| is_visible()) else { continue };
                let contains = |selector| matches!(container.query_selector(selector), Ok(Some(_)));
                if contains("[data-final]") {
                    return;
                }
                let html = fetch_text(&path).await;
                is_stale.set(html.is_none());
                // Replacing the content would move the keyboard focus.
                if let Some(html) = html.filter(|_| !contains(":focus-visible")) {
                    container.set_inner_html(&html);
                }
            }
        });
    });
    view! {
        <p class="callout warn" hidden=move || !is_stale.get()>"Reconnecting… These numbers may be behind."</p>
        <div class="stack" node_ref=container>{children()}</div>
    }
}
