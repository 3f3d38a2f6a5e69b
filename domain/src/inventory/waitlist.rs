//! The rules of the waitlist. Each variant has its own, and the entries of a draw get its first ranks.

use super::{
    aggregate::{Entrant, SaleAggregate},
    change_set::EntryChange,
    reads::Reads,
    snapshot::VariantInventory,
};
use crate::{
    amounts::Quantity,
    command::{Participant, ReservationRequest},
    error::{Result, RuleError},
    ids::{Ticket, VariantId},
    live::Mode,
    rejection::RejectionReason,
    sale::DrawStage,
    waitlist::{Block, BlockKey, DrawPart, DrawResult, EntryState, RANKS_PER_BLOCK, Slot, WaitlistEntry},
};

/// Joining and leaving could otherwise add rows without limit.
const MAX_ENTRIES_PER_PERSON: usize = 20;
/// The next batch serves the rest. Until then, reservations are rejected with `WaitlistOnly`.
const MAX_CANDIDATES_PER_BATCH: usize = 2000;
/// Entries read beyond those that the stock covers, in case some are no longer allowed to buy.
const SPARE_CANDIDATE_COUNT: usize = 16;

impl SaleAggregate {
    /// Joining again returns the same entry, as long as it waits or its offer stands.
    pub(super) fn join_waitlist(&mut self, request: &ReservationRequest, ticket: Ticket) -> Result<WaitlistEntry> {
        let &ReservationRequest { participant: Participant { shopper_id, person_id }, variant_id, quantity, .. } =
            request;
        let variant = *self.sale.find_requested_variant(request)?;
        let usage = self.compute_usage(person_id);
        let limit_check = self.sale.check_limit(usage, quantity);
        let is_current = |entry: &&WaitlistEntry| {
            let offer = self.list_orders(person_id).iter().find(|order| order.entry_number == Some(entry.number));
            let has_offer = offer
                .is_some_and(|order| order.state.counts_against_limit() && (order.unclaimed || limit_check.is_err()));
            entry.shopper_id == shopper_id && (entry.state == EntryState::Waiting || has_offer)
        };
        if let Some(entry) = self.list_entries(person_id).iter().filter(is_current).max_by_key(|entry| entry.number) {
            return Ok(*entry);
        }
        if !self.is_taking_draw_entries() {
            self.sale.check_window(self.now)?;
        }
        if usage.is_waiting {
            return Err(RejectionReason::AlreadyOnWaitlist.into());
        }
        limit_check?;
        self.check_invitation(person_id)?;
        if self.list_entries(person_id).len() >= MAX_ENTRIES_PER_PERSON {
            return Err(RejectionReason::TooManyHolds.into());
        }

        self.sale.entry_count += 1;
        let (number, state) = (self.sale.entry_count, EntryState::Waiting);
        let rank = (!self.is_taking_draw_entries()).then_some(variant.rank_count);
        let entry = WaitlistEntry { number, ticket, variant_id, shopper_id, person_id, quantity, state, rank };
        self.update_variant(variant_id, |variant| variant.waitlist.waiting += 1);
        if let Some(rank) = rank {
            self.append_slot(entry, rank);
        }
        self.people.entry(person_id).or_default().entries.push(entry);
        self.changes.entries.insert(number, EntryChange::Insert(entry));
        Ok(entry)
    }

    fn is_taking_draw_entries(&self) -> bool {
        self.sale.terms.mode == Mode::Draw && self.sale.draw_stage == DrawStage::Entering
    }

    fn append_slot(&mut self, entry: WaitlistEntry, rank: i64) {
        let block = self.blocks.entry(BlockKey::for_rank(entry.variant_id, rank)).or_default();
        // No row is stored yet for a block's first rank, so there is nothing to load.
        block.is_loaded |= rank % RANKS_PER_BLOCK == 0;
        block.is_modified = true;
        block.slots.push(Slot::new(entry.number, entry.quantity));
        // A blocked shopper fails authentication before reaching the waitlist.
        self.entrants.insert(entry.number, Entrant { person_id: entry.person_id, is_blocked: false });
        self.update_variant(entry.variant_id, |variant| {
            variant.rank_count += 1;
            if !variant.min_waiting_quantity.is_positive() || entry.quantity < variant.min_waiting_quantity {
                variant.min_waiting_quantity = entry.quantity;
            }
        });
    }

    pub(super) fn find_latest_entry(&self, participant: Participant) -> Option<WaitlistEntry> {
        let entries = self.list_entries(participant.person_id).iter();
        entries.filter(|entry| entry.shopper_id == participant.shopper_id).max_by_key(|entry| entry.number).copied()
    }

    /// Returns the entry that leaving would drop. Fails with `Busy` while the frozen entries are being ranked.
    pub(super) fn find_leaving_entry(&self, participant: Participant) -> Result<Option<WaitlistEntry>> {
        let entry =
            self.find_waiting_entry(participant.person_id).filter(|entry| entry.shopper_id == participant.shopper_id);
        if entry.is_some() && matches!(self.sale.draw_stage, DrawStage::Frozen(_)) {
            Err(RuleError::Busy)
        } else {
            Ok(entry)
        }
    }

    /// Returns `None` before the draw, and for a draw's entry whose rank is not loaded.
    fn find_rank(&self, entry: WaitlistEntry) -> Option<i64> {
        let find_unwritten_rank = || {
            let part = self.changes.draw_parts.get(DrawPart::find_index(entry.number) as usize)?;
            DrawPart::decode_rank(&part.ranks, entry.number)
        };
        entry.rank.or_else(|| self.draw_ranks.get(&entry.number).copied()).or_else(find_unwritten_rank)
    }

    /// Adds to `reads` what is missing for `leave_waitlist`.
    pub(super) fn require_waitlist_slot(&self, participant: Participant, reads: &mut Reads) {
        if self.require_person(participant.person_id, reads)
            && !self.is_taking_draw_entries()
            && let Ok(Some(entry)) = self.find_leaving_entry(participant)
        {
            reads.block_index |= !self.has_block_index;
            match self.find_rank(entry).map(|rank| BlockKey::for_rank(entry.variant_id, rank)) {
                None => reads.draw_ranks.push(entry.number),
                Some(key) if self.blocks.get(&key).is_some_and(|block| block.is_loaded) => {}
                Some(key) => reads.blocks.push(key),
            }
        }
    }

    /// Returns whether the shopper was waiting.
    pub(super) fn leave_waitlist(&mut self, participant: Participant) -> Result<bool> {
        let Some(entry) = self.find_leaving_entry(participant)? else { return Ok(false) };
        self.close_entry(entry, self.find_rank(entry), EntryState::Dropped);
        Ok(true)
    }

    /// `rank` is `None` before the draw. Such an entry is deleted, so that the draw's entries are exactly its rows.
    fn close_entry(&mut self, entry: WaitlistEntry, rank: Option<i64>, state: EntryState) {
        self.update_variant(entry.variant_id, |VariantInventory { waitlist, .. }| {
            waitlist.waiting -= 1;
            *if state == EntryState::Served { &mut waitlist.served } else { &mut waitlist.dropped } += 1;
        });
        let entries = &mut self.people.entry(entry.person_id).or_default().entries;
        entries.retain(|other| other.number != entry.number);
        let is_stored = entry.number <= self.stored.entry_count;
        let Some(rank) = rank else {
            self.changes.entries.remove(&entry.number);
            self.changes.entries.extend(is_stored.then_some((entry.number, EntryChange::Delete)));
            return;
        };
        let closed = WaitlistEntry { state, ..entry };
        entries.push(closed);
        let change = if is_stored { EntryChange::Update(state) } else { EntryChange::Insert(closed) };
        self.changes.entries.insert(entry.number, change);
        let block = self.blocks.entry(BlockKey::for_rank(entry.variant_id, rank)).or_default();
        block.slots[(rank % RANKS_PER_BLOCK) as usize] = Slot::default();
        block.is_modified = true;
        self.stale_variants.insert(entry.variant_id);
    }

    /// Offers available units in rank order. An entry for more than is available keeps its rank and blocks nobody.
    ///
    /// Returns early, having added to `reads`, if data is missing.
    pub(super) fn serve_waitlist(&mut self, reads: &mut Reads) {
        loop {
            self.refresh_min_quantities();
            let servable = self.sale.find_servable_variant(self.now).copied();
            let Some(variant) = servable.filter(|_| self.candidate_count < MAX_CANDIDATES_PER_BATCH) else { return };
            let Some(candidates) = self.find_candidates(variant, reads) else { return };
            self.candidate_count += candidates.len();
            candidates.into_iter().for_each(|(rank, entrant)| self.offer_units(variant.variant_id, rank, entrant));
        }
    }

    /// Returns the ranks and owners of the first entries that fit in `variant`'s available stock, from one block.
    fn find_candidates(&mut self, variant: VariantInventory, reads: &mut Reads) -> Option<Vec<(i64, Entrant)>> {
        if !self.has_block_index {
            reads.block_index = true;
            return None;
        }
        let available = variant.stock.available;
        let fits = |block: &Block| block.find_min_quantity().is_some_and(|quantity| quantity <= available);
        let Some((&key, block)) = self.list_blocks(variant.variant_id).find(|(_, block)| fits(block)) else {
            self.stale_variants.insert(variant.variant_id);
            return Some(Vec::new());
        };
        if !block.is_loaded {
            reads.blocks.push(key);
            return None;
        }
        let ranked_slots = (key.index * RANKS_PER_BLOCK..).zip(&block.slots);
        let fitting = ranked_slots.filter(|(_, slot)| slot.is_waiting() && i64::from(slot.quantity) <= available.0);
        let (mut candidates, mut is_complete) = (Vec::new(), true);
        let max_count =
            (available.0 as usize + SPARE_CANDIDATE_COUNT).min(MAX_CANDIDATES_PER_BATCH - self.candidate_count);
        for (rank, slot) in fitting.take(max_count) {
            match self.entrants.get(&slot.entry_number.into()) {
                Some(entrant) if self.require_person(entrant.person_id, reads) => candidates.push((rank, *entrant)),
                Some(_) => is_complete = false,
                None => {
                    reads.entrants.push(slot.entry_number.into());
                    is_complete = false;
                }
            }
        }
        is_complete.then_some(candidates)
    }

    /// Creates a hold for the entrant, or drops their entry if they are no longer allowed to buy.
    fn offer_units(&mut self, variant_id: VariantId, rank: i64, Entrant { person_id, is_blocked }: Entrant) {
        let (Some(entry), Some(&variant)) = (self.find_waiting_entry(person_id), self.sale.find_variant(variant_id))
        else {
            return;
        };
        let WaitlistEntry { shopper_id, quantity, .. } = entry;
        if quantity > variant.stock.available {
            return;
        }
        self.update_variant(variant_id, |variant| {
            variant.waitlist.next_rank = variant.waitlist.next_rank.max(rank + 1)
        });
        let rule_check =
            self.sale.check_limit(self.compute_usage(person_id), quantity).and(self.check_invitation(person_id));
        if is_blocked || rule_check.is_err() {
            return self.close_entry(entry, Some(rank), EntryState::Dropped);
        }
        let participant = Participant { shopper_id, person_id };
        let request = ReservationRequest { participant, variant_id, quantity, idempotency_key: None };
        self.create_order(&request, variant.price, Some(entry.number));
        self.close_entry(entry, Some(rank), EntryState::Served);
    }

    /// Does nothing if another process has stored the draw already.
    pub(super) fn finish_draw(&mut self, result: &DrawResult) {
        if self.sale.draw_stage != DrawStage::Frozen(result.frozen_count) {
            return;
        }
        self.sale.draw_stage = DrawStage::Drawn(result.frozen_count);
        self.changes.draw_parts.clone_from(&result.parts);
        for (key, slots) in &result.blocks {
            self.blocks.insert(
                *key,
                Block { slots: slots.clone(), is_loaded: true, is_modified: true, stored_min_quantity: None },
            );
            self.stale_variants.insert(key.variant_id);
        }
    }

    fn refresh_min_quantities(&mut self) {
        while let Some(variant_id) = self.stale_variants.pop_first() {
            let min_quantity = self.list_blocks(variant_id).filter_map(|(_, block)| block.find_min_quantity()).min();
            self.update_variant(variant_id, |variant| {
                variant.min_waiting_quantity = min_quantity.unwrap_or(Quantity::ZERO)
            });
        }
    }

    fn list_blocks(&self, variant_id: VariantId) -> impl Iterator<Item = (&BlockKey, &Block)> {
        self.blocks.range(BlockKey { variant_id, index: 0 }..BlockKey { variant_id, index: i64::MAX })
    }

    fn update_variant(&mut self, variant_id: VariantId, update: impl FnOnce(&mut VariantInventory)) {
        if let Some(variant) = self.sale.find_variant_mut(variant_id) {
            update(variant);
        }
    }
}
