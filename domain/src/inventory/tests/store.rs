//! An in-memory database that supplies `Reads` and stores a `ChangeSet`, so that tests see only what was committed.

use std::collections::BTreeMap;

use crate::{
    amounts::{Money, Quantity},
    command::{Command, Outcome},
    error::Result,
    ids::{SaleId, VariantId},
    inventory::{ChangeSet, EntryChange, Reads, SaleAggregate, SaleSnapshot, VariantInventory},
    live::{Mode, Stock, WaitlistCounts, Window},
    order::{Order, OrderState},
    payment::{Payment, PaymentOptions, Refund},
    sale::{Checkout, DrawStage, Terms},
    time::Timestamp,
    waitlist::{BlockKey, DrawEntrant, DrawPart, DrawResult, Slot, WaitlistEntry},
};

pub const PRICE: Money = Money(100);
pub const WINDOW: Window = Window { start_time: Timestamp(2000), end_time: Timestamp(60_000), paused: false };

#[derive(Clone, Debug, PartialEq)]
pub struct Store {
    pub sale: SaleSnapshot,
    pub now: Timestamp,
    pub orders: BTreeMap<i64, Order>,
    pub entries: BTreeMap<i64, WaitlistEntry>,
    pub blocks: BTreeMap<BlockKey, Vec<Slot>>,
    pub draw_parts: Vec<DrawPart>,
    pub payments: BTreeMap<(i64, i64), Payment>,
    pub refunds: BTreeMap<(i64, i64), Refund>,
    pub alerts: Vec<(i64, String)>,
}

impl Store {
    /// Creates a sale with the variants 0 and 1, and holds of 5 seconds.
    pub fn new(mode: Mode, limit: i64, stock: i64) -> Self {
        let limit_per_shopper = Quantity(limit);
        let terms =
            Terms { published: true, window: WINDOW, mode, limit_per_shopper, hold_seconds: 5, ..Terms::default() };
        let create_variant = |id| VariantInventory {
            variant_id: VariantId(id),
            price: PRICE,
            stock: Stock { available: Quantity(stock), ..Stock::default() },
            waitlist: WaitlistCounts::default(),
            rank_count: 0,
            min_waiting_quantity: Quantity::ZERO,
        };
        let sale = SaleSnapshot {
            sale_id: SaleId(1),
            version: 0,
            terms,
            draw_stage: DrawStage::Entering,
            order_count: 0,
            entry_count: 0,
            due_at: None,
            variants: (0..2).map(create_variant).collect(),
        };
        let (now, orders, entries, blocks, draw_parts, payments, refunds, alerts) = Default::default();
        Self { sale, now, orders, entries, blocks, draw_parts, payments, refunds, alerts }
    }

    pub fn begin(&self) -> SaleAggregate {
        let options = PaymentOptions { has_provider: true, provider_name: "Provider", is_demo: false };
        SaleAggregate::new(self.sale.clone(), self.now, options)
    }

    pub fn run_batch(&mut self, commands: &[Command]) -> Vec<Result<Outcome>> {
        let (mut aggregate, mut outcomes) = (self.begin(), Vec::new());
        while let Some(reads) = aggregate.apply_batch(&Vec::from_iter(commands), &mut outcomes) {
            self.load(&mut aggregate, &reads);
        }
        let sale = aggregate.finish(self.sale.version + 1);
        self.sale = sale.after;
        self.commit(sale.changes);
        outcomes
    }

    pub fn run(&mut self, command: Command) -> Result<Outcome> {
        self.run_batch(&[command]).remove(0)
    }

    /// Advances the clock, and does what the scheduler would.
    pub fn wait(&mut self, seconds: i64) {
        self.now = self.now.add_seconds(seconds);
        self.run(Command::Expire).unwrap();
        if let Some(command) = self.create_finish_draw() {
            self.run(command).unwrap();
        }
    }

    pub fn create_finish_draw(&self) -> Option<Command> {
        let DrawStage::Frozen(count) = self.sale.draw_stage else { return None };
        let entries = self.entries.values().filter(|entry| entry.number <= count);
        let entrants = entries.map(|&WaitlistEntry { number, quantity, ticket, variant_id, .. }| DrawEntrant {
            number,
            quantity,
            ticket,
            variant_id,
        });
        Some(Command::FinishDraw(DrawResult::compute("secret", &entrants.collect::<Vec<_>>(), count)))
    }

    pub fn find_rank(&self, entry: &WaitlistEntry) -> Option<i64> {
        let find_draw_rank = || {
            DrawPart::decode_rank(
                &self.draw_parts.get(DrawPart::find_index(entry.number) as usize)?.ranks,
                entry.number,
            )
        };
        entry.rank.or_else(find_draw_rank)
    }

    pub fn list_payments(&self, order_number: i64) -> Vec<Payment> {
        self.payments.range((order_number, 0)..(order_number + 1, 0)).map(|(_, payment)| payment.clone()).collect()
    }

    pub fn list_refunds(&self, order_number: i64) -> Vec<Refund> {
        self.refunds.range((order_number, 0)..(order_number + 1, 0)).map(|(_, refund)| refund.clone()).collect()
    }

    pub fn load(&self, aggregate: &mut SaleAggregate, reads: &Reads) {
        reads.person_ids.iter().for_each(|person_id| aggregate.load_person(*person_id));
        for order in self.orders.values().filter(|order| reads.person_ids.contains(&order.person_id)) {
            aggregate.load_order(*order);
        }
        for entry in self.entries.values().filter(|entry| reads.person_ids.contains(&entry.person_id)) {
            aggregate.load_entry(*entry);
        }
        for &number in &reads.order_owners {
            aggregate.load_order_owner(number, self.orders.get(&number).map(|order| order.person_id));
        }
        for &number in &reads.accounts {
            aggregate.load_account(number, self.list_payments(number), self.list_refunds(number));
        }
        for number in &reads.entrants {
            aggregate.load_entrant(*number, self.entries[number].person_id, false);
        }
        for number in &reads.draw_ranks {
            aggregate.load_draw_rank(*number, self.find_rank(&self.entries[number]).unwrap());
        }
        if reads.block_index {
            aggregate.load_block_index(self.blocks.iter().filter_map(|(key, slots)| {
                let quantity = slots.iter().filter(|slot| slot.is_waiting()).map(|slot| slot.quantity).min()?;
                Some((*key, Quantity(quantity.into())))
            }));
        }
        reads.blocks.iter().for_each(|key| aggregate.load_block(*key, self.blocks[key].clone()));
        if reads.checkout {
            aggregate.load_checkout(Checkout::default());
        }
        if reads.earliest_holds {
            let holds = self.orders.values().filter(|order| order.state == OrderState::Held);
            let mut holds: Vec<_> = holds.map(|order| (order.person_id, order.expires_at)).collect();
            holds.sort_by_key(|(_, deadline)| *deadline);
            aggregate.load_earliest_holds(&holds);
        }
    }

    fn commit(&mut self, changes: ChangeSet) {
        for (number, change) in changes.orders {
            assert_eq!(self.orders.insert(number, change.after), change.before);
        }
        for (number, change) in changes.entries {
            match change {
                EntryChange::Insert(entry) => assert_eq!(self.entries.insert(number, entry), None),
                EntryChange::Update(state) => self.entries.get_mut(&number).unwrap().state = state,
                EntryChange::Delete => assert!(self.entries.remove(&number).is_some()),
            }
        }
        for (key, block) in changes.blocks {
            let slots = self.blocks.entry(key).or_default();
            if block.is_loaded {
                slots.clear();
            }
            slots.extend(block.slots);
        }
        for (key, change) in changes.payments {
            assert_eq!(self.payments.insert(key, change.payment).is_none(), change.is_new);
        }
        self.draw_parts.extend(changes.draw_parts);
        self.refunds.extend(changes.refunds);
        self.alerts.extend(changes.alerts.into_iter().map(|alert| (alert.order_number, alert.text)));
    }
}
