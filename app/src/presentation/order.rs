//! Order labels and receipts.

use doorbuster_domain::{
    amounts::Money,
    delivery::Delivery,
    order::{OrderState, OrderSummary},
    payment::PaymentMethod,
};

use super::{AddressExt, CurrencyExt, Label};
use crate::t;

impl Label for OrderState {
    fn label(self) -> String {
        match self {
            Self::Held => t!("Held"),
            Self::Paid => t!("Paid"),
            Self::Shipped => t!("Shipped"),
            Self::Expired => t!("Expired"),
            Self::Cancelled => t!("Cancelled"),
            Self::Refunded | Self::Restocked => t!("Refunded"),
        }
    }
}

impl Label for PaymentMethod {
    fn label(self) -> String {
        match self {
            Self::Online => t!("Online payment"),
            Self::PayLater => t!("Transfer or at pickup"),
            Self::Manual => t!("Paid to the shop"),
            Self::Test => t!("Test payment, no money moved"),
        }
    }
}

pub trait OrderSummaryExt {
    /// The path of the shopper's order page.
    fn path(&self) -> String;

    fn format_amount(&self, amount: Money) -> String;

    fn format_total(&self) -> String;

    /// Returns the receipt as label and value pairs.
    fn list_receipt_lines(&self) -> Vec<(String, String)>;

    /// Returns the address and the tracking number as label and value pairs.
    fn list_delivery_lines(&self) -> Vec<(String, String)>;
}

impl OrderSummaryExt for OrderSummary {
    fn path(&self) -> String {
        format!("/orders/{}", self.order.id)
    }

    fn format_amount(&self, amount: Money) -> String {
        self.order.currency.format_localized(amount)
    }

    fn format_total(&self) -> String {
        self.format_amount(self.order.total())
    }

    fn list_receipt_lines(&self) -> Vec<(String, String)> {
        let order = self.order;
        let mut lines = vec![
            (t!("Order"), order.id.to_string()),
            (self.describe_goods(), self.format_amount(order.unit_price * order.quantity)),
        ];
        if self.delivery == Delivery::Ship {
            lines.push((t!("Shipping"), self.format_amount(order.shipping)));
        }
        lines.push((t!("Total"), self.format_total()));
        if order.tax_rate.0 > 0 {
            let tax = order.tax_rate.compute_included_tax(order.total());
            lines.push((t!("Includes {rate}% tax", rate = order.tax_rate), self.format_amount(tax)));
        }
        if self.refunded > Money::ZERO {
            lines.push((t!("Refunded"), self.format_amount(self.refunded)));
        }
        lines
    }

    fn list_delivery_lines(&self) -> Vec<(String, String)> {
        let label = if self.delivery == Delivery::Pickup { t!("Picked up by") } else { t!("Ship to") };
        let address = self.address.iter().map(|address| (label.clone(), address.format_lines()));
        address.chain((!self.tracking.is_empty()).then(|| (t!("Tracking"), self.tracking.clone()))).collect()
    }
}
