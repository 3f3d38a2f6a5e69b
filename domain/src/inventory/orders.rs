//! The rules of an order's life cycle, and the units that move with it.

use super::{aggregate::SaleAggregate, change_set::OrderChange};
use crate::{
    amounts::{Money, Quantity},
    command::{Actor, ReservationRequest},
    delivery::Delivery,
    error::{Result, RuleError},
    ids::OrderId,
    live::Stock,
    order::{Order, OrderEvent, OrderState},
    tally::Tally,
};

/// The actor in the history of what shoppers do themselves. The history names no shopper.
pub(super) const SHOPPER_ACTOR: &str = "Shopper";

impl SaleAggregate {
    /// A retry is looked for before any other check, so it returns its order even after the sale has ended.
    pub(super) fn reserve(&mut self, request: &ReservationRequest) -> Result<Order> {
        let person_id = request.participant.person_id;
        let is_retry =
            |order: &&Order| order.idempotency_key.is_some() && order.idempotency_key == request.idempotency_key;
        if let Some(order) = self.list_orders(person_id).iter().find(is_retry) {
            if (order.variant_id, order.quantity) != (request.variant_id, request.quantity) {
                return Err(RuleError::invalid(
                    "Idempotency-Key",
                    "This key was used for another variant or quantity.",
                ));
            }
            return Ok(*order);
        }
        let unit_price = self.sale.check_reservation(request, self.compute_usage(person_id), self.now)?;
        self.check_invitation(person_id)?;
        let order = self.create_order(request, unit_price, None);
        Ok(self.complete_if_free(order))
    }

    /// `entry_number` is the waitlist entry that the order is offered to.
    pub(super) fn create_order(
        &mut self,
        request: &ReservationRequest,
        unit_price: Money,
        entry_number: Option<i64>,
    ) -> Order {
        let terms = self.sale.terms;
        self.sale.order_count += 1;
        let order = Order {
            id: OrderId { sale_id: self.sale.sale_id, number: self.sale.order_count },
            variant_id: request.variant_id,
            shopper_id: request.participant.shopper_id,
            person_id: request.participant.person_id,
            quantity: request.quantity,
            unit_price,
            shipping: terms.shipping_charge(),
            tax_rate: terms.tax_rate,
            currency: terms.currency,
            state: OrderState::Held,
            created_at: self.now,
            expires_at: self.now.add_seconds(entry_number.and(terms.claim_seconds).unwrap_or(terms.hold_seconds)),
            idempotency_key: request.idempotency_key,
            entry_number,
            unclaimed: entry_number.is_some(),
        };
        self.people.entry(order.person_id).or_default().orders.push(order);
        self.changes.orders.insert(order.id.number, OrderChange { before: None, after: order });
        self.move_units(order, |stock| &mut stock.available, |stock| &mut stock.held);
        self.emit_event(if order.unclaimed { OrderEvent::Offered } else { OrderEvent::Held }, order);
        order
    }

    /// An order with nothing to pay and no address to give has no checkout.
    fn complete_if_free(&mut self, order: Order) -> Order {
        let is_complete = order.total() == Money::ZERO && self.sale.terms.delivery == Delivery::None;
        if is_complete { self.set_order_state(order, OrderState::Paid) } else { order }
    }

    /// Starts the time to pay for an offered hold. Only the first claim has an effect.
    pub(super) fn claim_order(&mut self, order: Order) -> Order {
        if order.state != OrderState::Held || !order.unclaimed {
            return order;
        }
        let expires_at = self.now.add_seconds(self.sale.terms.hold_seconds);
        let claimed = self.replace_order(order, Order { unclaimed: false, expires_at, ..order });
        self.complete_if_free(claimed)
    }

    /// `seconds` counts from the reservation, so repeating this does not extend the hold further.
    pub(super) fn extend_hold(&mut self, order: Order, seconds: i64) -> Order {
        let expires_at = order.expires_at.max(order.created_at.add_seconds(seconds));
        self.replace_order(order, Order { expires_at, unclaimed: false, ..order })
    }

    /// Cancelling a cancelled order succeeds and changes nothing.
    pub(super) fn cancel_order(&mut self, order: Order, actor: &Actor) -> Result<()> {
        if order.state == OrderState::Cancelled {
            return Ok(());
        }
        check_held(order)?;
        self.set_order_state(order, OrderState::Cancelled);
        self.log_order_history(order, self.get_actor_name(actor), "Cancelled");
        if let Actor::Staff(staff) = actor {
            self.log_activity(staff, format!("Cancelled order {}", order.id));
            self.emit_event(OrderEvent::CancelledByShop, order);
        }
        Ok(())
    }

    pub(super) fn get_actor_name<'actor>(&self, actor: &'actor Actor) -> &'actor str {
        match actor {
            Actor::Shopper(_) => SHOPPER_ACTOR,
            Actor::Staff(name) => name,
            Actor::Provider => self.payment_options.provider_name,
        }
    }

    /// An expired hold takes its units again if they are available, the waitlist has no claim and the limit allows.
    pub(super) fn pay_order(&mut self, order: Order) -> Result<Order> {
        if order.state == OrderState::Expired {
            let active_quantity = self.compute_usage(order.person_id).active_quantity + order.quantity;
            let has_units = self
                .sale
                .find_variant(order.variant_id)
                .is_some_and(|variant| variant.stock.available >= order.quantity && !variant.can_serve_waitlist());
            if !has_units || active_quantity > self.sale.terms.limit_per_shopper {
                let message = "This hold has ended, and its units have gone to others or would break the limit.";
                return Err(RuleError::conflict("not_held", message));
            }
        } else {
            check_held(order)?;
        }
        Ok(self.set_order_state(order, OrderState::Paid))
    }

    /// Marks paid orders shipped, and gives shipped ones a new tracking number.
    pub(super) fn ship_orders(&mut self, staff: &str, parcels: &[(i64, String)]) -> Result<()> {
        for (number, _) in parcels {
            let Order { id, state, .. } = self.find_order_by_number(*number).ok_or(RuleError::NotFound)?;
            if !matches!(state, OrderState::Paid | OrderState::Shipped) {
                let message = format!("Order {id} is {}, so it cannot be shipped.", state.code());
                return Err(RuleError::conflict("not_paid", message));
            }
        }
        for (number, tracking) in parcels {
            let order = self.find_order_by_number(*number).ok_or(RuleError::NotFound)?;
            if order.state == OrderState::Paid {
                self.set_order_state(order, OrderState::Shipped);
                self.log_order_history(order, staff, "Marked shipped");
            } else {
                self.emit_event(OrderEvent::TrackingChanged, order);
                self.log_order_history(order, staff, "Changed the tracking number");
            }
            self.changes.tracking_numbers.insert(*number, tracking.clone());
        }
        let numbers: Vec<String> = parcels.iter().map(|(number, _)| number.to_string()).collect();
        self.log_activity(staff, format!("Marked orders of sale {} shipped: {}", self.sale.sale_id, numbers.join(",")));
        Ok(())
    }

    /// Closes an order whose payment has been refunded. Its units are restocked at most once.
    pub(super) fn close_refunded_order(&mut self, order: Order, restock: bool) -> Order {
        let state = if restock { OrderState::Restocked } else { OrderState::Refunded };
        if order.state.was_paid() && order.state < state { self.set_order_state(order, state) } else { order }
    }

    pub(super) fn set_order_state(&mut self, order: Order, state: OrderState) -> Order {
        self.move_units(order, select_counter(order.state), select_counter(state));
        let reported = match state {
            OrderState::Paid => Some((OrderEvent::Paid, Tally::Paid)),
            OrderState::Shipped => Some((OrderEvent::Shipped, Tally::Shipped)),
            OrderState::Expired => Some((OrderEvent::Expired, Tally::Expired)),
            OrderState::Cancelled => Some((OrderEvent::Cancelled, Tally::Cancelled)),
            OrderState::Held | OrderState::Refunded | OrderState::Restocked => None,
        };
        if let Some((event, tally)) = reported {
            self.emit_event(event, order);
            self.add_to_tally(tally, 1);
        }
        self.replace_order(order, Order { state, ..order })
    }

    pub(super) fn add_to_tally(&mut self, tally: Tally, increment: i64) {
        if increment != 0 {
            *self.changes.tallies.entry(tally).or_default() += increment;
        }
    }

    fn replace_order(&mut self, before: Order, after: Order) -> Order {
        self.changes.orders.entry(before.id.number).or_insert(OrderChange { before: Some(before), after }).after =
            after;
        let orders = &mut self.people.entry(before.person_id).or_default().orders;
        orders.iter_mut().filter(|order| order.id == before.id).for_each(|order| *order = after);
        after
    }

    fn move_units(&mut self, order: Order, source: StockCounter, destination: StockCounter) {
        if let Some(variant) = self.sale.find_variant_mut(order.variant_id) {
            *source(&mut variant.stock) -= order.quantity;
            *destination(&mut variant.stock) += order.quantity;
        }
    }
}

type StockCounter = fn(&mut Stock) -> &mut Quantity;

/// Returns the counter that includes the units of an order in `state`.
fn select_counter(state: OrderState) -> StockCounter {
    match state {
        OrderState::Held => |stock| &mut stock.held,
        OrderState::Paid | OrderState::Shipped | OrderState::Refunded => |stock| &mut stock.sold,
        OrderState::Expired | OrderState::Cancelled | OrderState::Restocked => |stock| &mut stock.available,
    }
}

pub(super) fn check_held(order: Order) -> Result<()> {
    match order.state {
        OrderState::Held => Ok(()),
        state => {
            Err(RuleError::conflict("not_held", format!("This order is {}, so it is no longer held.", state.code())))
        }
    }
}
