//! A waitlist position, estimated from the counters in the sale's live feed.

use doorbuster_domain::live::{LiveSale, SaleState, WaitlistCounts};

use crate::{presentation::format_count, server_functions::WaitlistPosition, t};

impl WaitlistPosition {
    /// Until the waitlist reaches this entry's rank, every served entry was ahead of it.
    fn estimate_position(&self, current: WaitlistCounts) -> Option<i64> {
        let (rank, position) = self.rank_and_position?;
        let served_ahead = if current.next_rank <= rank { (current.served - self.counts.served).max(0) } else { 0 };
        Some((position - served_ahead).max(1))
    }

    /// Whether the draw is done, the entry may have been served, or a tenth of the entries ahead may have left.
    pub fn is_stale(&self, sale: &LiveSale) -> bool {
        let Some(current) = sale.find_variant(self.variant_id).map(|variant| variant.waitlist) else { return false };
        let Some(((rank, _), position)) = self.rank_and_position.zip(self.estimate_position(current)) else {
            return !sale.awaits_draw;
        };
        let dropped = current.dropped - self.counts.dropped;
        (current.next_rank > rank && (current.served > self.counts.served || dropped > 0)) || dropped > position / 10
    }

    /// Returns a headline with the position, and an explanation of what happens next.
    pub fn describe(&self, sale: &LiveSale, state: SaleState) -> (String, String) {
        let (stock, counts) =
            sale.find_variant(self.variant_id).map(|variant| (variant.stock, variant.waitlist)).unwrap_or_default();
        let headline = match self.estimate_position(counts) {
            Some(position) => t!("You are number {position} in line", position = format_count(position)),
            None if state == SaleState::Upcoming => t!("You are in the draw"),
            None => t!("The draw is being made…"),
        };
        let explanation = if state == SaleState::Ended {
            t!("The sale ended before your turn came.")
        } else if self.rank_and_position.is_none() {
            t!("All entries are shuffled at the opening, so being early gains nothing. We mail you if your turn comes.")
        } else if stock.available + stock.held < self.quantity {
            t!(
                "Sold out. Your turn can come only if the shop adds stock, so there is no need to wait here: we would mail you."
            )
        } else {
            t!(
                "Held by others and not yet paid: {count}. Any that come back go to the line first. We mail you if you are away.",
                count = format_count(stock.held.0)
            )
        };
        (headline, explanation)
    }
}
