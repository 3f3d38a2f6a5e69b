//! The part of one sale that a transaction has read, with the changes made to it.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::{
    change_set::{ChangeSet, LogEntry, SaleChanges},
    snapshot::{PurchaseLimitUsage, SaleSnapshot, VariantInventory},
};
use crate::{
    ids::{PersonId, VariantId},
    order::{Order, OrderEvent, OrderState},
    payment::{Payment, PaymentOptions, Refund},
    rejection::RejectionReason,
    sale::Checkout,
    time::Timestamp,
    waitlist::{Block, BlockKey, EntryState, WaitlistEntry},
};

/// All orders and entries of one person in the sale.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct PersonRecords {
    pub orders: Vec<Order>,
    pub entries: Vec<WaitlistEntry>,
    pub is_invited: bool,
}

/// The owner of a waiting entry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Entrant {
    pub person_id: PersonId,
    pub is_blocked: bool,
}

/// A key that is absent from a map has not been read.
#[derive(Clone, Debug, PartialEq)]
pub struct SaleAggregate {
    pub(super) stored: SaleSnapshot,
    pub(super) sale: SaleSnapshot,
    pub(super) now: Timestamp,
    pub(super) payment_options: PaymentOptions,
    pub(super) checkout: Option<Checkout>,
    pub(super) people: FxHashMap<PersonId, PersonRecords>,
    /// By order number. `None` if there is no such order.
    pub(super) order_owners: FxHashMap<i64, Option<PersonId>>,
    /// By order number.
    pub(super) accounts: FxHashMap<i64, (Vec<Payment>, Vec<Refund>)>,
    /// The owners of the overdue holds that this batch expires.
    pub(super) overdue_owners: Option<Vec<PersonId>>,
    /// By entry number.
    pub(super) entrants: FxHashMap<i64, Entrant>,
    /// By entry number.
    pub(super) draw_ranks: FxHashMap<i64, i64>,
    pub(super) blocks: BTreeMap<BlockKey, Block>,
    /// `blocks` has a value for every block in which someone waits.
    pub(super) has_block_index: bool,
    /// Variants whose `min_waiting_quantity` must be recomputed from `blocks`.
    pub(super) stale_variants: BTreeSet<VariantId>,
    /// The number of entries that this batch has considered for an offer.
    pub(super) candidate_count: usize,
    pub(super) changes: ChangeSet,
}

impl SaleAggregate {
    pub fn new(snapshot: SaleSnapshot, now: Timestamp, payment_options: PaymentOptions) -> Self {
        let mut sale = snapshot.clone();
        if sale.must_freeze_draw(now) {
            sale.freeze_draw();
        }
        Self {
            stored: snapshot,
            sale,
            now,
            payment_options,
            checkout: None,
            people: FxHashMap::default(),
            order_owners: FxHashMap::default(),
            accounts: FxHashMap::default(),
            overdue_owners: None,
            entrants: FxHashMap::default(),
            draw_ranks: FxHashMap::default(),
            blocks: BTreeMap::new(),
            has_block_index: false,
            stale_variants: BTreeSet::new(),
            candidate_count: 0,
            changes: ChangeSet::default(),
        }
    }

    /// Returns the sale with the changes made so far.
    pub fn snapshot(&self) -> &SaleSnapshot {
        &self.sale
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// Returns what must be committed. The sale gets `new_version` if anything has changed.
    pub fn finish(self, new_version: i64) -> SaleChanges {
        let Self { stored: before, sale: mut after, now, mut changes, mut blocks, .. } = self;
        let orders = changes.orders.values().map(|change| &change.after);
        let deadlines = orders.filter(|order| order.state == OrderState::Held).map(|order| order.expires_at);
        // Postponing a sale can leave available units and a waitlist to serve at the new start.
        let start_time = after.terms.window.start_time;
        let must_serve_at_start = now < start_time && after.variants.iter().any(VariantInventory::can_serve_waitlist);
        let serve_at = after.find_servable_variant(now).map(|_| now).or(must_serve_at_start.then_some(start_time));
        after.due_at = deadlines.chain(after.due_at).chain(serve_at).min();
        debug_assert!(after.variants.iter().all(|variant| {
            [variant.stock.available, variant.stock.held, variant.stock.sold].iter().all(|quantity| quantity.0 >= 0)
        }));
        if after != before || changes.is_edited || !changes.orders.is_empty() {
            after.version = new_version;
        }
        blocks.retain(|_, block| block.is_modified);
        changes.blocks = blocks;
        SaleChanges { before, after, now, changes }
    }

    pub(super) fn list_orders(&self, person_id: PersonId) -> &[Order] {
        self.people.get(&person_id).map_or(&[], |records| &records.orders)
    }

    pub(super) fn list_entries(&self, person_id: PersonId) -> &[WaitlistEntry] {
        self.people.get(&person_id).map_or(&[], |records| &records.entries)
    }

    pub(super) fn find_order(&self, person_id: PersonId, number: i64) -> Option<Order> {
        self.list_orders(person_id).iter().find(|order| order.id.number == number).copied()
    }

    pub(super) fn find_waiting_entry(&self, person_id: PersonId) -> Option<WaitlistEntry> {
        self.list_entries(person_id).iter().find(|entry| entry.state == EntryState::Waiting).copied()
    }

    pub(super) fn compute_usage(&self, person_id: PersonId) -> PurchaseLimitUsage {
        let mut usage =
            PurchaseLimitUsage { is_waiting: self.find_waiting_entry(person_id).is_some(), ..Default::default() };
        for order in self.list_orders(person_id) {
            if order.state.counts_against_limit() {
                usage.active_quantity += order.quantity;
            } else {
                usage.released_quantity += order.quantity;
            }
        }
        usage
    }

    pub(super) fn check_invitation(&self, person_id: PersonId) -> Result<(), RejectionReason> {
        let is_allowed =
            !self.sale.terms.invite_only || self.people.get(&person_id).is_some_and(|records| records.is_invited);
        if is_allowed { Ok(()) } else { Err(RejectionReason::NotInvited) }
    }

    pub(super) fn emit_event(&mut self, event: OrderEvent, order: Order) {
        self.changes.events.entry(event).or_default().push(order.id.number);
    }

    pub(super) fn log_order_history(&mut self, order: Order, actor: &str, description: impl Into<String>) {
        let entry = LogEntry { actor: actor.to_owned(), description: description.into() };
        self.changes.order_history.push((order.id.number, entry));
    }

    pub(super) fn log_activity(&mut self, staff: &str, description: String) {
        self.changes.activity.push(LogEntry { actor: staff.to_owned(), description });
    }
}
