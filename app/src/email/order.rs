//! Emails about an order.

use doorbuster_domain::{
    delivery::Delivery,
    order::{OrderDetails, OrderEvent, OrderState},
    payment::PaymentState,
};

use super::Email;
use crate::{
    presentation::{Label, OrderSummaryExt, TimeZoneExt},
    site::Site,
    t,
};

impl Email {
    /// Returns `None` if `event` needs no email, or the order's state has superseded it.
    pub fn for_order_event(site: &Site, details: &OrderDetails, event: OrderEvent) -> Option<Self> {
        let (summary, order) = (&details.summary, details.summary.order);
        let id = order.id;
        let deadline = summary.time_zone.format_localized(order.expires_at);
        let is_held = order.state == OrderState::Held;
        let mut email = match event {
            OrderEvent::Offered if is_held && order.unclaimed => Self::new(
                t!("It is your turn: {sale}", sale = summary.sale_name),
                t!(
                    "You reached the front of the line. Open your order by {time} to claim it, or it passes to the next person.",
                    time = deadline
                ),
            ),
            OrderEvent::PayLater if is_held => {
                let text =
                    t!("Your order is held until {time}. Quote the reference below when you pay.", time = deadline);
                let mut email = Self::new(t!("How to pay for order {order}", order = id), text);
                email
                    .paragraphs
                    .extend(details.checkout.pay_later.iter().map(|pay_later| pay_later.instructions.clone()));
                Self { highlight: details.find_transfer_reference(), ..email }
            }
            OrderEvent::Paid => {
                let mut email = Self::new(
                    t!("Your receipt for order {order}", order = id),
                    t!("Thank you. Your order is confirmed."),
                );
                email
                    .paragraphs
                    .extend((summary.delivery == Delivery::Pickup).then(|| details.checkout.pickup_note.clone()));
                email.facts.push((t!("Date"), summary.time_zone.format_localized(order.created_at)));
                email.facts.extend(
                    details.find_payment(PaymentState::Paid).map(|payment| (t!("Payment"), payment.method.label())),
                );
                email
            }
            OrderEvent::Shipped | OrderEvent::TrackingChanged
                if summary.delivery == Delivery::Ship || !summary.tracking.is_empty() =>
            {
                Self::new(t!("Order {order} has been shipped", order = id), t!("Your order is on its way."))
            }
            OrderEvent::Expired if order.state == OrderState::Expired => Self::new(
                t!("Your hold on {sale} has lapsed", sale = summary.sale_name),
                t!("It was not paid in time, so it went back on sale."),
            ),
            OrderEvent::CancelledByShop => Self::new(
                t!("Order {order} was cancelled", order = id),
                t!("The shop has cancelled this order. You owe nothing."),
            ),
            OrderEvent::Refunded(amount) => Self::new(
                t!("Your refund for order {order}", order = id),
                t!(
                    "We have refunded {amount}. It may take some days to reach you.",
                    amount = summary.format_amount(amount)
                ),
            ),
            OrderEvent::PaymentUnapplied(amount) => Self::new(
                t!("We are returning your payment for order {order}", order = id),
                t!(
                    "Your payment of {amount} came when this order was no longer waiting for one, so all of it goes back to you.",
                    amount = summary.format_amount(amount)
                ),
            ),
            _ => return None,
        };
        email.facts.extend(summary.list_receipt_lines().into_iter().chain(summary.list_delivery_lines()));
        Some(email.with_link(t!("See your order"), site.url(&summary.path())))
    }
}
