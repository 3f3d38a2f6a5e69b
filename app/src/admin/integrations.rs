//! API keys and webhooks.

use doorbuster_domain::role::Role;
use leptos::prelude::*;

use super::{
    layout::SettingsTabPage,
    models::{ApiKey, WebhookDelivery, WebhookEndpoint},
    widgets::{OneTimeSecret, ShopTime},
};
use crate::{
    components::{Badge, ConfirmButton, PostButton, SelectField, Table, TextField, build_options},
    presentation::format_count,
};

#[component]
pub fn ApiKeysPage(
    keys: Vec<ApiKey>,
    /// The secret of a key that this request created.
    new_secret: Option<String>,
) -> impl IntoView {
    view! {
        <SettingsTabPage tab="API keys">
            {new_secret.map(|secret| view! { <OneTimeSecret explanation="Copy this key now. It is not shown again." secret /> })}
            <Table label="API keys" headings=&["Name", "Access", "Made", "Action"] rows=keys empty_text="No keys yet." let:key>
                {key.name}
                {if key.role == Role::Reader { "Read-only" } else { "Full" }}
                <ShopTime time=key.created_at />
                <ConfirmButton
                    label="Revoke"
                    consequence="Calls with this key fail from now on."
                    action=format!("/admin/keys/{}", key.id)
                    confirmation="Yes, revoke it"
                />
            </Table>
            <form class="sheet" method="post" action="/admin/keys">
                <h2>"New key"</h2>
                <div class="field-row">
                    <TextField name="name" label="What it is for" required=true />
                    <SelectField name="access" label="Access" options=build_options(&[("read", "Read-only"), ("full", "Full")]) />
                </div>
                <div class="actions">
                    <button class="button primary">"Make key"</button>
                    <a class="button" href="/api/v1/reference">"API reference"</a>
                </div>
            </form>
        </SettingsTabPage>
    }
}

#[component]
pub fn WebhooksPage(endpoints: Vec<WebhookEndpoint>, deliveries: Vec<WebhookDelivery>) -> impl IntoView {
    view! {
        <SettingsTabPage tab="Webhooks">
            <EndpointTable endpoints />
            <form class="sheet" method="post" action="/admin/webhooks">
                <TextField
                    name="url"
                    label="Address"
                    hint="It gets every order and sale event, signed as Standard Webhooks describes."
                    required=true
                />
                <div class="actions"><button class="button primary">"Add endpoint"</button></div>
            </form>
            <h2>"Deliveries"</h2>
            <div class="actions">
                <a class="button small" href="/admin/webhooks">"Latest"</a>
                <a class="button small" href="/admin/webhooks?undelivered=true">"Not delivered"</a>
            </div>
            <DeliveryTable deliveries />
        </SettingsTabPage>
    }
}

#[component]
fn EndpointTable(endpoints: Vec<WebhookEndpoint>) -> impl IntoView {
    view! {
        <Table label="Endpoints" headings=&["Address", "Signing secret", "Action"] rows=endpoints empty_text="No endpoints yet." let:endpoint>
            <p class="wraps">{endpoint.url}</p>
            <details><summary>"Show"</summary><code class="digest secret">{endpoint.secret}</code></details>
            <ConfirmButton
                label="Remove"
                consequence="It gets no more events, and its log goes."
                action=format!("/admin/webhooks/{}", endpoint.id)
                confirmation="Yes, remove it"
            />
        </Table>
    }
}

#[component]
fn DeliveryTable(deliveries: Vec<WebhookDelivery>) -> impl IntoView {
    view! {
        <Table
            label="Deliveries"
            headings=&["When", "Event", "To", "State", "Tries", "Last outcome", "Action"]
            rows=deliveries
            empty_text="Nothing here."
            let:delivery
        >
            <ShopTime time=delivery.created_at />
            {delivery.event}
            <p class="wraps">{delivery.url}</p>
            {if delivery.is_delivered {
                view! { <Badge state="paid" label="Delivered" /> }
            } else {
                view! { <Badge state="held" label="Not delivered" /> }
            }}
            {format_count(delivery.attempt_count)}
            <p class="wraps">{delivery.last_outcome}</p>
            <PostButton action=format!("/admin/webhooks/deliveries/{}", delivery.id) class="button small" label="Resend" />
        </Table>
    }
}
