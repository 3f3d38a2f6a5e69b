//! Applying a batch of commands, and finding the data that they need.

use super::{aggregate::SaleAggregate, reads::Reads};
use crate::{
    command::{Actor, Command, OrderAction, OrderUpdate, Outcome, Participant},
    error::{Result, RuleError},
    order::OrderState,
};

impl SaleAggregate {
    /// Applies `commands` in order, starting after those that already have an outcome, and appends to `outcomes`.
    ///
    /// Returns `Some` if it has stopped for missing data: load that and call it again. The reads cover all remaining
    /// commands, so their number of round trips does not depend on the size of the batch.
    pub fn apply_batch(&mut self, commands: &[&Command], outcomes: &mut Vec<Result<Outcome>>) -> Option<Reads> {
        let mut reads = Reads::default();
        while let [command, later_commands @ ..] = &commands[outcomes.len()..] {
            self.add_missing_reads(command, &mut reads);
            if command.may_take_units() {
                // A released unit goes to the waitlist before any other command can take it.
                self.serve_waitlist(&mut reads);
            }
            if !reads.is_empty() {
                later_commands.iter().for_each(|command| self.add_missing_reads(command, &mut reads));
                return Some(reads);
            }
            outcomes.push(self.apply(command));
        }
        self.serve_waitlist(&mut reads);
        (!reads.is_empty()).then_some(reads)
    }

    pub(super) fn add_missing_reads(&self, command: &Command, reads: &mut Reads) {
        match command {
            Command::Reserve(request) | Command::JoinWaitlist(request, _) => {
                self.require_person(request.participant.person_id, reads);
            }
            Command::LeaveWaitlist(participant) => self.require_waitlist_slot(*participant, reads),
            Command::UpdateOrder { number, actor, action, .. } => {
                match actor {
                    Actor::Shopper(participant) => _ = self.require_person(participant.person_id, reads),
                    Actor::Staff(_) | Actor::Provider => self.require_order(*number, reads),
                }
                let uses_account =
                    !matches!(action, OrderAction::Claim | OrderAction::Cancel | OrderAction::CorrectAddress(_));
                if uses_account && !self.accounts.contains_key(number) {
                    reads.accounts.push(*number);
                }
                reads.checkout |= uses_account && self.checkout.is_none();
            }
            Command::ShipOrders { parcels, .. } => {
                parcels.iter().for_each(|(number, _)| self.require_order(*number, reads));
            }
            Command::RemoveParticipants { participants, .. } => {
                participants.iter().for_each(|participant| self.require_waitlist_slot(*participant, reads));
            }
            Command::AdjustSale { .. } => {}
            // Loading a person expires their overdue holds.
            Command::Expire => match &self.overdue_owners {
                None => reads.earliest_holds |= self.stored.due_at.is_some_and(|due_at| due_at <= self.now),
                Some(person_ids) => person_ids.iter().for_each(|person_id| _ = self.require_person(*person_id, reads)),
            },
            Command::FinishDraw(_) => reads.block_index |= !self.has_block_index,
        }
    }

    /// Each rule makes all its checks before its first change, so an `Err` leaves the aggregate as it was.
    pub(super) fn apply(&mut self, command: &Command) -> Result<Outcome> {
        match command {
            Command::Reserve(request) => return self.reserve(request).map(Outcome::Reserved),
            Command::JoinWaitlist(request, ticket) => return self.join_waitlist(request, *ticket).map(Outcome::Joined),
            Command::LeaveWaitlist(participant) => {
                self.leave_waitlist(*participant)?;
                return Ok(Outcome::Left(self.find_latest_entry(*participant)));
            }
            Command::UpdateOrder { number, actor, action, random_seed } => {
                return self.update_order(*number, actor, action, *random_seed).map(Outcome::OrderUpdated);
            }
            Command::ShipOrders { staff, parcels } => self.ship_orders(staff, parcels)?,
            Command::RemoveParticipants { staff, participants, cancels_holds } => {
                self.remove_participants(staff, participants, *cancels_holds)?;
            }
            Command::AdjustSale { staff, description, adjustment } => {
                self.adjust_sale(staff, description, adjustment)?
            }
            Command::Expire => {}
            Command::FinishDraw(result) => self.finish_draw(result),
        }
        Ok(Outcome::Done)
    }

    fn update_order(
        &mut self,
        number: i64,
        actor: &Actor,
        action: &OrderAction,
        random_seed: u64,
    ) -> Result<OrderUpdate> {
        let found = match actor {
            Actor::Shopper(participant) => self
                .find_order(participant.person_id, number)
                .filter(|order| order.shopper_id == participant.shopper_id),
            Actor::Staff(_) | Actor::Provider => self.find_order_by_number(number),
        };
        let before = found.filter(|_| !self.sale.terms.rehearsal).ok_or(RuleError::NotFound)?;
        let (id, actor_name) = (before.id, self.get_actor_name(actor));
        match action {
            OrderAction::Claim => _ = self.claim_order(before),
            OrderAction::Cancel => self.cancel_order(before, actor)?,
            OrderAction::CheckOut { choice, address } => self.check_out(before, *choice, address, random_seed)?,
            OrderAction::CorrectAddress(address) => self.correct_address(before, actor_name, address)?,
            OrderAction::MarkPaid => {
                self.update_account(before, actor_name, |account, sale| account.mark_paid(sale))?;
                self.log_activity(actor_name, format!("Marked order {id} paid"));
            }
            OrderAction::Refund(request) => {
                self.update_account(before, actor_name, |account, sale| account.refund(sale, *request))?;
                self.log_activity(actor_name, format!("Refunded order {id}"));
            }
            OrderAction::Restock => {
                self.update_account(before, actor_name, |account, sale| account.restock(sale))?;
                self.log_activity(actor_name, format!("Restocked order {id}"));
            }
            OrderAction::RecordCheckoutSession { payment_number, session } => {
                self.update_account(before, actor_name, |account, sale| {
                    account.record_checkout_session(sale, *payment_number, session)
                })?;
            }
            OrderAction::ApplyPaymentStatus { payment_number, status, refunds } => {
                self.update_account(before, actor_name, |account, sale| {
                    account.apply_payment_status(sale, *payment_number, status)?;
                    refunds.iter().for_each(|report| account.apply_refund_report(sale, *payment_number, report));
                    Ok(())
                })?;
            }
        }
        let order = self.find_order(before.person_id, number).unwrap_or(before);
        let unsettled_payments = self.list_unsettled_payments(number);
        Ok(OrderUpdate { order, is_changed: order.state != before.state, unsettled_payments })
    }

    fn remove_participants(&mut self, staff: &str, participants: &[Participant], cancels_holds: bool) -> Result<()> {
        participants.iter().try_for_each(|participant| self.find_leaving_entry(*participant).map(drop))?;
        let (sale_id, actor) = (self.sale.sale_id, Actor::Staff(staff.to_owned()));
        for &participant @ Participant { shopper_id, person_id } in participants {
            if self.leave_waitlist(participant)? {
                self.log_activity(staff, format!("Took shopper {shopper_id} out of the line of sale {sale_id}"));
            }
            for order in self.list_orders(person_id).to_vec() {
                if cancels_holds && order.shopper_id == shopper_id && order.state == OrderState::Held {
                    self.cancel_order(order, &actor)?;
                }
            }
        }
        Ok(())
    }
}
