//! One order, for staff: its payments, delivery and history.

use doorbuster_domain::{
    amounts::Money,
    delivery::{Delivery, PostalAddress},
    order::{OrderDetails, OrderState, OrderSummary},
    payment::PaymentMethod,
    role::Role,
    time::Timestamp,
};
use leptos::{either::Either, prelude::*};

use super::{
    layout::{AdminPage, PageHeader, has_role},
    models::OrderHistoryEntry,
};
use crate::{
    components::{
        AddressFields, Badge, Checkbox, ConfirmButton, Disclosure, Facts, HiddenField, InputKind, Table, TextField,
    },
    form::use_form,
    presentation::{Label, OrderSummaryExt, TimeZoneExt},
};

#[component]
pub fn OrderPage(details: OrderDetails, history: Vec<OrderHistoryEntry>) -> impl IntoView {
    let (summary, order) = (&details.summary, details.summary.order);
    let (sale_name, time_zone) = (summary.sale_name.clone(), summary.time_zone.clone());
    let title = format!("Order {}", order.id);
    let receipt_lines = summary.list_receipt_lines();
    let mut shopper_lines = vec![("Shopper".to_owned(), summary.email.clone())];
    shopper_lines.extend(summary.list_delivery_lines());
    if order.state == OrderState::Held {
        shopper_lines.push(("Held until".to_owned(), time_zone.format_localized(order.expires_at)));
    }
    view! {
        <AdminPage title=title.clone()>
            <PageHeader title>
                <p class="muted">
                    <Badge state=order.state.code() label=order.state.label() />
                    " "
                    <a href=format!("/admin/sales/{}", order.id.sale_id)>{sale_name}</a>
                </p>
            </PageHeader>
            <div class="actions">
                <FulfilmentActions summary=details.summary.clone() />
                {has_role(Role::Manager).then(|| view! { <ManagerActions details=details.clone() /> })}
                {has_role(Role::Owner).then(|| view! {
                    <ConfirmButton
                        label="Erase shopper"
                        consequence="This shopper's mail address, names, addresses and phone numbers are removed from every order, for good. Amounts stay."
                        action=format_action_path(&details.summary, "erase")
                        confirmation="Yes, erase them"
                    />
                })}
            </div>
            <div class="side-by-side">
                <div class="sheet"><Facts rows=receipt_lines /></div>
                <div class="sheet"><Facts rows=shopper_lines /></div>
            </div>
            <h2>"Money"</h2>
            <TransactionTable details />
            <h2>"History"</h2>
            <Table label="History" headings=&["When", "Who", "What"] rows=history let:entry>
                {time_zone.format_localized(entry.time)}
                {entry.actor}
                <p class="wraps">{entry.description}</p>
            </Table>
        </AdminPage>
    }
}

fn format_action_path(summary: &OrderSummary, action: &str) -> String {
    format!("/admin/orders/{}/{action}", summary.order.id)
}

/// A payment or a refund.
struct TransactionRow {
    created_at: Timestamp,
    description: String,
    amount: String,
    state: &'static str,
    failure: Option<String>,
    references: Vec<String>,
}

#[component]
fn TransactionTable(details: OrderDetails) -> impl IntoView {
    let OrderDetails { summary, payments, refunds, .. } = details;
    let payments = payments.into_iter().map(|payment| TransactionRow {
        created_at: payment.created_at,
        description: payment.method.label(),
        amount: summary.format_amount(payment.amount),
        state: payment.state.into(),
        failure: None,
        references: payment.reference.into_iter().chain(payment.charge).collect(),
    });
    let refunds = refunds.into_iter().map(|refund| TransactionRow {
        created_at: refund.created_at,
        description: "Refund".to_owned(),
        amount: format!("−{}", summary.format_amount(refund.amount)),
        state: refund.state.into(),
        failure: refund.failure,
        references: refund.reference.into_iter().collect(),
    });
    let rows: Vec<TransactionRow> = payments.chain(refunds).collect();
    view! {
        <Table label="Money" headings=&["When", "What", "Amount", "State", "Reference"] rows empty_text="No payment yet." let:row>
            {summary.time_zone.format_localized(row.created_at)}
            {row.description}
            {row.amount}
            {match row.failure {
                Some(failure) => Either::Left(view! { <p class="problem wraps">{format!("failed: {failure}")}</p> }),
                None => Either::Right(view! { <TransactionBadge state=row.state /> }),
            }}
            {(!row.references.is_empty()).then(|| view! { <code class="digest">{row.references.join(" ")}</code> })}
        </Table>
    }
}

#[component]
fn TransactionBadge(state: &'static str) -> impl IntoView {
    // The style of `open` is that of a sale on sale. An open payment is still pending, like a hold.
    let style = if state == "open" { "held" } else { state };
    view! { <Badge state=style label={state[..1].to_uppercase() + &state[1..]} /> }
}

#[component]
fn FulfilmentActions(summary: OrderSummary) -> impl IntoView {
    let (form, state, delivery) = (use_form(), summary.order.state, summary.delivery);
    let ship = matches!(state, OrderState::Paid | OrderState::Shipped).then(|| {
        let label = if state == OrderState::Paid { "Mark shipped" } else { "Change tracking" };
        let action = format_action_path(&summary, "ship");
        view! {
            <Disclosure label open=form.has_error("tracking")>
                <form class="stack" method="post" action=action>
                    <TextField name="tracking" label="Tracking number or link" hint="The shopper gets it by mail." />
                    <button class="button primary">"Save as shipped"</button>
                </form>
            </Disclosure>
        }
    });
    let correct_address = (delivery != Delivery::None).then(|| {
        let has_error = PostalAddress::FIELDS.iter().any(|field| form.has_error(field));
        let action = format_action_path(&summary, "address");
        view! {
            <Disclosure label="Correct the address" open=has_error>
                <form class="stack" method="post" action=action>
                    <AddressFields delivery />
                    <button class="button primary">"Save address"</button>
                </form>
            </Disclosure>
        }
    });
    (ship, correct_address)
}

#[component]
fn ManagerActions(details: OrderDetails) -> impl IntoView {
    let (summary, order) = (&details.summary, details.summary.order);
    let refund_forms = details
        .payments
        .iter()
        .filter(|payment| payment.is_received())
        .map(|payment| (payment, payment.compute_refundable(&details.refunds)))
        .filter(|&(_, refundable)| refundable > Money::ZERO)
        .map(|(payment, refundable)| {
            view! {
                <RefundForm
                    action=format_action_path(summary, "refund")
                    payment_number=payment.number
                    method=payment.method
                    refundable=summary.format_amount(refundable)
                />
            }
        })
        .collect_view();
    view! {
        {matches!(order.state, OrderState::Held | OrderState::Expired).then(|| view! {
            <ConfirmButton
                label="Mark paid"
                consequence=format!("This records that {} has reached you, and mails the receipt.", summary.format_total())
                action=format_action_path(summary, "mark-paid")
                confirmation="Yes, it is paid"
            />
        })}
        {(order.state == OrderState::Held).then(|| view! {
            <ConfirmButton
                label="Cancel"
                consequence="It goes back on sale, and the shopper is told."
                action=format_action_path(summary, "cancel")
                confirmation="Yes, cancel it"
            />
        })}
        {refund_forms}
        {order.can_be_restocked().then(|| view! {
            <ConfirmButton
                label="Restock"
                consequence="The order is closed, and its units go back on sale."
                action=format_action_path(summary, "restock")
                confirmation="Yes, restock"
            />
        })}
    }
    .into_any()
}

#[component]
fn RefundForm(action: String, payment_number: i64, method: PaymentMethod, refundable: String) -> impl IntoView {
    let explanation = match method {
        PaymentMethod::Online => "Stripe sends it back.",
        _ => "This records the refund: send the money yourself.",
    };
    view! {
        <Disclosure label="Refund" open=use_form().has_error("amount")>
            <form class="stack" method="post" action=action>
                <HiddenField name="key" />
                <input type="hidden" name="payment" value=payment_number />
                <TextField
                    name="amount"
                    label="Amount"
                    kind=InputKind::Decimal
                    hint=format!("Empty means all {refundable}. {explanation}")
                />
                <Checkbox name="restock" label="Put the units back on sale" />
                <button class="button danger">"Yes, refund"</button>
            </form>
        </Disclosure>
    }
}
