//! A sale's control room: its controls, readiness checks and live statistics.

use doorbuster_domain::{live::SaleState, role::Role, sale::Sale, time::Timestamp};
use leptos::prelude::*;

use super::{
    dashboard::SaleStatistics,
    layout::{AdminPage, PageHeader, SaleTabs, format_sale_window, has_role},
    models::{Dashboard, ReadinessCheck},
};
use crate::{
    components::{
        Badge, ConfirmButton, Disclosure, InputKind, PostButton, SelectField, SelectOption, TextArea, TextField,
    },
    form::use_form,
    islands::Refreshing,
    presentation::{Label, SaleExt},
    site::use_site,
};

#[component]
pub fn ControlRoomPage(sale: Sale, checks: Vec<ReadinessCheck>, dashboard: Dashboard, now: Timestamp) -> impl IntoView {
    let (state, is_manager) = (sale.state(now), has_role(Role::Manager));
    let is_before_start = now < sale.terms.window.start_time || state == SaleState::Draft;
    let live_path = format!("{}/live", sale.admin_path());
    view! {
        <AdminPage title=sale.listing.name.clone() has_islands=true>
            <SaleHeader sale=sale.clone() state />
            <SaleTabs sale=sale.clone() current="Control room" />
            <section class="sheet" aria-label="Controls">
                <p>{describe_state(&sale, state)}</p>
                {is_manager.then(|| view! { <div class="actions"><Controls sale=sale.clone() state /></div> })}
            </section>
            {(is_manager && state != SaleState::Ended).then(|| view! { <Readiness checks is_before_start /> })}
            <Refreshing path=live_path><SaleStatistics sale dashboard /></Refreshing>
        </AdminPage>
    }
}

#[component]
fn SaleHeader(sale: Sale, state: SaleState) -> impl IntoView {
    let (path, window) = (sale.admin_path(), format_sale_window(&sale));
    let (view_path, view_label) =
        if sale.terms.published { (sale.path(), "View page") } else { (format!("{path}/preview"), "Preview") };
    let actions = move || {
        view! {
            <a class="button" href=view_path>{view_label}</a>
            {has_role(Role::Manager).then(|| view! {
                <a class="button" href=format!("{path}/edit")>"Edit"</a>
                <PostButton action=format!("{path}/duplicate") label="Duplicate" />
            })}
        }
    };
    view! {
        <PageHeader title=sale.listing.name actions>
            <p class="muted"><Badge state=state.code() label=state.label() /> " " {window}</p>
        </PageHeader>
    }
}

fn describe_state(sale: &Sale, state: SaleState) -> String {
    let url = use_site().url(&sale.path());
    match state {
        SaleState::Draft => "Only staff can see this draft. Preview it, then publish.".to_owned(),
        SaleState::Upcoming if sale.terms.window.paused => {
            "This sale is paused, and will not open until you resume it.".to_owned()
        }
        SaleState::Upcoming => format!("Shoppers can watch the countdown at {url}"),
        SaleState::Open => format!("Selling now at {url}"),
        SaleState::Paused => "Nobody can buy until you resume. Holds keep their deadlines.".to_owned(),
        SaleState::AllHeld => "Everything is held or sold. Unpaid holds come back by themselves.".to_owned(),
        SaleState::SoldOut => "Everything is sold. Add stock to sell more: it goes to the line first.".to_owned(),
        SaleState::Ended => "This sale has ended. Duplicate it to run it again.".to_owned(),
    }
}

#[component]
fn Controls(sale: Sale, state: SaleState) -> impl IntoView {
    let format_path = |action: &str| format!("{}/{action}", sale.admin_path());
    match state {
        SaleState::Draft => view! {
            <PostButton action=format_path("publish") class="button primary" label="Publish" />
            <ConfirmButton
                label="Delete"
                consequence="The draft is removed for good."
                action=format_path("delete")
                confirmation="Yes, delete it"
            />
        }
        .into_any(),
        SaleState::Upcoming => view! {
            <PostponeForm action=format_path("postpone") />
            <LiveControls sale=sale.clone() />
            {(!sale.is_in_use()).then(|| view! { <PostButton action=format_path("unpublish") label="Back to draft" /> })}
        }
        .into_any(),
        SaleState::Open | SaleState::Paused | SaleState::AllHeld | SaleState::SoldOut => view! {
            <LiveControls sale=sale.clone() />
            <ConfirmButton
                label="End now"
                consequence="Nobody can buy from this moment. Holds can still be paid until their deadlines."
                action=format_path("end")
                confirmation="Yes, end the sale"
            />
        }
        .into_any(),
        SaleState::Ended => view! {
            <a class="button primary" href=format_path("report")>"See the report"</a>
            <NoticeForm action=format_path("notice") />
        }
        .into_any(),
    }
}

/// The controls of a published sale that has not ended.
#[component]
fn LiveControls(sale: Sale) -> impl IntoView {
    let path = sale.admin_path();
    let (action, class, label) =
        if sale.terms.window.paused { ("resume", "button primary", "Resume") } else { ("pause", "button", "Pause") };
    let variants = sale.variants.iter().map(|variant| (variant.id.to_string(), sale.variant_label(variant))).collect();
    view! {
        <PostButton action=format!("{path}/{action}") class label />
        <StockForm action=format!("{path}/stock") variants />
        <NoticeForm action=format!("{path}/notice") />
    }
}

#[component]
fn PostponeForm(action: String) -> impl IntoView {
    view! {
        <Disclosure label="Postpone" open=use_form().has_error("minutes")>
            <form class="stack" method="post" action=action>
                <TextField
                    name="minutes"
                    label="Minutes to postpone by"
                    kind=InputKind::Integer
                    hint="Start and end both move. Open pages follow at once."
                    required=true
                />
                <button class="button primary">"Postpone the sale"</button>
            </form>
        </Disclosure>
    }
}

#[component]
fn StockForm(action: String, variants: Vec<SelectOption>) -> impl IntoView {
    view! {
        <Disclosure label="Change stock" open=use_form().has_error("units")>
            <form class="stack" method="post" action=action>
                <SelectField name="variant" label="Variant" options=variants />
                <TextField name="units" label="Units" kind=InputKind::Integer required=true />
                <div class="actions">
                    <button class="button primary" name="do" value="add">"Add"</button>
                    <button class="button" name="do" value="withdraw">"Withdraw"</button>
                </div>
            </form>
        </Disclosure>
    }
}

#[component]
fn NoticeForm(action: String) -> impl IntoView {
    view! {
        <Disclosure label="Post a notice" open=use_form().has_error("notice")>
            <form class="stack" method="post" action=action>
                <TextArea name="notice" label="Notice" hint="Every open page shows it at once. Empty removes it." rows=3 />
                <button class="button primary">"Post"</button>
            </form>
        </Disclosure>
    }
}

#[component]
fn Readiness(checks: Vec<ReadinessCheck>, is_before_start: bool) -> impl IntoView {
    let failed_count = checks.iter().filter(|check| check.fix.is_some()).count();
    let summary = match failed_count {
        0 => "Readiness: all is well".to_owned(),
        _ => format!("Readiness: {failed_count} of {} to check", checks.len()),
    };
    let items = checks.into_iter().map(|check| {
        let class = if check.fix.is_some() { "verdict warn" } else { "verdict good" };
        view! {
            <li class=class>
                <strong>{check.subject}</strong>
                <span>{check.finding}{check.fix.map(|fix| view! { " " <em>{fix}</em> })}</span>
            </li>
        }
    });
    view! {
        <details class="readiness" open={is_before_start && failed_count > 0}>
            <summary>{summary}</summary>
            <ul>{items.collect_view()}</ul>
        </details>
    }
    .into_any()
}
