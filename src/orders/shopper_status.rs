//! A shopper's status in one sale. Reading it claims any hold that the waitlist has offered them.

use doorbuster_app::server_functions::{ActiveOrder, ShopperStatus};
use doorbuster_domain::{
    delivery::Delivery,
    ids::{OrderId, SaleId, Ticket},
    order::OrderState,
    sale::Sale,
    waitlist::EntryState,
};

use super::{
    Orders,
    participation::{Participation, ParticipationKey},
};
use crate::{identity::Shopper, infra::error::Result};

/// A waitlist entry that is waiting or has been served.
pub struct EntryStatus {
    pub ticket: Ticket,
    /// From 1, among those who wait for the same variant. `None` before the draw, and once served.
    pub position: Option<i64>,
    /// The order that was offered to the entry.
    pub order_id: Option<OrderId>,
}

impl Orders {
    pub async fn get_shopper_status(&self, shopper: &Shopper, sale_id: SaleId) -> Result<ShopperStatus> {
        let sale = self.catalog.get_published_sale(sale_id).await?;
        let Participation { position, mut orders, lacks_address, .. } =
            self.get_participation(shopper, &sale, sale.terms.delivery == Delivery::Ship).await?;
        orders.retain(|order| order.state.counts_against_limit());
        let own_orders = orders.iter().filter(|order| order.shopper_id == shopper.id);
        let shown_order = own_orders.max_by_key(|order| (order.state == OrderState::Held, order.id));
        Ok(ShopperStatus {
            email: shopper.email.clone(),
            active_quantity: orders.iter().map(|order| order.quantity).sum(),
            order: shown_order.map(|order| ActiveOrder {
                id: order.id,
                deadline: (order.state == OrderState::Held).then_some(order.expires_at),
            }),
            waitlist_position: position,
            lacks_address,
        })
    }

    /// Returns `None` if the shopper has no entry, or their latest one was dropped.
    pub async fn get_entry_status(&self, shopper: &Shopper, sale_id: SaleId) -> Result<Option<EntryStatus>> {
        let sale = self.catalog.get_published_sale(sale_id).await?;
        let participation = self.get_participation(shopper, &sale, false).await?;
        let order_id = participation.find_offered_order().map(|order| order.id);
        let position =
            participation.position.and_then(|position| position.rank_and_position).map(|(_, position)| position);
        let entry = participation.entry.filter(|entry| entry.state != EntryState::Dropped);
        Ok(entry.map(|entry| EntryStatus { ticket: entry.ticket, position, order_id }))
    }

    async fn get_participation(
        &self,
        shopper: &Shopper,
        sale: &Sale,
        should_check_address: bool,
    ) -> Result<Participation> {
        let participant = shopper.participant();
        let key =
            ParticipationKey { sale_id: sale.id, currency: sale.terms.currency, participant, should_check_address };
        let mut participation = self.participations.load(key).await?;
        for order in participation.orders.iter_mut().filter(|order| order.shopper_id == shopper.id) {
            self.claim_if_offered(shopper, order).await?;
        }
        Ok(participation)
    }
}
