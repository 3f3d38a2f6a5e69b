//! The rules of one order's payments and refunds.
//!
//! A provider's reports repeat and arrive out of order, so each state moves in one direction only.

mod refunds;

use super::{
    aggregate::SaleAggregate,
    change_set::{Alert, PaymentChange, ProviderCall},
};
use crate::{
    amounts::Money,
    error::{Result, RuleError},
    order::{Order, OrderEvent, OrderState},
    payment::{CheckoutSession, Payment, PaymentMethod, PaymentState, PaymentStatus, Refund, RefundState},
    tally::Tally,
};

/// Each declined card may cost the shop a fee, and thieves test stolen cards by retrying.
const MAX_PAYMENTS_PER_ORDER: usize = 20;

/// A working copy of an order's payments and refunds.
#[derive(Clone, Debug)]
pub(super) struct Account {
    pub order: Order,
    payments: Vec<Payment>,
    refunds: Vec<Refund>,
    /// Descriptions to add to the order's history.
    history: Vec<String>,
}

impl SaleAggregate {
    /// Runs `update` on a copy of the order's account, and records the differences if it succeeds.
    pub(super) fn update_account(
        &mut self,
        order: Order,
        actor: &str,
        update: impl FnOnce(&mut Account, &mut Self) -> Result<()>,
    ) -> Result<()> {
        let number = order.id.number;
        let (payments, refunds) = self.accounts.get(&number).cloned().unwrap_or_default();
        let before = Account { order, payments, refunds, history: Vec::new() };
        let mut after = before.clone();
        update(&mut after, self)?;

        for (index, payment) in
            after.payments.iter().enumerate().filter(|(_, payment)| !before.payments.contains(payment))
        {
            let is_new = index >= before.payments.len();
            let key = (number, payment.number);
            let is_unwritten = is_new || self.changes.payments.get(&key).is_some_and(|change| change.is_new);
            self.changes.payments.insert(key, PaymentChange { payment: payment.clone(), is_new: is_unwritten });
            if is_new && payment.method == PaymentMethod::Online {
                self.changes
                    .provider_calls
                    .push((number, ProviderCall::OpenCheckout { payment_number: payment.number }));
            }
        }
        for (index, refund) in after.refunds.iter().enumerate().filter(|(_, refund)| !before.refunds.contains(refund)) {
            self.changes.refunds.insert((number, refund.number), refund.clone());
            if index >= before.refunds.len() && refund.state == RefundState::Pending {
                self.changes
                    .provider_calls
                    .push((number, ProviderCall::Refund { payment_number: refund.payment_number }));
            }
        }
        self.add_to_tally(Tally::Received, (after.sum_received() - before.sum_received()).0);
        self.add_to_tally(Tally::Refunded, (after.sum_refunded() - before.sum_refunded()).0);
        after.history.into_iter().for_each(|description| self.log_order_history(order, actor, description));
        self.accounts.insert(number, (after.payments, after.refunds));
        Ok(())
    }

    pub(super) fn list_unsettled_payments(&self, order_number: i64) -> Vec<i64> {
        let Some((payments, refunds)) = self.accounts.get(&order_number) else { return Vec::new() };
        let processing = payments.iter().filter(|payment| payment.state == PaymentState::Processing);
        let pending_refunds = refunds.iter().filter(|refund| refund.state == RefundState::Pending);
        processing.map(|payment| payment.number).chain(pending_refunds.map(|refund| refund.payment_number)).collect()
    }

    /// Returns how long the sale lets a slow payment keep its hold, counted from the reservation.
    fn get_pay_later_seconds(&self) -> Option<i64> {
        Some(self.checkout.as_ref()?.pay_later.as_ref()?.seconds)
    }
}

impl Account {
    fn sum_received(&self) -> Money {
        self.payments.iter().filter(|payment| payment.is_received()).map(|payment| payment.amount).sum()
    }

    fn sum_refunded(&self) -> Money {
        self.refunds.iter().filter(|refund| refund.state == RefundState::Done).map(|refund| refund.amount).sum()
    }

    fn find_payment(&mut self, number: i64) -> Result<&mut Payment> {
        self.payments.iter_mut().find(|payment| payment.number == number).ok_or(RuleError::NotFound)
    }

    fn find_pending_index(&self, method: PaymentMethod) -> Option<usize> {
        self.payments.iter().position(|payment| payment.method == method && payment.is_pending())
    }

    fn format_amount(&self, amount: Money) -> String {
        self.order.currency.format(amount)
    }

    /// Returns the new payment's index.
    fn add_payment(&mut self, sale: &SaleAggregate, method: PaymentMethod) -> usize {
        self.payments.push(Payment {
            number: self.payments.len() as i64 + 1,
            method,
            state: PaymentState::Open,
            amount: self.order.total(),
            reference: None,
            charge: None,
            url: None,
            created_at: sale.now,
        });
        self.payments.len() - 1
    }

    /// Pressing Pay again leads to the same checkout session, until that one has failed.
    pub fn begin_online_payment(&mut self, sale: &SaleAggregate) -> Result<()> {
        if self.find_pending_index(PaymentMethod::Online).is_none() {
            if self.payments.len() >= MAX_PAYMENTS_PER_ORDER {
                return Err(RuleError::RateLimited);
            }
            self.add_payment(sale, PaymentMethod::Online);
        }
        Ok(())
    }

    /// Records the choice of a bank transfer or of payment at pickup, and extends the hold.
    pub fn begin_transfer(&mut self, sale: &mut SaleAggregate, reference: String) {
        if self.find_pending_index(PaymentMethod::PayLater).is_none() {
            let index = self.add_payment(sale, PaymentMethod::PayLater);
            self.payments[index].reference = Some(reference);
            self.order = sale.extend_hold(self.order, sale.get_pay_later_seconds().unwrap_or_default());
            sale.emit_event(OrderEvent::PayLater, self.order);
            self.history.push("Chose to pay by transfer or at pickup".to_owned());
        }
    }

    pub fn mark_paid(&mut self, sale: &mut SaleAggregate) -> Result<()> {
        self.pay_directly(sale, PaymentMethod::Manual)
    }

    /// Pays without a provider, or confirms a free order. Paying a paid order succeeds and changes nothing.
    pub fn pay_directly(&mut self, sale: &mut SaleAggregate, method: PaymentMethod) -> Result<()> {
        if matches!(self.order.state, OrderState::Paid | OrderState::Shipped) {
            return Ok(());
        }
        self.order = sale.pay_order(self.order)?;
        if self.order.total() == Money::ZERO {
            self.history.push("Confirmed, with nothing to pay".to_owned());
            return Ok(());
        }
        let transfer_index =
            self.find_pending_index(PaymentMethod::PayLater).filter(|_| method == PaymentMethod::Manual);
        let index = transfer_index.unwrap_or_else(|| self.add_payment(sale, method));
        self.payments[index].state = PaymentState::Paid;
        let action = if method == PaymentMethod::Test { "Made a test payment" } else { "Marked paid" };
        self.history.push(format!("{action}: {}", self.format_amount(self.order.total())));
        Ok(())
    }

    /// The first session that is recorded for a payment stays.
    pub fn record_checkout_session(
        &mut self,
        sale: &mut SaleAggregate,
        number: i64,
        session: &Result<CheckoutSession, String>,
    ) -> Result<()> {
        let payment = self.find_payment(number)?;
        match session {
            _ if payment.reference.is_some() => {}
            Ok(session) => {
                (payment.reference, payment.url) = (Some(session.reference.clone()), Some(session.url.clone()))
            }
            Err(reason) => {
                if self.order.state == OrderState::Held {
                    let (provider, id) = (sale.payment_options.provider_name, self.order.id);
                    self.alert_staff(
                        sale,
                        number,
                        format!("{provider} would not open a checkout for order {id}: {reason}"),
                    );
                }
                self.apply_payment_status(sale, number, &PaymentStatus::Closed(reason.clone()))?;
            }
        }
        Ok(())
    }

    pub fn apply_payment_status(
        &mut self,
        sale: &mut SaleAggregate,
        number: i64,
        status: &PaymentStatus,
    ) -> Result<()> {
        use PaymentState::{Closed, Open, Processing};
        let payment = self.find_payment(number)?;
        let state = match (payment.state, status) {
            (Open, PaymentStatus::Processing) => {
                if let Some(seconds) = sale.get_pay_later_seconds().filter(|_| self.order.state == OrderState::Held) {
                    self.order = sale.extend_hold(self.order, seconds);
                }
                self.history.push("The shopper's bank is processing the payment".to_owned());
                Processing
            }
            (Open | Processing, PaymentStatus::Closed(reason)) => {
                self.history.push(format!("An online payment ended unpaid: {reason}"));
                Closed
            }
            (Open | Processing | Closed, PaymentStatus::Paid { charge, amount }) => {
                payment.charge = Some(charge.clone());
                let amount_due = payment.amount;
                self.receive_payment(sale, number, amount_due, *amount)
            }
            (state, _) => state,
        };
        self.find_payment(number)?.state = state;
        Ok(())
    }

    fn receive_payment(
        &mut self,
        sale: &mut SaleAggregate,
        number: i64,
        amount_due: Money,
        amount: Option<Money>,
    ) -> PaymentState {
        let (total, state) = (self.format_amount(amount_due), self.order.state);
        if amount != Some(amount_due) {
            let provider = sale.payment_options.provider_name;
            let text = format!(
                "A payment came in another amount or currency than the {total} that was due. It was not applied: look at it in {provider}."
            );
            self.report_problem(sale, number, text);
            return PaymentState::Mismatched;
        }
        let Ok(order) = sale.pay_order(self.order) else {
            self.add_refund(sale, number, amount_due);
            sale.emit_event(OrderEvent::PaymentUnapplied(amount_due), self.order);
            let text = format!(
                "A payment of {total} came when the order was {} and could not take it. It is being refunded.",
                state.code()
            );
            self.report_problem(sale, number, text);
            return PaymentState::Unapplied;
        };
        self.order = order;
        let remark =
            if state == OrderState::Expired { " after the hold had ended, and the units were still free" } else { "" };
        self.history.push(format!("Paid {total} online{remark}"));
        PaymentState::Paid
    }

    /// Adds `text` to the order's history, and alerts staff.
    fn report_problem(&mut self, sale: &mut SaleAggregate, payment_number: i64, text: String) {
        self.history.push(text.clone());
        self.alert_staff(sale, payment_number, text);
    }

    fn alert_staff(&self, sale: &mut SaleAggregate, payment_number: i64, text: String) {
        let payment = self.payments.iter().find(|payment| payment.number == payment_number);
        let reference = payment.and_then(|payment| payment.reference.clone()).unwrap_or_default();
        let charge = payment.and_then(|payment| payment.charge.clone()).unwrap_or_default();
        sale.changes.alerts.push(Alert { order_number: self.order.id.number, reference, charge, text });
    }
}
