//! The writes that a batch of commands has caused.

use std::collections::BTreeMap;

use super::snapshot::{SaleSnapshot, VariantInventory};
use crate::{
    delivery::PostalAddress,
    ids::{PersonId, ShopperId},
    order::{Order, OrderEvent},
    payment::{Payment, Refund},
    sale_input::SaleInput,
    tally::Tally,
    time::Timestamp,
    waitlist::{Block, BlockKey, DrawPart, EntryState, WaitlistEntry},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OrderChange {
    /// `None` for a new order.
    pub before: Option<Order>,
    pub after: Order,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EntryChange {
    Insert(WaitlistEntry),
    Update(EntryState),
    Delete,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PaymentChange {
    pub payment: Payment,
    pub is_new: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LogEntry {
    pub actor: String,
    pub description: String,
}

/// A payment that staff must look at.
#[derive(Clone, Debug, PartialEq)]
pub struct Alert {
    pub order_number: i64,
    pub reference: String,
    pub charge: String,
    pub text: String,
}

/// A call to the payment provider that a job must make.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProviderCall {
    OpenCheckout { payment_number: i64 },
    Refund { payment_number: i64 },
}

/// Integer keys are order numbers, unless a field says otherwise.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ChangeSet {
    pub orders: BTreeMap<i64, OrderChange>,
    /// By entry number.
    pub entries: BTreeMap<i64, EntryChange>,
    pub blocks: BTreeMap<BlockKey, Block>,
    pub draw_parts: Vec<DrawPart>,
    /// By order number and payment number.
    pub payments: BTreeMap<(i64, i64), PaymentChange>,
    /// By order number and refund number.
    pub refunds: BTreeMap<(i64, i64), Refund>,
    pub delivery_addresses: BTreeMap<i64, PostalAddress>,
    pub tracking_numbers: BTreeMap<i64, String>,
    pub saved_addresses: BTreeMap<ShopperId, PostalAddress>,
    /// Labels, by shopper and digest.
    pub risk_signals: BTreeMap<(ShopperId, i64), String>,
    pub order_history: Vec<(i64, LogEntry)>,
    pub activity: Vec<LogEntry>,
    /// The orders that each event happened to.
    pub events: BTreeMap<OrderEvent, Vec<i64>>,
    /// Increments.
    pub tallies: BTreeMap<Tally, i64>,
    pub alerts: Vec<Alert>,
    pub provider_calls: Vec<(i64, ProviderCall)>,
    /// Staff have edited the sale.
    pub is_edited: bool,
    /// Sale forms that are open must be reloaded.
    pub increments_revision: bool,
    pub notice: Option<String>,
    /// The listing and the variants' descriptions to store.
    pub revised_input: Option<SaleInput>,
    pub renews_draw_secret: bool,
    pub deletes_sale: bool,
}

/// The result of a batch for one sale.
#[derive(Clone, Debug)]
pub struct SaleChanges {
    pub before: SaleSnapshot,
    pub after: SaleSnapshot,
    pub now: Timestamp,
    pub changes: ChangeSet,
}

impl SaleChanges {
    /// Returns each variant that has changed, as it was and as it is.
    pub fn list_changed_variants(&self) -> impl Iterator<Item = (&VariantInventory, &VariantInventory)> {
        let pairs =
            self.after.variants.iter().filter_map(|after| Some((self.before.find_variant(after.variant_id)?, after)));
        pairs.filter(|(before, after)| before != after)
    }

    /// Returns the owner of each new order and entry.
    pub fn list_new_participants(&self) -> impl Iterator<Item = PersonId> {
        let new_orders = self.changes.orders.values().filter(|change| change.before.is_none());
        let entrants = self.changes.entries.values().filter_map(|change| match change {
            EntryChange::Insert(entry) => Some(entry.person_id),
            EntryChange::Update(_) | EntryChange::Delete => None,
        });
        new_orders.map(|change| change.after.person_id).chain(entrants)
    }

    /// Returns whether new orders have left no unit available.
    pub fn is_depleted(&self) -> bool {
        self.after.order_count > self.before.order_count && !self.after.sum_stock().available.is_positive()
    }

    /// Returns whether the last unit has just been sold.
    pub fn has_sold_out(&self) -> bool {
        let (before, after) = (self.before.sum_stock(), self.after.sum_stock());
        before.sold < before.total() && after.sold == after.total() && after.sold.is_positive()
    }
}
