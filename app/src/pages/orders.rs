//! A shopper's own orders.

use doorbuster_domain::{
    delivery::Delivery,
    order::{OrderDetails, OrderState, OrderSummary},
    payment::{PaymentMethod, PaymentState},
};
use leptos::{either::Either, prelude::*};

use super::{
    address::build_address_form,
    backend::OrderPageData,
    checkout::Checkout,
    layout::{ColumnLayout, StorefrontLayout},
    route::{load_page, parse_path_parameter},
};
use crate::{
    components::{Badge, ConfirmButton, Facts, PostButton, Thumbnail},
    form::provide_form,
    islands::{Deadline, LocalTime},
    layout::Bundle,
    presentation::{Label, OrderSummaryExt, TimeZoneExt},
    t,
};

#[component]
pub fn OrderListRoute() -> impl IntoView {
    load_page(|backend| async move {
        let (email, orders) = backend.list_orders().await?;
        Ok(view! { <OrderListPage email orders /> })
    })
}

#[component]
fn OrderListPage(email: String, orders: Vec<OrderSummary>) -> impl IntoView {
    let list = if orders.is_empty() {
        Either::Left(view! { <p class="empty">{t!("No orders yet.")} " " <a href="/">{t!("See all sales")}</a></p> })
    } else {
        let rows = orders.into_iter().map(|summary| view! { <OrderListItem summary /> }).collect_view();
        Either::Right(view! { <ul class="stack plain-list">{rows}</ul> })
    };
    view! {
        <ColumnLayout title=t!("My orders")>
            <div class="account-line">
                <p class="muted">{t!("Signed in as {email}.", email = email)}</p>
                <a href="/address">{t!("Delivery address")}</a>
                <PostButton action="/sign-out" class="link" label=t!("Sign out") />
            </div>
            {list}
        </ColumnLayout>
    }
}

#[component]
fn OrderListItem(summary: OrderSummary) -> impl IntoView {
    let order = summary.order;
    let subtitle = format!("{} {} · {}", t!("Order"), order.id, summary.format_total());
    view! {
        <li>
            <a class="sheet order-row" href=summary.path()>
                <Thumbnail image=summary.image />
                <span><strong>{summary.describe_goods()}</strong><span class="muted">{subtitle}</span></span>
                <Badge state=order.state.code() label=order.state.label() />
            </a>
        </li>
    }
}

#[component]
pub fn OrderRoute() -> impl IntoView {
    load_page(|backend| async move {
        let OrderPageData { details, payment_methods, address } =
            backend.load_order_page(parse_path_parameter("id")?).await?;
        provide_form(build_address_form(&address));
        Ok(view! { <OrderPage details payment_methods /> })
    })
}

/// While the order is held, this page is the checkout.
#[component]
pub fn OrderPage(details: OrderDetails, payment_methods: Vec<PaymentMethod>) -> impl IntoView {
    let (summary, order) = (details.summary.clone(), details.summary.order);
    let is_held = order.state == OrderState::Held;
    let (title, explanation) = describe_order_state(&details);
    let unapplied_payment_notice = details.find_payment(PaymentState::Unapplied).map(|payment| {
        t!(
            "Your payment of {amount} came when this order was no longer waiting for one, so all of it goes back to you.",
            amount = summary.format_amount(payment.amount)
        )
    });
    let mut rows = summary.list_receipt_lines();
    rows.insert(1, (t!("For"), summary.email.clone()));
    rows.extend(details.find_payment(PaymentState::Paid).map(|payment| (t!("Payment"), payment.method.label())));
    if !is_held {
        rows.extend(summary.list_delivery_lines());
    }
    let sale_zone_text = summary.time_zone.format_localized(order.expires_at);
    view! {
        <StorefrontLayout title=title.clone() bundle=Some(Bundle::Core)>
            <div class=if is_held { "column checkout" } else { "column" }>
                <div class="order-lead" data-state=order.state.code()>
                    <Badge state=order.state.code() label=order.state.label() />
                    <h1>{title}</h1>
                    {is_held.then(|| view! {
                        <Deadline time=order.expires_at />
                        <p>{t!("It is yours until")} " " <LocalTime time=order.expires_at sale_zone_text /></p>
                    })}
                    <p class="typed">{explanation}</p>
                    {unapplied_payment_notice.map(|notice| view! { <p class="callout">{notice}</p> })}
                </div>
                <div class="sheet">
                    <div class="order-row"><Thumbnail image=summary.image /><strong>{summary.sale_name.clone()}</strong></div>
                    <Facts rows />
                </div>
                {is_held.then(|| view! { <div class="stack"><Checkout details payment_methods /></div> })}
                <div class="actions">
                    <a class="button" href=format!("/sales/{}", order.id.sale_id)>{t!("Back to the sale")}</a>
                    {is_held.then(|| view! {
                        <ConfirmButton
                            label=t!("Cancel this order")
                            consequence=t!("It goes back on sale at once, and someone else may take it.")
                            action=format!("{}/cancel", summary.path())
                            confirmation=t!("Yes, cancel it")
                        />
                    })}
                </div>
            </div>
        </StorefrontLayout>
    }
}

/// Returns the page's title and the sentence below it.
fn describe_order_state(details: &OrderDetails) -> (String, String) {
    let delivery = details.summary.delivery;
    match details.summary.order.state {
        OrderState::Held => (t!("You got it"), t!("Unpaid by then, it goes back on sale.")),
        OrderState::Paid if delivery == Delivery::Pickup => {
            (t!("It is yours"), t!("For pickup: {place}", place = details.checkout.pickup_note))
        }
        OrderState::Paid => (t!("It is yours"), t!("Thank you. Your order is confirmed.")),
        OrderState::Shipped if delivery == Delivery::Ship => {
            (t!("It is on its way"), t!("Your order has left the shop."))
        }
        OrderState::Shipped => (t!("It is yours"), t!("Your order has been handed over.")),
        OrderState::Expired => (t!("This hold ran out"), t!("It was not paid in time, so it went back on sale.")),
        OrderState::Cancelled => (t!("This order is cancelled"), t!("It went back on sale. You owe nothing.")),
        OrderState::Refunded | OrderState::Restocked => {
            (t!("This order is refunded"), t!("The money may take some days to reach you."))
        }
    }
}
