//! The address and payment form of a held order.

use doorbuster_domain::{
    amounts::Money,
    delivery::Delivery,
    order::OrderDetails,
    payment::{PaymentMethod, PaymentState},
};
use leptos::{either::Either, prelude::*};

use super::layout::{PolicyLinks, list_policies};
use crate::{
    components::{AddressFields, ErrorMessage},
    presentation::{OrderSummaryExt, format_duration},
    t,
};

#[component]
pub fn Checkout(details: OrderDetails, mut payment_methods: Vec<PaymentMethod>) -> impl IntoView {
    let (summary, checkout) = (&details.summary, &details.checkout);
    if details.find_payment(PaymentState::Processing).is_some() {
        let message = t!("Your bank is working on the payment. We mail you the receipt when it arrives.");
        return view! { <p class="callout">{message}</p> }.into_any();
    }
    let transfer = details.find_transfer_reference().map(|reference| {
        let instructions = checkout.pay_later.as_ref().map(|pay_later| pay_later.instructions.clone());
        view! { <TransferInstructions instructions=instructions.unwrap_or_default() reference /> }
    });
    payment_methods.retain(|method| *method != PaymentMethod::PayLater || transfer.is_none());
    let buttons = if summary.order.total() == Money::ZERO {
        view! { <SubmitButton choice="free" label=t!("Confirm order") is_primary=true /> }.into_any()
    } else if !payment_methods.is_empty() {
        let buttons = payment_methods.into_iter().enumerate().map(|(index, method)| {
            let (label, is_primary) = (format_pay_label(&details, method), index == 0 && transfer.is_none());
            view! { <SubmitButton choice=method.into() label is_primary /> }
        });
        buttons.collect_view().into_any()
    } else if transfer.is_some() {
        return transfer.into_any();
    } else {
        view! {
            <p class="callout">{t!("This sale is not paid for on this page. The shop will tell you how to pay.")}</p>
            {(summary.delivery != Delivery::None).then(|| view! { <SubmitButton choice="save" label=t!("Save address") /> })}
        }
        .into_any()
    };
    let was_declined = details
        .payments
        .last()
        .is_some_and(|payment| payment.method == PaymentMethod::Online && payment.state == PaymentState::Closed);
    view! {
        {was_declined.then(|| view! {
            <p class="callout warn">{t!("That payment did not go through. Your hold stands, so you can try again.")}</p>
        })}
        {transfer}
        <form class="sheet" method="post" action=format!("{}/pay", summary.path())>
            {(summary.delivery == Delivery::Pickup).then(|| view! {
                <p class="typed">{t!("For pickup: {place}", place = checkout.pickup_note)}</p>
            })}
            {(summary.delivery == Delivery::Ship).then(|| view! { <h2>{t!("Delivery address")}</h2> })}
            <AddressFields delivery=summary.delivery countries=checkout.countries.clone() />
            <ErrorMessage name="do" />
            {buttons}
            {(!list_policies().is_empty()).then(|| view! {
                <div class="policies">{t!("By ordering you accept:")}<PolicyLinks /></div>
            })}
        </form>
    }
    .into_any()
}

#[component]
fn TransferInstructions(instructions: String, reference: String) -> impl IntoView {
    view! {
        <section class="sheet">
            <h2>{t!("How to pay")}</h2>
            <p class="typed">{instructions}</p>
            <p>{t!("Quote this reference:")}</p>
            <p class="highlight">{reference}</p>
        </section>
    }
}

/// Submits `choice` as the field `do`. On a phone, the primary button is fixed to the bottom of the screen.
#[component]
fn SubmitButton(choice: &'static str, label: String, #[prop(optional)] is_primary: bool) -> impl IntoView {
    let class = if is_primary { "button primary large" } else { "button large" };
    let button = view! { <button class=class name="do" value=choice>{label}</button> };
    if is_primary { Either::Left(view! { <div class="buy-bar">{button}</div> }) } else { Either::Right(button) }
}

fn format_pay_label(details: &OrderDetails, method: PaymentMethod) -> String {
    let total = details.summary.format_total();
    match (method, &details.checkout.pay_later) {
        (PaymentMethod::Test, _) => t!("Test payment of {total}: no money moves", total = total),
        (PaymentMethod::PayLater, Some(pay_later)) if details.summary.delivery != Delivery::Pickup => {
            t!("Pay by transfer, within {time}", time = format_duration(pay_later.seconds))
        }
        (PaymentMethod::PayLater, Some(pay_later)) => {
            t!("Pay by transfer or at pickup, within {time}", time = format_duration(pay_later.seconds))
        }
        _ => t!("Pay {total}", total = total),
    }
}
