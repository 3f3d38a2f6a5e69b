//! Failed jobs, and payments that staff must review.

use leptos::prelude::*;

use super::{
    layout::{AdminPage, PageHeader},
    models::{FailedJob, PaymentFlag},
    widgets::ShopTime,
};
use crate::{
    components::{ConfirmButton, PostButton, Table},
    presentation::format_count,
};

#[component]
pub fn AttentionPage(failed_jobs: Vec<FailedJob>, flags: Vec<PaymentFlag>) -> impl IntoView {
    view! {
        <AdminPage title="Attention">
            <PageHeader title="Attention" />
            <h2>"Unmatched payments and failed refunds"</h2>
            <Table
                label="Money"
                headings=&["When", "Order", "What", "Reference", "Action"]
                rows=flags
                empty_text="All money is accounted for."
                let:flag
            >
                <ShopTime time=flag.created_at />
                {flag.order_id.map(|id| view! { <a href=format!("/admin/orders/{id}")>{id.to_string()}</a> })}
                <p class="wraps">{flag.description}</p>
                <code class="digest">{flag.reference}</code>
                <PostButton action=format!("/admin/attention/flags/{}", flag.id) class="button small" label="Dealt with" />
            </Table>
            <h2>"Mail, and calls to Stripe, that have not gone through"</h2>
            {(!failed_jobs.is_empty()).then(|| view! {
                <div class="actions">
                    <p class="muted">"Nothing here is lost: each is tried again by itself."</p>
                    <PostButton action="/admin/attention/retry" class="button small" label="Try all now" />
                </div>
            })}
            <Table
                label="Outbox"
                headings=&["What", "Last error", "Tries", "Next try", "Action"]
                rows=failed_jobs
                empty_text="Nothing is waiting."
                let:job
            >
                {job.description}
                <p class="wraps">{job.last_error}</p>
                {format_count(job.failure_count)}
                <ShopTime time=job.next_attempt_at />
                <ConfirmButton
                    label="Discard"
                    consequence="It will never be sent."
                    action=format!("/admin/attention/tasks/{}", job.id)
                    confirmation="Yes, discard it"
                />
            </Table>
        </AdminPage>
    }
}
