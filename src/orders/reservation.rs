//! Reserving, and joining and leaving a waitlist. Each call returns only after its commit.

use doorbuster_domain::{
    amounts::Quantity,
    command::ReservationRequest,
    digest::compute_fingerprint,
    ids::{SaleId, VariantId},
    order::Order,
    waitlist::{EntryState, WaitlistEntry},
};

use super::{Orders, shopper_status::EntryStatus};
use crate::{
    identity::Shopper,
    infra::error::{Error, Result},
};

const MAX_IDEMPOTENCY_KEY_BYTES: usize = 255;

impl Orders {
    /// A retry with the same `idempotency_key` returns the first call's order.
    pub async fn reserve(
        &self,
        shopper: &Shopper,
        sale_id: SaleId,
        variant_id: VariantId,
        quantity: Quantity,
        idempotency_key: Option<&[u8]>,
    ) -> Result<Order> {
        if idempotency_key.is_some_and(|key| !(1..=MAX_IDEMPOTENCY_KEY_BYTES).contains(&key.len())) {
            let message = format!("A key has 1 to {MAX_IDEMPOTENCY_KEY_BYTES} characters.");
            return Err(Error::invalid("Idempotency-Key", message));
        }
        let idempotency_key = idempotency_key.map(|key| compute_fingerprint(&shopper.id.0.to_le_bytes(), key));
        let participant = shopper.participant();
        self.inventory.reserve(sale_id, ReservationRequest { participant, variant_id, quantity, idempotency_key }).await
    }

    pub async fn join_waitlist(
        &self,
        shopper: &Shopper,
        sale_id: SaleId,
        variant_id: VariantId,
        quantity: Quantity,
    ) -> Result<WaitlistEntry> {
        let participant = shopper.participant();
        let request = ReservationRequest { participant, variant_id, quantity, idempotency_key: None };
        self.inventory.join_waitlist(sale_id, request).await
    }

    /// Returns the status afterwards, which is `None` unless the shopper's entry had been served. It is idempotent.
    pub async fn leave_waitlist(&self, shopper: &Shopper, sale_id: SaleId) -> Result<Option<EntryStatus>> {
        self.catalog.get_published_sale(sale_id).await?;
        match self.inventory.leave_waitlist(sale_id, shopper.participant()).await? {
            Some(entry) if entry.state != EntryState::Dropped => self.get_entry_status(shopper, sale_id).await,
            _ => Ok(None),
        }
    }
}
