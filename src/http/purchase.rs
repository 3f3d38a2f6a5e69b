//! The one handler of the buy box's button. The server functions call it with scripts on, and the form with scripts off.

use doorbuster_domain::{
    amounts::Quantity,
    ids::{OrderId, SaleId, VariantId},
};

use crate::{app_state::AppState, identity::Shopper, infra::error::Result};

#[derive(Clone, Copy)]
pub struct Purchase {
    pub sale_id: SaleId,
    pub variant_id: VariantId,
    pub quantity: Quantity,
}

pub enum PurchaseIntent<'a> {
    Reserve { idempotency_key: &'a str },
    JoinWaitlist,
}

pub enum PurchaseOutcome {
    Reserved(OrderId),
    Waitlisted,
}

impl Purchase {
    pub async fn submit(
        self,
        state: &AppState,
        shopper: &Shopper,
        intent: PurchaseIntent<'_>,
    ) -> Result<PurchaseOutcome> {
        let Self { sale_id, variant_id, quantity } = self;
        match intent {
            PurchaseIntent::Reserve { idempotency_key } => {
                let key = Some(idempotency_key.as_bytes());
                let order = state.orders.reserve(shopper, sale_id, variant_id, quantity, key).await?;
                Ok(PurchaseOutcome::Reserved(order.id))
            }
            PurchaseIntent::JoinWaitlist => {
                state.orders.join_waitlist(shopper, sale_id, variant_id, quantity).await?;
                Ok(PurchaseOutcome::Waitlisted)
            }
        }
    }
}
