//! A reservation request, retried with one idempotency key until its outcome is known.

use doorbuster_domain::{
    amounts::Quantity,
    ids::{SaleId, VariantId},
    rejection::RejectionReason,
};
use leptos::prelude::*;

use super::browser::{call_with_timeout, sleep_with_jitter};
use crate::server_functions::{ReservationReply, join_waitlist, reserve};

const RETRY_DELAYS_MS: [u32; 6] = [150, 300, 600, 1200, 2000, 3000];

#[derive(Clone, PartialEq)]
pub struct Purchase {
    sale_id: SaleId,
    variant_id: VariantId,
    quantity: Quantity,
    idempotency_key: String,
}

impl Purchase {
    /// Reuses `unconfirmed` if it has the same variant and quantity, so that a second click cannot create a second order.
    pub fn resume_or_create(
        unconfirmed: Option<Self>,
        sale_id: SaleId,
        variant_id: VariantId,
        quantity: Quantity,
    ) -> Self {
        unconfirmed
            .filter(|purchase| (purchase.variant_id, purchase.quantity) == (variant_id, quantity))
            .unwrap_or_else(|| Self { sale_id, variant_id, quantity, idempotency_key: generate_idempotency_key() })
    }

    /// Joining the waitlist needs no key: a repeated request returns the existing entry.
    pub async fn send(&self, is_joining: bool) -> ReservationReply {
        let mut delays = RETRY_DELAYS_MS.into_iter();
        loop {
            let reply = match is_joining {
                true => call_with_timeout(join_waitlist(self.sale_id, self.variant_id, self.quantity)).await,
                false => {
                    call_with_timeout(reserve(
                        self.sale_id,
                        self.variant_id,
                        self.quantity,
                        self.idempotency_key.clone(),
                    ))
                    .await
                }
            };
            let reply = reply.unwrap_or(ReservationReply::Busy);
            // The button is enabled by an estimate of the server's clock, which may be ahead.
            let is_retryable =
                matches!(reply, ReservationReply::Busy | ReservationReply::Rejected(RejectionReason::NotStarted));
            match delays.next() {
                Some(delay_ms) if is_retryable => sleep_with_jitter(delay_ms).await,
                _ => return reply,
            }
        }
    }
}

fn generate_idempotency_key() -> String {
    let mut bytes = [0; 8];
    if let Ok(crypto) = window().crypto() {
        let _ = crypto.get_random_values_with_u8_array(&mut bytes);
    }
    i64::from_le_bytes(bytes).to_string()
}
