//! Random orderings of payment, expiry, cancellation and refund, checked against a model that knows only what the
//! provider has collected and refunded.

use std::collections::BTreeMap;

use proptest::{prelude::*, test_runner::RngSeed};

use super::store::{PRICE, Store};
use crate::{
    amounts::{Money, Quantity},
    command::{Actor, CheckoutChoice, Command, OrderAction, Participant, ReservationRequest},
    ids::{PersonId, ShopperId, VariantId},
    live::Mode,
    order::OrderState,
    payment::{PaymentMethod, PaymentState, PaymentStatus, RefundReport, RefundRequest, RefundState, RefundStatus},
    time::Timestamp,
};

const STOCK: i64 = 2;

#[derive(Clone, Copy, Debug)]
enum Step {
    Reserve(i64),
    BeginPayment,
    /// The shopper pays at the provider, whatever the order's state is by now.
    PayAtProvider,
    /// The provider's current status, which may be a repeat.
    Reconcile,
    /// An old failure notice that arrives late.
    ReportFailure,
    MarkPaid,
    Cancel,
    Refund(Option<i64>, bool),
    RefundAtProvider(i64),
    Wait,
}

/// One checkout session, as the provider knows it.
#[derive(Default)]
struct Charge {
    is_paid: bool,
    /// The shop's number for each refund, and its amount.
    refunds: Vec<(Option<i64>, Money)>,
}

impl Charge {
    fn compute_balance(&self) -> Money {
        PRICE * Quantity(self.is_paid.into()) - self.refunds.iter().map(|(_, amount)| *amount).sum()
    }
}

/// Steps are random, so many of them fail.
fn update_order(store: &mut Store, number: i64, action: OrderAction) {
    let _ = store.run(Command::UpdateOrder { number, actor: Actor::Provider, action, random_seed: 0 });
}

/// Makes the shop's pending refunds at the provider, and reports the result.
fn reconcile(store: &mut Store, order_number: i64, payment_number: i64, charge: &mut Charge) {
    if !charge.is_paid {
        return;
    }
    let mut failures = Vec::new();
    for refund in store.list_refunds(order_number) {
        let (number, amount) = (Some(refund.number), refund.amount);
        let is_pending = refund.payment_number == payment_number && refund.state == RefundState::Pending;
        if !is_pending || charge.refunds.iter().any(|(other, _)| *other == number) {
            continue;
        } else if amount <= charge.compute_balance() {
            charge.refunds.push((number, amount));
        } else {
            failures.push(RefundReport {
                reference: None,
                number,
                amount,
                status: RefundStatus::Failed("too much".into()),
            });
        }
    }
    let successes = charge.refunds.iter().zip(0..).map(|(&(number, amount), index)| RefundReport {
        reference: Some(format!("re_{payment_number}_{index}")),
        number,
        amount,
        status: RefundStatus::Done,
    });
    let status = PaymentStatus::Paid { charge: format!("pi_{payment_number}"), amount: Some(PRICE) };
    let refunds = successes.chain(failures).collect();
    update_order(store, order_number, OrderAction::ApplyPaymentStatus { payment_number, status, refunds });
}

/// Each step comes with the index of its order and of its payment, counted from the newest.
fn generate_steps() -> impl Strategy<Value = Vec<(Step, usize, usize)>> {
    let step = prop_oneof![
        3 => (0..4_i64).prop_map(Step::Reserve), 4 => Just(Step::BeginPayment), 4 => Just(Step::PayAtProvider),
        6 => Just(Step::Reconcile), 2 => Just(Step::ReportFailure), 1 => Just(Step::MarkPaid), 1 => Just(Step::Cancel),
        3 => (proptest::option::of(1..130_i64), any::<bool>()).prop_map(|(amount, restock)| Step::Refund(amount, restock)),
        1 => (1..=PRICE.0).prop_map(Step::RefundAtProvider), 2 => Just(Step::Wait),
    ];
    proptest::collection::vec((step, 0..3_usize, 0..2_usize), 0..120)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), cases: 600, ..Default::default() })]

    #[test]
    fn any_ordering_keeps_stock_and_money_consistent(steps in generate_steps()) {
        let mut store = Store::new(Mode::Rush, 1, STOCK);
        store.sale.terms.window.end_time = Timestamp(i64::MAX);
        store.wait(2);
        let mut charges_by_order: BTreeMap<i64, BTreeMap<i64, Charge>> = BTreeMap::new();
        for (step, order_index, payment_index) in steps {
            store.wait(if matches!(step, Step::Wait) { 3 } else { 0 });
            if let Step::Reserve(id) = step {
                let participant = Participant { shopper_id: ShopperId(id), person_id: PersonId(id) };
                let request = ReservationRequest { participant, variant_id: VariantId(0), quantity: Quantity::ONE, idempotency_key: None };
                let _ = store.run(Command::Reserve(request));
            }
            let Some(&number) = store.orders.keys().nth_back(order_index) else { continue };
            let charges = charges_by_order.entry(number).or_default();
            match (step, charges.iter_mut().nth_back(payment_index)) {
                (Step::BeginPayment, _) => {
                    update_order(&mut store, number, OrderAction::CheckOut { choice: CheckoutChoice::Pay(PaymentMethod::Online), address: Box::default() });
                    for payment in store.list_payments(number).iter().filter(|payment| payment.method == PaymentMethod::Online) {
                        charges.entry(payment.number).or_default();
                    }
                }
                (Step::PayAtProvider, Some((_, charge))) => charge.is_paid = true,
                (Step::Reconcile, Some((payment_number, charge))) => reconcile(&mut store, number, *payment_number, charge),
                (Step::ReportFailure, Some((&payment_number, _))) => {
                    let status = PaymentStatus::Closed("declined".into());
                    update_order(&mut store, number, OrderAction::ApplyPaymentStatus { payment_number, status, refunds: Vec::new() });
                }
                (Step::RefundAtProvider(amount), Some((_, charge))) if Money(amount) <= charge.compute_balance() => charge.refunds.push((None, Money(amount))),
                (Step::MarkPaid, _) => update_order(&mut store, number, OrderAction::MarkPaid),
                (Step::Cancel, _) => update_order(&mut store, number, OrderAction::Cancel),
                (Step::Refund(amount, restock), _) => {
                    update_order(&mut store, number, OrderAction::Refund(RefundRequest { amount: amount.map(Money), restock, ..RefundRequest::default() }));
                }
                _ => {}
            }
            let stock = store.sale.variants[0].stock;
            prop_assert!(stock.available >= Quantity::ZERO && stock.total() == Quantity(STOCK));
        }

        for (&number, charges) in &mut charges_by_order {
            for _ in 0..2 {
                charges.iter_mut().for_each(|(payment_number, charge)| reconcile(&mut store, number, *payment_number, charge));
            }
            let (payments, refunds) = (store.list_payments(number), store.list_refunds(number));
            let manual_balance: Money = payments.iter().filter(|payment| payment.method == PaymentMethod::Manual).map(|payment| {
                payment.amount - refunds.iter().filter(|refund| refund.payment_number == payment.number).map(|refund| refund.amount).sum()
            }).sum();
            let balance = charges.values().map(Charge::compute_balance).sum::<Money>() + manual_balance;
            let received: Money = payments.iter().filter(|payment| payment.is_received()).map(|payment| payment.amount).sum();
            let refunded: Money = refunds.iter().filter(|refund| refund.state == RefundState::Done).map(|refund| refund.amount).sum();
            prop_assert_eq!(received - refunded, balance);
            // The shop keeps more than the order's total only where a refund failed, and staff were alerted.
            let excess: Money = payments.iter().filter(|payment| payment.state == PaymentState::Unapplied).map(|payment| charges[&payment.number].compute_balance()).sum();
            prop_assert!(excess == Money::ZERO || store.alerts.iter().any(|(order_number, text)| *order_number == number && text.contains("failed")));
            match store.orders[&number].state {
                OrderState::Paid => prop_assert!((Money(1)..=PRICE).contains(&(balance - excess))),
                OrderState::Restocked => prop_assert!((Money::ZERO..PRICE).contains(&(balance - excess))),
                _ => prop_assert_eq!(balance, excess),
            }
        }
        let count_orders = |states: &[OrderState]| store.orders.values().filter(|order| states.contains(&order.state)).count() as i64;
        let (held, sold) = (count_orders(&[OrderState::Held]), count_orders(&[OrderState::Paid, OrderState::Refunded]));
        let stock = store.sale.variants[0].stock;
        prop_assert_eq!((stock.available.0, stock.held.0, stock.sold.0), (STOCK - held - sold, held, sold));
    }
}
