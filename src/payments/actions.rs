//! The payment actions of shoppers and staff.

use doorbuster_domain::{
    command::{Actor, CheckoutChoice, OrderAction},
    delivery::PostalAddress,
    ids::OrderId,
    order::OrderSummary,
    payment::RefundRequest,
    role::Role,
};

use super::Payments;
use crate::{
    identity::{Operator, Shopper},
    infra::error::Result,
};

impl Payments {
    /// Saves the address, and starts or completes the payment. A validation error leaves the order held.
    pub async fn check_out(
        &self,
        shopper: &Shopper,
        id: OrderId,
        choice: CheckoutChoice,
        address: PostalAddress,
    ) -> Result<()> {
        let action = OrderAction::CheckOut { choice, address: Box::new(address) };
        self.inventory.update_order(id, Actor::Shopper(shopper.participant()), action).await.map(drop)
    }

    pub async fn mark_paid(&self, operator: &Operator, id: OrderId) -> Result<OrderSummary> {
        self.update_as_manager(operator, id, OrderAction::MarkPaid).await?;
        self.orders.load_summary(id).await
    }

    /// A refund through the provider is pending when this returns. Any other is done.
    pub async fn refund(&self, operator: &Operator, id: OrderId, request: RefundRequest) -> Result<OrderSummary> {
        self.update_as_manager(operator, id, OrderAction::Refund(request)).await?;
        self.orders.load_summary(id).await
    }

    pub async fn restock(&self, operator: &Operator, id: OrderId) -> Result<()> {
        self.update_as_manager(operator, id, OrderAction::Restock).await
    }

    async fn update_as_manager(&self, operator: &Operator, id: OrderId, action: OrderAction) -> Result<()> {
        operator.require_role(Role::Manager)?;
        self.inventory.update_order(id, Actor::Staff(operator.name.clone()), action).await.map(drop)
    }
}
