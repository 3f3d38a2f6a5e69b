//! The rules of refunds.

use super::Account;
use crate::{
    amounts::Money,
    error::{Result, RuleError},
    inventory::aggregate::SaleAggregate,
    order::{OrderEvent, OrderState},
    payment::{Payment, PaymentMethod, PaymentState, Refund, RefundReport, RefundRequest, RefundState, RefundStatus},
};

impl Account {
    pub fn refund(&mut self, sale: &mut SaleAggregate, request: RefundRequest) -> Result<()> {
        if request.idempotency_key.is_some()
            && self.refunds.iter().any(|refund| refund.idempotency_key == request.idempotency_key)
        {
            return Ok(());
        }
        let is_requested = |payment: &&Payment| match request.payment_number {
            Some(number) => payment.number == number && payment.is_received(),
            None => payment.state == PaymentState::Paid,
        };
        // An order for free goods has none.
        let payment = self.payments.iter().find(is_requested).cloned();
        if payment.is_none() && (request.payment_number.is_some() || !self.order.state.was_paid()) {
            return Err(RuleError::conflict(
                "not_paid",
                "This order has not been paid, so there is nothing to refund.",
            ));
        }
        let refundable = payment.as_ref().map_or(Money::ZERO, |payment| payment.compute_refundable(&self.refunds));
        if request.amount.is_some_and(|amount| amount <= Money::ZERO || amount > refundable) {
            let message =
                format!("Enter an amount above zero. What is left to refund is {}.", self.format_amount(refundable));
            return Err(RuleError::invalid("amount", message));
        }
        // An unapplied payment bought no units.
        let restock = request.restock && payment.as_ref().is_none_or(|payment| payment.state == PaymentState::Paid);
        let Some(payment) = payment.as_ref().filter(|_| refundable > Money::ZERO) else {
            // With no money to move, all that remains is to close the order: now, or when its last refund is done.
            let number = payment.map(|payment| payment.number);
            let is_pending =
                |refund: &&mut Refund| Some(refund.payment_number) == number && refund.state == RefundState::Pending;
            match self.refunds.iter_mut().rfind(is_pending) {
                Some(pending) => pending.restock |= restock,
                None if request.payment_number.is_none() || restock => self.close_order(sale, restock),
                None => {}
            }
            return Ok(());
        };
        let amount = request.amount.unwrap_or(refundable);
        let index = self.add_refund(sale, payment.number, amount);
        self.refunds[index].restock = restock;
        self.refunds[index].idempotency_key = request.idempotency_key;
        match payment.method {
            PaymentMethod::Online => self.history.push(format!(
                "Asked {} to refund {}",
                sale.payment_options.provider_name,
                self.format_amount(amount)
            )),
            _ => self.finish_refund(sale, index),
        }
        Ok(())
    }

    /// Moves no money, even if a refund has failed since the order was closed. Restocking again changes nothing.
    pub fn restock(&mut self, sale: &mut SaleAggregate) -> Result<()> {
        if !self.order.can_be_restocked() && self.order.state != OrderState::Restocked {
            return Err(RuleError::conflict("not_refunded", "Only a refunded or free order can be restocked."));
        }
        self.close_order(sale, true);
        Ok(())
    }

    pub fn apply_refund_report(&mut self, sale: &mut SaleAggregate, payment_number: i64, report: &RefundReport) {
        if !self.payments.iter().any(|payment| payment.number == payment_number && payment.is_received()) {
            return;
        }
        let is_reported = |refund: &Refund| match &refund.reference {
            Some(_) => refund.reference == report.reference,
            None => refund.payment_number == payment_number && Some(refund.number) == report.number,
        };
        let index = self.refunds.iter().position(is_reported).unwrap_or_else(|| {
            self.history.push(format!(
                "A refund of {} was made at {}",
                self.format_amount(report.amount),
                sale.payment_options.provider_name
            ));
            self.add_refund(sale, payment_number, report.amount)
        });
        let refund = &mut self.refunds[index];
        refund.reference.clone_from(&report.reference);
        match (refund.state, &report.status) {
            (RefundState::Pending, RefundStatus::Done) => self.finish_refund(sale, index),
            // A bank can return a refund days after the provider reported it as done.
            (RefundState::Pending | RefundState::Done, RefundStatus::Failed(reason)) => {
                refund.state = RefundState::Failed;
                refund.failure = Some(reason.clone());
                self.report_problem(
                    sale,
                    payment_number,
                    format!("Refund {} of {} failed: {reason}", index + 1, self.format_amount(report.amount)),
                );
            }
            _ => {}
        }
    }

    /// Returns its index.
    pub(super) fn add_refund(&mut self, sale: &SaleAggregate, payment_number: i64, amount: Money) -> usize {
        self.refunds.push(Refund {
            number: self.refunds.len() as i64 + 1,
            payment_number,
            amount,
            state: RefundState::Pending,
            restock: false,
            reference: None,
            failure: None,
            idempotency_key: None,
            created_at: sale.now,
        });
        self.refunds.len() - 1
    }

    fn finish_refund(&mut self, sale: &mut SaleAggregate, index: usize) {
        self.refunds[index].state = RefundState::Done;
        let Refund { payment_number, amount, restock, .. } = self.refunds[index];
        self.history.push(format!("Refunded {}", self.format_amount(amount)));
        if self.payments.iter().any(|paid| paid.number == payment_number && paid.state == PaymentState::Paid) {
            sale.emit_event(OrderEvent::Refunded(amount), self.order);
            let done = self
                .refunds
                .iter()
                .filter(|refund| refund.payment_number == payment_number && refund.state == RefundState::Done);
            if restock || done.map(|refund| refund.amount).sum::<Money>() >= self.order.total() {
                self.close_order(sale, restock);
            }
        }
    }

    fn close_order(&mut self, sale: &mut SaleAggregate, restock: bool) {
        let closed = sale.close_refunded_order(self.order, restock);
        if closed.state == OrderState::Restocked && self.order.state != closed.state {
            self.history.push("Put the units back on sale".to_owned());
        }
        self.order = closed;
    }
}
