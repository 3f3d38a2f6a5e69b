//! The page frames of the admin: navigation, headers and tabs.

use doorbuster_domain::{role::Role, sale::Sale};
use leptos::prelude::*;

use crate::{
    components::PostButton,
    layout::{Brand, IslandScripts, PageHead},
    presentation::{SaleExt, TimeZoneExt},
};

const STYLE_SHEETS: [&str; 2] = ["admin.css", "control-room.css"];

/// Whether the signed-in staff member has `role`. It only hides controls: the server checks each request.
pub(super) fn has_role(role: Role) -> bool {
    use_context::<Role>().is_some_and(|own_role| own_role >= role)
}

/// A page that needs no sign-in, and so has no navigation.
#[component]
pub(super) fn PublicPage(title: &'static str, children: Children) -> impl IntoView {
    view! {
        <PageHead title style_sheets=STYLE_SHEETS />
        <header class="top-bar"><Brand href="/" /></header>
        <main id="main">{children()}</main>
    }
    .into_any()
}

#[component]
pub(super) fn AdminPage(
    #[prop(into)] title: String,
    #[prop(optional)] has_islands: bool,
    children: Children,
) -> impl IntoView {
    let links = [
        ("/admin", "Sales", Role::Fulfilment),
        ("/admin/orders", "Orders", Role::Fulfilment),
        ("/admin/attention", "Attention", Role::Manager),
        ("/admin/blocked", "Blocked", Role::Manager),
        ("/admin/settings", "Settings", Role::Owner),
        ("/admin/account", "Account", Role::Fulfilment),
        ("/", "View shop", Role::Fulfilment),
    ]
    .into_iter()
    .filter(|&(.., role)| has_role(role))
    .map(|(path, label, _)| view! { <a href=path>{label}</a> })
    .collect_view();
    view! {
        <PageHead title style_sheets=STYLE_SHEETS />
        {has_islands.then(|| view! { <IslandScripts /> })}
        <header class="top-bar">
            <Brand href="/admin" />
            <nav aria-label="Admin">{links}<PostButton action="/admin/sign-out" class="link" label="Sign out" /></nav>
        </header>
        <main id="main">{children()}</main>
    }
    .into_any()
}

/// Reports the result of an action, or why it failed.
#[component]
pub fn NoticePage(
    #[prop(into)] title: String,
    #[prop(into)] message: String,
    #[prop(into)] back_path: String,
) -> impl IntoView {
    view! {
        <AdminPage title=title.clone()>
            <div class="sheet narrow">
                <h1>{title}</h1>
                <p role="alert">{message}</p>
                <a class="button primary" href=back_path>"Go back"</a>
            </div>
        </AdminPage>
    }
}

/// The `<h1>`. `children` go below it, and `actions` beside it.
#[component]
pub(super) fn PageHeader(
    #[prop(into)] title: String,
    #[prop(optional, into)] actions: ViewFnOnce,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    view! {
        <div class="page-head">
            <div><h1>{title}</h1>{children.map(|children| children())}</div>
            <div class="actions">{actions.run()}</div>
        </div>
    }
    .into_any()
}

/// `tabs` are paths and labels. `current` is the label of this page's tab.
#[component]
fn Tabs(current: &'static str, tabs: Vec<(String, &'static str)>) -> impl IntoView {
    let links = tabs
        .into_iter()
        .map(|(path, label)| view! { <a href=path aria-current=(label == current).then_some("page")>{label}</a> });
    view! { <nav class="tabs" aria-label="Sections">{links.collect_view()}</nav> }
}

#[component]
pub(super) fn SaleTabs(sale: Sale, current: &'static str) -> impl IntoView {
    let path = sale.admin_path();
    let mut tabs = vec![(path.clone(), "Control room"), (format!("/admin/orders?sale={}", sale.id), "Orders")];
    if has_role(Role::Manager) {
        let manager_tabs = [("crowd", "Crowd"), ("rehearsal", "Rehearsal"), ("report", "Report")];
        tabs.extend(manager_tabs.map(|(segment, label)| (format!("{path}/{segment}"), label)));
    }
    view! { <Tabs current tabs /> }
}

pub(super) fn format_sale_window(sale: &Sale) -> String {
    let (time_zone, window) = (&sale.listing.time_zone, sale.terms.window);
    format!("{} to {}", time_zone.format_localized(window.start_time), time_zone.format_localized(window.end_time))
}

/// One of a sale's tabs.
#[component]
pub(super) fn SaleTabPage(
    sale: Sale,
    tab: &'static str,
    #[prop(optional)] has_islands: bool,
    children: Children,
) -> impl IntoView {
    let (name, window) = (sale.listing.name.clone(), format_sale_window(&sale));
    view! {
        <AdminPage title=format!("{tab}: {name}") has_islands>
            <PageHeader title=name><p class="muted">{window}</p></PageHeader>
            <SaleTabs sale current=tab />
            {children()}
        </AdminPage>
    }
}

/// One of the tabs under Settings.
#[component]
pub(super) fn SettingsTabPage(tab: &'static str, children: Children) -> impl IntoView {
    let tabs = [
        ("settings", "Shop"),
        ("team", "Team"),
        ("keys", "API keys"),
        ("webhooks", "Webhooks"),
        ("activity", "Activity"),
    ]
    .map(|(segment, label)| (format!("/admin/{segment}"), label))
    .to_vec();
    view! {
        <AdminPage title=tab>
            <PageHeader title="Settings" />
            <Tabs current=tab tabs />
            {children()}
        </AdminPage>
    }
}
