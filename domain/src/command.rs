//! The commands that change a sale, and their outcomes. `SaleAggregate::apply_batch` applies them.

use crate::{
    amounts::Quantity,
    delivery::PostalAddress,
    ids::{PersonId, ShopperId, Ticket, VariantId},
    order::Order,
    payment::{CheckoutSession, PaymentMethod, PaymentStatus, RefundReport, RefundRequest},
    waitlist::{DrawResult, WaitlistEntry},
};

/// A shopper account, with the person whose limit it shares.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Participant {
    pub shopper_id: ShopperId,
    pub person_id: PersonId,
}

#[derive(Clone, Copy, Debug)]
pub struct ReservationRequest {
    pub participant: Participant,
    pub variant_id: VariantId,
    pub quantity: Quantity,
    /// A digest of the shopper's id and idempotency key.
    pub idempotency_key: Option<i64>,
}

/// Who acts on an order. Callers check staff roles.
#[derive(Clone, Debug)]
pub enum Actor {
    /// Gets `NotFound` for another account's order.
    Shopper(Participant),
    /// Holds the name for the order history and the activity log.
    Staff(String),
    Provider,
}

/// The button that a shopper pressed at the checkout.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CheckoutChoice {
    Pay(PaymentMethod),
    ConfirmFree,
    SaveAddress,
}

#[derive(Clone, Debug)]
pub enum OrderAction {
    /// Starts the time to pay for a hold that the waitlist offered.
    Claim,
    Cancel,
    /// Saves `address`, and starts or makes the payment.
    CheckOut {
        choice: CheckoutChoice,
        address: Box<PostalAddress>,
    },
    MarkPaid,
    Refund(RefundRequest),
    Restock,
    CorrectAddress(Box<PostalAddress>),
    /// `session` is `Err`, with the reason, if the provider did not create one.
    RecordCheckoutSession {
        payment_number: i64,
        session: Result<CheckoutSession, String>,
    },
    ApplyPaymentStatus {
        payment_number: i64,
        status: PaymentStatus,
        refunds: Vec<RefundReport>,
    },
}

/// An edit that leaves a sale's listing and its set of variants as they are.
#[derive(Clone, Debug)]
pub enum SaleAdjustment {
    SetPaused(bool),
    /// An empty text removes the notice.
    SetNotice(String),
    AdjustStock {
        variant_id: VariantId,
        delta: Quantity,
    },
}

/// Random values are part of the command, so that applying it is deterministic.
#[derive(Clone, Debug)]
pub enum Command {
    Reserve(ReservationRequest),
    JoinWaitlist(ReservationRequest, Ticket),
    LeaveWaitlist(Participant),
    /// `random_seed` determines the reference of a bank transfer.
    UpdateOrder {
        number: i64,
        actor: Actor,
        action: OrderAction,
        random_seed: u64,
    },
    /// Ships all orders or none. Each parcel is an order number with its tracking number.
    ShipOrders {
        staff: String,
        parcels: Vec<(i64, String)>,
    },
    /// Removes `participants` from the waitlist, and cancels their holds if `cancels_holds`.
    RemoveParticipants {
        staff: String,
        participants: Vec<Participant>,
        cancels_holds: bool,
    },
    /// `description` is the start of the activity log's entry.
    AdjustSale {
        staff: String,
        description: String,
        adjustment: SaleAdjustment,
    },
    /// Does what the passing of time requires: expires overdue holds, freezes a draw and serves the waitlist.
    Expire,
    FinishDraw(DrawResult),
}

impl Command {
    /// Returns the request of a command that asks for units, as opposed to one that finishes a purchase.
    pub fn as_request(&self) -> Option<&ReservationRequest> {
        match self {
            Self::Reserve(request) | Self::JoinWaitlist(request, _) => Some(request),
            _ => None,
        }
    }

    /// Returns whether the command competes with the waitlist for available units, as a late payment does.
    pub(crate) fn may_take_units(&self) -> bool {
        self.as_request().is_some()
            || matches!(
                self,
                Self::UpdateOrder { action: OrderAction::MarkPaid | OrderAction::ApplyPaymentStatus { .. }, .. }
            )
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct OrderUpdate {
    /// The order after the action.
    pub order: Order,
    /// Whether the action changed the order's state.
    pub is_changed: bool,
    /// The numbers of the payments that are processing or have a pending refund. Empty for actions on no payment.
    pub unsettled_payments: Vec<i64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Reserved(Order),
    Joined(WaitlistEntry),
    /// Holds the shopper's latest entry.
    Left(Option<WaitlistEntry>),
    OrderUpdated(OrderUpdate),
    Done,
}
