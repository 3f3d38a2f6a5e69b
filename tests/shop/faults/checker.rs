//! Compares the recorded responses with the rows in MySQL. It depends on the invariants, not on their implementation.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    history::{CallRecord, Operation, SaleSpec, build_address},
    run::{UNIT_PRICE, UNLIMITED_STOCK},
    sale_rows::{Order, SaleRows},
};

/// A process tracks MySQL's clock to within a round trip, whereas an injected skew is several minutes.
const CLOCK_TOLERANCE_MS: i64 = 30_000;
/// Allows for the difference between the test's clock and that of the process that ends a hold.
const DEADLINE_TOLERANCE_MS: i64 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ViolationKind {
    Oversold,
    /// The counters and the orders differ.
    Miscounted,
    Lost,
    Duplicated,
    Stranded,
    OverLimit,
    WrongTime,
    WrongResponse,
}

/// The descriptions of the violations, by kind.
#[derive(Debug, Default)]
pub struct Violations(pub BTreeMap<ViolationKind, Vec<String>>);

impl Violations {
    pub fn add(&mut self, kind: ViolationKind, description: String) {
        self.0.entry(kind).or_default().push(description);
    }

    /// Checks the invariants that hold in every snapshot, including under load.
    pub fn check_invariants(&mut self, sale: &SaleSpec, rows: &SaleRows) {
        for (variant, stock) in &sale.variants {
            let (held, sold) = (rows.sum_quantity(variant, "held"), rows.sum_quantity(variant, "paid"));
            let free = stock - held - sold;
            if free < 0 {
                self.add(ViolationKind::Oversold, format!("variant {variant}: {held} held and {sold} sold of {stock}"));
            }
            if !rows.counters.contains(&(variant.clone(), [free, held, sold])) {
                self.add(
                    ViolationKind::Miscounted,
                    format!("variant {variant}: {:?} in {:?}", [free, held, sold], rows.counters),
                );
            }
            let waiting = rows.entries.iter().filter(|entry| entry.state == "waiting");
            for entry in
                waiting.filter(|entry| entry.reservation.variant == *variant && entry.reservation.quantity <= free)
            {
                if rows.is_drawn || !sale.is_draw {
                    self.add(ViolationKind::Stranded, format!("{free} are free while {entry:?} waits"));
                }
            }
        }
        let mut waiting_people: BTreeSet<&str> = BTreeSet::new();
        for entry in &rows.entries {
            let orders: Vec<_> = rows.orders.iter().filter(|order| order.entry == Some(entry.number)).collect();
            let is_served = entry.state == "served";
            if is_served
                && !orders.iter().any(|order| (&order.email, &order.reservation) == (&entry.email, &entry.reservation))
            {
                self.add(ViolationKind::Lost, format!("{entry:?} has no order"));
            }
            if orders.len() > usize::from(is_served) {
                self.add(ViolationKind::Duplicated, format!("{entry:?} has {orders:?}"));
            }
            if entry.state == "waiting" && !waiting_people.insert(get_person(&entry.email)) {
                self.add(ViolationKind::Duplicated, format!("{entry:?} is a second waiting entry of its person"));
            }
        }
    }

    /// `calls` must contain every request made for this sale.
    pub fn check_history(&mut self, sale: &SaleSpec, rows: &SaleRows, calls: &[&CallRecord]) {
        self.check_invariants(sale, rows);
        self.check_reservations(rows, calls);
        self.check_peaks(sale, rows, calls);
        for order in &rows.orders {
            self.check_transitions(order, calls);
            self.check_payment(order, calls);
            if !(sale.start_ms..sale.end_ms).contains(&order.created_ms) {
                self.add(ViolationKind::WrongTime, format!("{order:?} is outside {sale:?}"));
            }
        }
        for call in calls {
            self.check_response(sale, call);
            self.check_entry(sale, rows, call, calls);
        }
    }

    /// Checks that each confirmed reservation has one order, and that each order has a confirmed or indeterminate request.
    fn check_reservations(&mut self, rows: &SaleRows, calls: &[&CallRecord]) {
        let mut by_key: BTreeMap<u64, Vec<&CallRecord>> = BTreeMap::new();
        for call in calls {
            if let Operation::Reserve { key, .. } = call.operation {
                by_key.entry(key).or_default().push(call);
            }
        }
        let matches_order = |call: &CallRecord, order: &Order| {
            call.email == order.email
                && matches!(&call.operation, Operation::Reserve { reservation, .. } if *reservation == order.reservation)
        };
        let mut unmatched: Vec<&Order> = rows.orders.iter().filter(|order| order.entry.is_none()).collect();
        let mut indeterminate: Vec<&CallRecord> = Vec::new();
        for attempts in by_key.values() {
            let Some(confirmed) = attempts.iter().filter(|call| call.succeeded()).min_by_key(|call| call.ended_ms)
            else {
                indeterminate.extend(attempts.iter().find(|call| call.is_indeterminate()));
                continue;
            };
            for retry in attempts {
                if retry.succeeded() && retry.get_string("id") != confirmed.get_string("id") {
                    self.add(ViolationKind::Duplicated, format!("{retry:?} after {confirmed:?}"));
                }
                if retry.status == Some(409) && retry.sent_ms > confirmed.ended_ms {
                    self.add(ViolationKind::Lost, format!("{retry:?} after {confirmed:?}"));
                }
            }
            let Some(index) = unmatched
                .iter()
                .position(|order| confirmed.get_string("id") == Some(&order.id) && matches_order(confirmed, order))
            else {
                self.add(ViolationKind::Lost, format!("no distinct order for {confirmed:?}"));
                continue;
            };
            let order = unmatched.swap_remove(index);
            if order.created_ms > confirmed.ended_ms || attempts.iter().all(|call| order.created_ms < call.sent_ms) {
                self.add(ViolationKind::WrongTime, format!("{order:?} was not created during {attempts:?}"));
            }
        }
        for order in unmatched {
            match indeterminate.iter().position(|call| matches_order(call, order)) {
                Some(index) => _ = indeterminate.swap_remove(index),
                None => self.add(ViolationKind::Duplicated, format!("no request matches {order:?}")),
            }
        }
    }

    /// Checks that each confirmed state transition is stored, and that each stored transition was requested.
    fn check_transitions(&mut self, order: &Order, calls: &[&CallRecord]) {
        for (operation, is_stored) in [
            (Operation::Cancel(order.id.clone()), order.state == "cancelled"),
            (Operation::Refund(order.id.clone()), order.state == "restocked"),
        ] {
            if !is_stored && find_attempts(calls, &operation).any(CallRecord::succeeded) {
                self.add(ViolationKind::Lost, format!("{operation:?} was confirmed for {order:?}"));
            }
            if is_stored && !find_attempts(calls, &operation).any(|call| call.succeeded() || call.is_indeterminate()) {
                self.add(
                    ViolationKind::WrongResponse,
                    format!("{operation:?} is stored without a successful request for {order:?}"),
                );
            }
        }
    }

    /// Checks that a confirmed payment is stored exactly once, with its amount and address, and that no other is stored.
    fn check_payment(&mut self, order: &Order, calls: &[&CallRecord]) {
        let (checkout, mark_paid) = (Operation::Checkout(order.id.clone()), Operation::MarkPaid(order.id.clone()));
        let is_paid = ["paid", "restocked"].contains(&order.state.as_str());
        // A checkout also responds with 303 if the hold has ended, so it confirms a payment only if the hold was active.
        let cancel = Operation::Cancel(order.id.clone());
        let cancelled_ms = find_attempts(calls, &cancel).map(|call| call.sent_ms).min().unwrap_or(i64::MAX);
        let active_until_ms = cancelled_ms.min(order.expires_ms - DEADLINE_TOLERANCE_MS);
        let is_confirmed = find_payment_confirmation_ms(order, calls).is_some()
            || find_attempts(calls, &checkout).any(|call| call.succeeded() && call.ended_ms < active_until_ms);
        if is_confirmed && !is_paid {
            self.add(ViolationKind::Lost, format!("a payment was confirmed for {order:?}"));
        }
        if order.payments.len() != usize::from(is_paid) {
            let kind = if order.payments.is_empty() { ViolationKind::Lost } else { ViolationKind::Duplicated };
            self.add(kind, format!("wrong number of payments for {order:?}"));
        }

        for payment in &order.payments {
            let operation = if payment.method == "test" { &checkout } else { &mark_paid };
            if !find_attempts(calls, operation).any(|call| call.succeeded() || call.is_indeterminate()) {
                self.add(ViolationKind::WrongResponse, format!("no successful {operation:?} for {order:?}"));
            }
            if payment.state != "paid" || payment.amount != order.reservation.quantity * UNIT_PRICE {
                self.add(ViolationKind::Miscounted, format!("wrong payment state or amount for {order:?}"));
            }
        }
        if order.payments.iter().any(|payment| payment.method == "test") {
            if build_address(&order.id).iter().any(|(field, value)| order.address[field] != *value) {
                self.add(ViolationKind::Lost, format!("the checkout's address is not stored for {order:?}"));
            }
        } else if !order.address.is_null() {
            self.add(ViolationKind::WrongResponse, format!("an address is stored without its payment for {order:?}"));
        }
    }

    /// Replays the intervals in which each order certainly held its units, because an excess may be gone by the end.
    fn check_peaks(&mut self, sale: &SaleSpec, rows: &SaleRows, calls: &[&CallRecord]) {
        let mut changes: Vec<(i64, i64, &Order)> = Vec::new();
        for order in &rows.orders {
            let first_sent = |operation: Operation| {
                find_attempts(calls, &operation).map(|call| call.sent_ms).min().unwrap_or(i64::MAX)
            };
            let released_ms =
                first_sent(Operation::Cancel(order.id.clone())).min(first_sent(Operation::Refund(order.id.clone())));
            let paid = find_payment_confirmation_ms(order, calls);
            let as_hold = order.created_ms..order.expires_ms.min(released_ms);
            let as_purchase = paid.unwrap_or(i64::MAX).max(order.expires_ms)..released_ms;
            for span in [as_hold, as_purchase].into_iter().filter(|span| !span.is_empty()) {
                changes.extend([
                    (span.start, order.reservation.quantity, order),
                    (span.end, -order.reservation.quantity, order),
                ]);
            }
        }
        changes.sort_by_key(|(at_ms, units, _)| (*at_ms, *units));
        let mut free: BTreeMap<&str, i64> = sale.variants.iter().map(|(id, stock)| (id.as_str(), *stock)).collect();
        let mut allowances: BTreeMap<&str, i64> = BTreeMap::new();
        for (_, units, order) in changes {
            for (remaining, kind) in [
                (free.entry(&order.reservation.variant).or_default(), ViolationKind::Oversold),
                (allowances.entry(get_person(&order.email)).or_insert(sale.limit), ViolationKind::OverLimit),
            ] {
                *remaining -= units;
                if units > 0 && *remaining < 0 {
                    self.add(kind, format!("{} too many with {order:?}", -*remaining));
                }
            }
        }
    }

    fn check_response(&mut self, sale: &SaleSpec, call: &CallRecord) {
        let is_unlimited = sale.variants.iter().all(|(_, stock)| *stock >= UNLIMITED_STOCK);
        let is_checkout = matches!(call.operation, Operation::Checkout(_));
        let kind = match (call.status, call.get_string("code").unwrap_or_default()) {
            // The checkout responds with HTML, which has no error code.
            (None | Some(303 | 429 | 503), _) if is_checkout => return,
            _ if is_checkout => ViolationKind::WrongResponse,
            (Some(409), "not_started") if call.sent_ms > sale.start_ms + CLOCK_TOLERANCE_MS => ViolationKind::WrongTime,
            (Some(409), "ended") if call.ended_ms < sale.end_ms - CLOCK_TOLERANCE_MS => ViolationKind::WrongTime,
            (Some(409), "sold_out" | "all_held" | "not_enough") if is_unlimited => ViolationKind::Stranded,
            (None | Some(200 | 201 | 409 | 429), _) | (Some(503), "busy") => return,
            _ => ViolationKind::WrongResponse,
        };
        self.add(kind, format!("{call:?}"));
    }

    fn check_entry(&mut self, sale: &SaleSpec, rows: &SaleRows, call: &CallRecord, calls: &[&CallRecord]) {
        let Some(ticket) = call.get_string("ticket") else { return };
        let entry = rows.entries.iter().find(|entry| entry.ticket == ticket && entry.email == call.email);
        // Leaving before the draw deletes the entry.
        let left_early = |leave: &CallRecord| leave.email == call.email && leave.sent_ms <= sale.start_ms;
        if entry.is_none() && !find_attempts(calls, &Operation::Leave).any(left_early) {
            self.add(ViolationKind::Lost, format!("no entry for {call:?}"));
        }
        let is_own_order =
            |id: &str| rows.orders.iter().any(|order| order.id == id && order.entry == entry.map(|entry| entry.number));
        if !call.get_string("order_id").is_none_or(is_own_order) {
            self.add(ViolationKind::Lost, format!("no order for {call:?}"));
        }
    }
}

/// Returns when a response first showed `order` as paid.
fn find_payment_confirmation_ms(order: &Order, calls: &[&CallRecord]) -> Option<i64> {
    let confirmations = calls.iter().filter(|call| call.confirms_payment() && call.get_string("id") == Some(&order.id));
    confirmations.map(|call| call.ended_ms).min()
}

fn find_attempts<'a>(calls: &'a [&CallRecord], operation: &'a Operation) -> impl Iterator<Item = &'a CallRecord> {
    calls.iter().copied().filter(move |call| call.operation == *operation)
}

/// Returns the mailbox of `email`. The workload's aliases differ by a plus tag.
fn get_person(email: &str) -> &str {
    email.split(['+', '@']).next().unwrap()
}
