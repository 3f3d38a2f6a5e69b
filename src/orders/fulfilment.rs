//! Shipping orders and correcting their addresses.

use std::collections::{BTreeMap, HashMap};

use doorbuster_domain::{
    command::{Actor, OrderAction},
    delivery::PostalAddress,
    ids::{OrderId, SaleId},
    order::{OrderState, OrderSummary},
    role::Role,
};

use super::{ORDERS_PER_CHUNK, Orders};
use crate::{
    identity::Operator,
    infra::error::{Error, Result},
};

pub const MAX_TRACKING_CHARS: usize = 300;

impl Orders {
    /// Accepts any country, including one that the sale does not ship to.
    pub async fn correct_address(&self, operator: &Operator, id: OrderId, address: PostalAddress) -> Result<()> {
        operator.require_role(Role::Fulfilment)?;
        let action = OrderAction::CorrectAddress(Box::new(address));
        self.inventory.update_order(id, Actor::Staff(operator.name.clone()), action).await.map(drop)
    }

    /// Marks paid orders shipped, and updates the tracking numbers of shipped ones. Returns how many changed.
    ///
    /// If one order cannot be shipped, none is. Repeating the call changes nothing and sends no email.
    pub async fn ship(&self, operator: &Operator, tracking_numbers: &BTreeMap<OrderId, String>) -> Result<usize> {
        operator.require_role(Role::Fulfilment)?;
        if tracking_numbers.values().any(|tracking| tracking.chars().count() > MAX_TRACKING_CHARS) {
            return Err(Error::invalid("tracking", format!("Keep this to {MAX_TRACKING_CHARS} characters.")));
        }
        let ids = Vec::from_iter(tracking_numbers.keys().copied());
        let summaries: HashMap<OrderId, OrderSummary> =
            self.load_summaries(&ids).await?.into_iter().map(|summary| (summary.order.id, summary)).collect();

        let mut parcels_by_sale: BTreeMap<SaleId, Vec<(i64, String)>> = BTreeMap::new();
        for (id, tracking) in tracking_numbers {
            let summary = summaries.get(id).ok_or(Error::NotFound)?;
            match summary.order.state {
                OrderState::Shipped if tracking.is_empty() || *tracking == summary.tracking => {}
                OrderState::Paid | OrderState::Shipped => {
                    parcels_by_sale.entry(id.sale_id).or_default().push((id.number, tracking.clone()));
                }
                state => {
                    let message = format!("Order {id} is {}, so nothing was marked shipped.", state.code());
                    return Err(Error::conflict("not_paid", message));
                }
            }
        }
        for (sale_id, parcels) in &parcels_by_sale {
            for chunk in parcels.chunks(ORDERS_PER_CHUNK) {
                self.inventory.ship_orders(*sale_id, operator.name.clone(), chunk.to_vec()).await?;
            }
        }
        Ok(parcels_by_sale.values().map(Vec::len).sum())
    }
}
