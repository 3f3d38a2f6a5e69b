//! A sale's draw, as published for verification.

use bytes::Bytes;
use doorbuster_domain::{
    draw::{PublishedDraw, compute_commitment},
    ids::{SaleId, Ticket},
    live::Mode,
    sale::{DrawStage, Sale},
};

use super::Catalog;
use crate::{
    infra::error::{Error, Result},
    inventory::draw::load_draw_secret,
};

impl Catalog {
    /// Returns a `PublishedDraw` as JSON. Fails with `NotFound` for a sale in rush mode.
    pub async fn get_published_draw(&self, id: SaleId) -> Result<Bytes> {
        let sale = self.get_published_sale(id).await?;
        let commitment = sale.commitment.clone();
        match (sale.terms.mode, sale.draw_stage) {
            (Mode::Rush, _) => Err(Error::NotFound),
            (Mode::Draw, DrawStage::Drawn(_)) => self.draws.get(commitment, || self.load_completed_draw(&sale)).await,
            (Mode::Draw, _) => {
                Ok(serde_json::to_vec(&PublishedDraw { commitment, secret: None, tickets: None })?.into())
            }
        }
    }

    async fn load_completed_draw(&self, sale: &Sale) -> Result<Bytes> {
        let parts: Vec<Vec<u8>> = sqlx::query_scalar("SELECT tickets FROM draw_parts WHERE sale_id = ? ORDER BY part")
            .bind(sale.id)
            .fetch_all(self.database.pool()?)
            .await?;
        let secret = load_draw_secret(&self.database, sale.id).await?;
        let commitment = compute_commitment(&secret);
        // A draw without entries can restart with a new secret, which must not be revealed for a stale `sale`.
        if commitment != sale.commitment {
            return Err(Error::Busy);
        }
        let serialize = move || {
            let encoded_tickets = parts.iter().flat_map(|part| part.as_chunks().0);
            let tickets = encoded_tickets.map(|bytes| Ticket(i64::from_le_bytes(*bytes)).to_string()).collect();
            serde_json::to_vec(&PublishedDraw { commitment, secret: Some(secret), tickets: Some(tickets) })
        };
        Ok(tokio::task::spawn_blocking(serialize).await.map_err(Error::internal)??.into())
    }
}
