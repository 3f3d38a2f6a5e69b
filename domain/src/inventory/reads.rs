//! The data that an aggregate asks for, and the methods that load it.

use super::aggregate::{Entrant, SaleAggregate};
use crate::{
    amounts::Quantity,
    ids::PersonId,
    order::{Order, OrderState},
    payment::{Payment, Refund},
    sale::Checkout,
    time::Timestamp,
    waitlist::{BlockKey, Slot, WaitlistEntry},
};

/// Small enough that the sale's other commands get a turn between batches.
pub const MAX_EXPIRIES_PER_BATCH: usize = 2000;

/// Each field names the `SaleAggregate` methods that supply it. Values may repeat.
#[derive(Debug, Default, PartialEq)]
pub struct Reads {
    /// `load_person` for each, then `load_order`, `load_entry` and `load_invitation` for what is stored.
    pub person_ids: Vec<PersonId>,
    /// Order numbers, for `load_order_owner`.
    pub order_owners: Vec<i64>,
    /// Order numbers, for `load_account`.
    pub accounts: Vec<i64>,
    /// Entry numbers, for `load_entrant`.
    pub entrants: Vec<i64>,
    /// Entry numbers, for `load_draw_rank`.
    pub draw_ranks: Vec<i64>,
    /// `load_block`.
    pub blocks: Vec<BlockKey>,
    /// `load_block_index`.
    pub block_index: bool,
    /// `load_checkout`.
    pub checkout: bool,
    /// `load_earliest_holds`.
    pub earliest_holds: bool,
}

impl Reads {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl SaleAggregate {
    /// Marks the person as read. For a person with no stored records, nothing more is needed.
    pub fn load_person(&mut self, person_id: PersonId) {
        self.people.entry(person_id).or_default();
    }

    /// Expires the order if it is an overdue hold, whichever command it was read for.
    pub fn load_order(&mut self, order: Order) {
        self.people.entry(order.person_id).or_default().orders.push(order);
        if order.state == OrderState::Held && order.expires_at <= self.now {
            self.set_order_state(order, OrderState::Expired);
        }
    }

    pub fn load_entry(&mut self, entry: WaitlistEntry) {
        self.people.entry(entry.person_id).or_default().entries.push(entry);
    }

    pub fn load_invitation(&mut self, person_id: PersonId) {
        self.people.entry(person_id).or_default().is_invited = true;
    }

    /// `person_id` is `None` if the sale has no order `number`.
    pub fn load_order_owner(&mut self, number: i64, person_id: Option<PersonId>) {
        self.order_owners.insert(number, person_id);
    }

    /// `payments` and `refunds` are in order of number.
    pub fn load_account(&mut self, order_number: i64, payments: Vec<Payment>, refunds: Vec<Refund>) {
        self.accounts.entry(order_number).or_insert((payments, refunds));
    }

    pub fn load_entrant(&mut self, entry_number: i64, person_id: PersonId, is_blocked: bool) {
        self.entrants.insert(entry_number, Entrant { person_id, is_blocked });
    }

    pub fn load_draw_rank(&mut self, entry_number: i64, rank: i64) {
        self.draw_ranks.insert(entry_number, rank);
    }

    pub fn load_block(&mut self, key: BlockKey, stored_slots: Vec<Slot>) {
        let block = self.blocks.entry(key).or_default();
        if !block.is_loaded {
            block.slots.splice(..0, stored_slots);
            (block.is_loaded, block.stored_min_quantity) = (true, None);
        }
    }

    /// `index` has the smallest waiting quantity of each stored block in which someone waits.
    pub fn load_block_index(&mut self, index: impl IntoIterator<Item = (BlockKey, Quantity)>) {
        for (key, min_quantity) in index {
            let block = self.blocks.entry(key).or_default();
            block.stored_min_quantity = (!block.is_loaded).then_some(min_quantity);
        }
        self.has_block_index = true;
    }

    pub fn load_checkout(&mut self, checkout: Checkout) {
        self.checkout = Some(checkout);
    }

    /// `holds` has the owner and deadline of the first `MAX_EXPIRIES_PER_BATCH + 1` stored holds, earliest first.
    pub fn load_earliest_holds(&mut self, holds: &[(PersonId, Timestamp)]) {
        let overdue_count = holds.partition_point(|(_, deadline)| *deadline <= self.now).min(MAX_EXPIRIES_PER_BATCH);
        self.sale.due_at = holds.get(overdue_count).map(|(_, deadline)| *deadline);
        self.overdue_owners = Some(holds[..overdue_count].iter().map(|(person_id, _)| *person_id).collect());
    }

    /// Returns whether the person is loaded, and adds them to `reads` if not.
    pub(super) fn require_person(&self, person_id: PersonId, reads: &mut Reads) -> bool {
        let is_loaded = self.people.contains_key(&person_id);
        if !is_loaded {
            reads.person_ids.push(person_id);
        }
        is_loaded
    }

    /// Adds to `reads` what is missing to find the order `number` without knowing its owner.
    pub(super) fn require_order(&self, number: i64, reads: &mut Reads) {
        match self.order_owners.get(&number) {
            None => reads.order_owners.push(number),
            Some(Some(person_id)) => _ = self.require_person(*person_id, reads),
            Some(None) => {}
        }
    }

    /// Returns the order `number` once `require_order` asks for nothing more.
    pub(super) fn find_order_by_number(&self, number: i64) -> Option<Order> {
        self.find_order((*self.order_owners.get(&number)?)?, number)
    }
}
