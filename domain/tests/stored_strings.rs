//! Serde and strum derive these strings from identifiers. They are stored or public, so a rename must not change them.

use doorbuster_domain::{
    amounts::Money,
    delivery::Delivery,
    live::{Mode, SaleState},
    order::{OrderEvent, OrderState},
    payment::{PaymentMethod, PaymentState, RefundState},
    rejection::RejectionReason,
    role::Role,
    sale::SaleEvent,
    tally::Tally,
    waitlist::EntryState,
};
use serde_json::{json, to_value};

/// The `match` fails to compile when a variant is added without its string.
macro_rules! assert_strings {
    ($type:ident { $($variant:ident = $string:literal),* $(,)? }) => {
        let _ = |value: $type| match value { $($type::$variant => ()),* };
        $(assert_eq!(<&str>::from($type::$variant), $string);)*
    };
    (also_as_json $type:ident { $($variant:ident = $string:literal),* $(,)? }) => {
        assert_strings!($type { $($variant = $string),* });
        $(assert_eq!(to_value($type::$variant).unwrap(), $string);)*
    };
}

#[test]
fn column_values_are_unchanged() {
    assert_strings!(OrderState {
        Held = "held", Paid = "paid", Shipped = "shipped", Expired = "expired", Cancelled = "cancelled",
        Refunded = "refunded", Restocked = "restocked",
    });
    assert_strings!(EntryState { Waiting = "waiting", Served = "served", Dropped = "dropped" });
    assert_strings!(PaymentMethod { Online = "stripe", PayLater = "pay_later", Manual = "by_hand", Test = "test" });
    assert_strings!(PaymentState {
        Open = "open", Processing = "processing", Paid = "paid", Unapplied = "unwanted", Mismatched = "mismatched",
        Closed = "closed",
    });
    assert_strings!(RefundState { Pending = "pending", Done = "done", Failed = "failed" });
    assert_strings!(Role { Reader = "reader", Fulfilment = "fulfilment", Manager = "manager", Owner = "owner" });
    assert_strings!(Tally {
        Paid = "paid", Shipped = "shipped", Expired = "expired", Cancelled = "cancelled", DepletedAt = "gone_at",
        Received = "received", Refunded = "given_back",
    });
}

#[test]
fn api_values_are_unchanged() {
    assert_strings!(also_as_json Mode { Rush = "rush", Draw = "draw" });
    assert_strings!(also_as_json Delivery { None = "none", Pickup = "pickup", Ship = "ship" });
    assert_strings!(also_as_json SaleState {
        Draft = "draft", Upcoming = "upcoming", Open = "open", Paused = "paused", AllHeld = "all_held",
        SoldOut = "sold_out", Ended = "ended",
    });
    assert_strings!(also_as_json RejectionReason {
        NotStarted = "not_started", Ended = "ended", Paused = "paused", LimitReached = "limit_reached",
        TooManyHolds = "too_many_holds", NotEnough = "not_enough", AllHeld = "all_held", SoldOut = "sold_out",
        AlreadyOnWaitlist = "in_line", WaitlistOnly = "line_only", NotInvited = "not_invited",
    });
    assert_strings!(SaleEvent {
        Published = "sale.published", Updated = "sale.updated", Opened = "sale.opened", SoldOut = "sale.sold_out",
        Ended = "sale.ended",
    });
}

#[test]
fn events_in_queued_jobs_are_unchanged() {
    use OrderEvent::*;
    let events = [Held, Offered, PayLater, Paid, Shipped, TrackingChanged, Expired, Cancelled, CancelledByShop];
    let expected =
        ["held", "offered", "pay_later", "paid", "shipped", "retracked", "expired", "cancelled", "cancelled_by_shop"];
    assert_eq!(to_value(events).unwrap(), json!(expected));
    let events = [Refunded(Money(1)), PaymentUnapplied(Money(2))];
    assert_eq!(to_value(events).unwrap(), json!([{ "refunded": 1 }, { "unwanted": 2 }]));
    let events = [SaleEvent::Published, SaleEvent::Updated, SaleEvent::Opened, SaleEvent::SoldOut, SaleEvent::Ended];
    assert_eq!(to_value(events).unwrap(), json!(["published", "updated", "opened", "sold_out", "ended"]));
}
