//! The storefront's header, footer and page frames.

use leptos::prelude::*;

use crate::{
    layout::{Brand, Bundle, IslandScripts, PageHead},
    site::use_site,
    t,
};

/// It contains nothing about the shopper, so that public pages can be cached. `bundle` must contain the page's islands.
#[component]
pub fn StorefrontLayout(
    title: String,
    #[prop(optional_no_strip)] bundle: Option<Bundle>,
    children: Children,
) -> impl IntoView {
    let site = use_site();
    view! {
        <PageHead title style_sheets=["shop.css", "orders.css"] />
        {bundle.map(|bundle| view! { <IslandScripts bundle /> })}
        <header class="top-bar">
            <Brand href="/" />
            <nav aria-label=t!("Shop")>
                {site.has_demo_mailbox.then(|| view! { <a href="/demo/mailbox">{t!("Mailbox")}</a> })}
                <a href="/orders">{t!("My orders")}</a>
            </nav>
        </header>
        <main id="main">{children()}</main>
        <footer class="site-footer">
            <span>{site.profile.name.clone()}</span>
            <PolicyLinks />
            {site.has_demo_mailbox.then(|| view! { <a href="/admin">{t!("Admin")}</a> })}
        </footer>
    }
    .into_any()
}

/// A page of one column under its title. `class` selects the column's style.
#[component]
pub fn ColumnLayout(
    title: String,
    #[prop(default = "column")] class: &'static str,
    #[prop(optional_no_strip)] bundle: Option<Bundle>,
    children: Children,
) -> impl IntoView {
    view! {
        <StorefrontLayout title=title.clone() bundle>
            <div class=class><h1>{title}</h1>{children()}</div>
        </StorefrontLayout>
    }
}

/// A policy that the merchant has written.
pub struct Policy {
    /// The last segment of its path.
    pub slug: &'static str,
    pub title: String,
    pub markdown: String,
}

pub fn list_policies() -> Vec<Policy> {
    let profile = &use_site().profile;
    [("terms", t!("Terms of sale"), &profile.terms), ("refunds", t!("Refund policy"), &profile.refund_policy)]
        .into_iter()
        .filter(|(_, _, markdown)| !markdown.is_empty())
        .map(|(slug, title, markdown)| Policy { slug, title, markdown: markdown.clone() })
        .collect()
}

#[component]
pub fn PolicyLinks() -> impl IntoView {
    let render_link = |policy: Policy| view! { <a href=format!("/policies/{}", policy.slug)>{policy.title}</a> };
    list_policies().into_iter().map(render_link).collect_view()
}
