//! The record of sales, requests and responses, timed by the test's clock.

use serde_json::Value;

pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// Returns the address fields of the checkout form. They differ by `order_id`, so that a mix-up is detected.
pub fn build_address(order_id: &str) -> [(&'static str, String); 5] {
    [
        ("name", format!("Buyer {order_id}")),
        ("street", format!("Harbour Street {order_id}")),
        ("postcode", "20457".to_owned()),
        ("city", "Hamburg".to_owned()),
        ("country", "DE".to_owned()),
    ]
}

/// The parameters with which a sale was created.
#[derive(Clone, Debug)]
pub struct SaleSpec {
    pub id: String,
    /// The id and initial stock of each variant.
    pub variants: Vec<(String, i64)>,
    pub limit: i64,
    pub start_ms: i64,
    pub end_ms: i64,
    pub is_draw: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ReservationRequest {
    pub variant: String,
    pub quantity: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Reserve {
        reservation: ReservationRequest,
        key: u64,
    },
    Join(ReservationRequest),
    ReadPosition,
    Leave,
    /// The shopper submits the checkout form with the test method. It responds with 303 even if the hold has ended.
    Checkout(String),
    /// The shopper reads the order, which shows whether a checkout has paid it.
    ReadOrder(String),
    /// The merchant records a payment through the API.
    MarkPaid(String),
    Cancel(String),
    /// Refunds and restocks the order.
    Refund(String),
}

/// One request and its response.
#[derive(Clone, Debug)]
pub struct CallRecord {
    pub sale: String,
    pub email: String,
    pub operation: Operation,
    pub sent_ms: i64,
    pub ended_ms: i64,
    /// `None` if no response arrived.
    pub status: Option<u16>,
    pub body: Value,
}

impl CallRecord {
    pub fn succeeded(&self) -> bool {
        matches!(self.status, Some(200 | 201 | 303))
    }

    /// Returns whether the request may have taken effect, or still may.
    pub fn is_indeterminate(&self) -> bool {
        matches!(self.status, None | Some(503))
    }

    /// Returns whether the response shows the order as paid.
    pub fn confirms_payment(&self) -> bool {
        self.succeeded() && self.get_string("state") == Some("paid")
    }

    pub fn get_string(&self, field: &str) -> Option<&str> {
        self.body[field].as_str()
    }
}
