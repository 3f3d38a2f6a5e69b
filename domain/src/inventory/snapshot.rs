//! A sale's terms and counters at one version, and the rules that depend on nothing else.

use crate::{
    amounts::{Money, Quantity},
    command::ReservationRequest,
    error::{Result, RuleError},
    ids::{SaleId, VariantId},
    live::{Mode, Stock, WaitlistCounts},
    rejection::RejectionReason,
    sale::{DrawStage, Terms},
    time::Timestamp,
    waitlist::RANKS_PER_BLOCK,
};

/// How many times a person may release their whole limit unpaid. Without a bound they could hold units indefinitely.
const MAX_RELEASES_OF_LIMIT: i64 = 5;

#[derive(Clone, Copy, Debug, PartialEq, sqlx::FromRow)]
pub struct VariantInventory {
    pub variant_id: VariantId,
    pub price: Money,
    #[sqlx(flatten)]
    pub stock: Stock,
    #[sqlx(flatten)]
    pub waitlist: WaitlistCounts,
    /// The number of ranks that its waitlist has assigned.
    #[sqlx(rename = "turns")]
    pub rank_count: i64,
    /// The smallest quantity that a ranked entry waits for, or zero if none waits.
    #[sqlx(rename = "least_wanted")]
    pub min_waiting_quantity: Quantity,
}

impl VariantInventory {
    pub fn can_serve_waitlist(&self) -> bool {
        self.min_waiting_quantity.is_positive() && self.min_waiting_quantity <= self.stock.available
    }
}

/// The totals of one person's orders and entries in a sale.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PurchaseLimitUsage {
    /// Held, paid or shipped.
    pub active_quantity: Quantity,
    /// Expired, cancelled or refunded.
    pub released_quantity: Quantity,
    pub is_waiting: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SaleSnapshot {
    pub sale_id: SaleId,
    /// A random value that every change replaces.
    pub version: i64,
    pub terms: Terms,
    pub draw_stage: DrawStage,
    pub order_count: i64,
    pub entry_count: i64,
    /// No hold expires earlier, and the waitlist needs no serving earlier.
    pub due_at: Option<Timestamp>,
    /// In order of id.
    pub variants: Vec<VariantInventory>,
}

impl SaleSnapshot {
    pub fn find_variant(&self, variant_id: VariantId) -> Option<&VariantInventory> {
        self.find_variant_index(variant_id).map(|index| &self.variants[index])
    }

    pub(super) fn find_variant_mut(&mut self, variant_id: VariantId) -> Option<&mut VariantInventory> {
        self.find_variant_index(variant_id).map(|index| &mut self.variants[index])
    }

    fn find_variant_index(&self, variant_id: VariantId) -> Option<usize> {
        self.variants.binary_search_by_key(&variant_id, |variant| variant.variant_id).ok()
    }

    pub fn sum_stock(&self) -> Stock {
        self.variants.iter().map(|variant| variant.stock).sum()
    }

    /// Returns whether the sale's draw has opened and its entries are not frozen yet.
    pub fn must_freeze_draw(&self, now: Timestamp) -> bool {
        let is_open = self.terms.published && now >= self.terms.window.start_time;
        is_open && self.terms.mode == Mode::Draw && self.draw_stage == DrawStage::Entering
    }

    /// The first transaction after the opening freezes the draw, so each entry is either in the draw or behind it.
    pub(super) fn freeze_draw(&mut self) {
        self.draw_stage = if self.entry_count == 0 { DrawStage::Drawn(0) } else { DrawStage::Frozen(self.entry_count) };
        for variant in &mut self.variants {
            // Later entries start a new block, since they may be written before the draw's blocks.
            variant.rank_count = (variant.waitlist.waiting + RANKS_PER_BLOCK - 1) / RANKS_PER_BLOCK * RANKS_PER_BLOCK;
        }
    }

    /// Checks every rule for a new reservation but the invitation, and returns the unit price.
    pub fn check_reservation(
        &self,
        request: &ReservationRequest,
        usage: PurchaseLimitUsage,
        now: Timestamp,
    ) -> Result<Money> {
        let variant = self.find_requested_variant(request)?;
        let has_ended = now >= self.terms.window.end_time;
        if usage.is_waiting && !has_ended {
            return Err(RejectionReason::AlreadyOnWaitlist.into());
        }
        if self.terms.awaits_draw(self.draw_stage) && !has_ended {
            return Err(RejectionReason::WaitlistOnly.into());
        }
        self.check_window(now)?;
        self.check_limit(usage, request.quantity)?;
        let must_wait_behind_draw = self.terms.mode == Mode::Draw
            && variant.min_waiting_quantity.is_positive()
            && variant.stock.available < request.quantity;
        if variant.can_serve_waitlist() || must_wait_behind_draw {
            return Err(RejectionReason::WaitlistOnly.into());
        }
        check_stock(variant.stock, request.quantity)?;
        Ok(variant.price)
    }

    pub(super) fn find_requested_variant(&self, request: &ReservationRequest) -> Result<&VariantInventory> {
        // Simulated shoppers have negative ids, and share no sale with real ones.
        if !self.terms.published || self.terms.rehearsal != (request.participant.shopper_id.0 < 0) {
            return Err(RuleError::NotFound);
        }
        self.find_variant(request.variant_id)
            .ok_or_else(|| RuleError::invalid("variant_id", "This sale has no such variant."))
    }

    pub(super) fn check_window(&self, now: Timestamp) -> Result<(), RejectionReason> {
        let window = self.terms.window;
        if now < window.start_time {
            Err(RejectionReason::NotStarted)
        } else if now >= window.end_time {
            Err(RejectionReason::Ended)
        } else if window.paused {
            Err(RejectionReason::Paused)
        } else {
            Ok(())
        }
    }

    pub(super) fn check_limit(&self, usage: PurchaseLimitUsage, quantity: Quantity) -> Result<(), RejectionReason> {
        let limit = self.terms.limit_per_shopper;
        if usage.active_quantity + quantity > limit {
            Err(RejectionReason::LimitReached)
        } else if usage.released_quantity.0 >= limit.0 * MAX_RELEASES_OF_LIMIT {
            Err(RejectionReason::TooManyHolds)
        } else {
            Ok(())
        }
    }

    /// Returns a variant whose waitlist can be offered units at `now`.
    pub fn find_servable_variant(&self, now: Timestamp) -> Option<&VariantInventory> {
        let is_selling = self.check_window(now).is_ok() && !self.terms.awaits_draw(self.draw_stage);
        self.variants.iter().find(|variant| is_selling && variant.can_serve_waitlist())
    }
}

fn check_stock(stock: Stock, quantity: Quantity) -> Result<(), RejectionReason> {
    if stock.available >= quantity {
        Ok(())
    } else if stock.available.is_positive() {
        Err(RejectionReason::NotEnough)
    } else if stock.held.is_positive() {
        Err(RejectionReason::AllHeld)
    } else {
        Err(RejectionReason::SoldOut)
    }
}
