//! Reading, claiming and cancelling an order on behalf of its shopper or of staff.

use doorbuster_domain::{
    command::{Actor, OrderAction},
    ids::OrderId,
    order::{Order, OrderDetails, OrderState, OrderSummary},
    role::Role,
};
use futures_util::future::join_all;

use super::{ORDERS_PER_CHUNK, Orders};
use crate::{
    identity::{Operator, Shopper},
    infra::error::{Error, Result},
};

/// The authenticated sender of a request. A shopper gets `NotFound` for another shopper's order.
pub enum Caller {
    Shopper(Shopper),
    Operator(Operator),
}

impl Orders {
    /// A shopper's read also claims the order, if the waitlist has offered it.
    pub async fn get_summary(&self, caller: &Caller, id: OrderId) -> Result<OrderSummary> {
        let mut summary = self.load_summary(id).await?;
        self.authorize_and_claim(caller, &mut summary.order).await?;
        Ok(summary)
    }

    /// A shopper's read also claims the order, if the waitlist has offered it.
    pub async fn get_details(&self, caller: &Caller, id: OrderId) -> Result<OrderDetails> {
        let mut details = self.load_details(id).await?;
        self.authorize_and_claim(caller, &mut details.summary.order).await?;
        Ok(details)
    }

    async fn authorize_and_claim(&self, caller: &Caller, order: &mut Order) -> Result<()> {
        match caller {
            Caller::Operator(_) => Ok(()),
            Caller::Shopper(shopper) if shopper.id == order.shopper_id => self.claim_if_offered(shopper, order).await,
            Caller::Shopper(_) => Err(Error::NotFound),
        }
    }

    /// Claims `order` if it is an unclaimed offer, and updates it to the result.
    pub(super) async fn claim_if_offered(&self, shopper: &Shopper, order: &mut Order) -> Result<()> {
        if order.state == OrderState::Held && order.unclaimed {
            let actor = Actor::Shopper(shopper.participant());
            *order = self.inventory.update_order(order.id, actor, OrderAction::Claim).await?.order;
        }
        Ok(())
    }

    pub async fn cancel(&self, caller: &Caller, id: OrderId) -> Result<Order> {
        let actor = match caller {
            Caller::Shopper(shopper) => Actor::Shopper(shopper.participant()),
            Caller::Operator(operator) => {
                operator.require_role(Role::Manager)?;
                Actor::Staff(operator.name.clone())
            }
        };
        Ok(self.inventory.update_order(id, actor, OrderAction::Cancel).await?.order)
    }

    /// Reads the summary concurrently with the command, which changes only the summary's `order`.
    pub async fn cancel_and_get_summary(&self, caller: &Caller, id: OrderId) -> Result<OrderSummary> {
        let (order, summary) = tokio::join!(self.cancel(caller, id), self.load_summary(id));
        Ok(OrderSummary { order: order?, ..summary? })
    }

    /// Cancels those of `ids` that are held, and returns their count.
    pub async fn cancel_many(&self, operator: &Operator, ids: &[OrderId]) -> Result<usize> {
        operator.require_role(Role::Manager)?;
        let cancel =
            |id: &OrderId| self.inventory.update_order(*id, Actor::Staff(operator.name.clone()), OrderAction::Cancel);
        let mut cancelled_count = 0;
        for chunk in ids.chunks(ORDERS_PER_CHUNK) {
            for result in join_all(chunk.iter().map(cancel)).await {
                match result {
                    Ok(update) if update.is_changed && update.order.state == OrderState::Cancelled => {
                        cancelled_count += 1;
                    }
                    Ok(_) | Err(Error::NotFound | Error::Conflict { .. }) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(cancelled_count)
    }
}
