//! Random batches of commands, checked against totals that are computed from the stored rows.

use std::collections::HashMap;

use proptest::{prelude::*, test_runner::RngSeed};

use super::store::{Store, WINDOW};
use crate::{
    amounts::Quantity,
    command::{Actor, CheckoutChoice, Command, OrderAction, Outcome, Participant, ReservationRequest, SaleAdjustment},
    ids::{PersonId, ShopperId, Ticket, VariantId},
    inventory::Reads,
    live::{Mode, Stock},
    order::{Order, OrderState},
    payment::{PaymentMethod, RefundRequest},
    waitlist::{BlockKey, EntryState, RANKS_PER_BLOCK, Slot},
};

/// Each person has two accounts.
fn create_participant(shopper_id: i64) -> Participant {
    Participant { shopper_id: ShopperId(shopper_id), person_id: PersonId(shopper_id / 2) }
}

fn create_request(shopper_id: i64, variant_id: i64, quantity: i64) -> ReservationRequest {
    let (variant_id, quantity) = (VariantId(variant_id), Quantity(quantity));
    ReservationRequest { participant: create_participant(shopper_id), variant_id, quantity, idempotency_key: None }
}

fn create_adjustment(adjustment: SaleAdjustment) -> Command {
    Command::AdjustSale { staff: String::new(), description: String::new(), adjustment }
}

fn generate_request() -> impl Strategy<Value = ReservationRequest> {
    (0..10_i64, 1..8_i64, 1..4_i64, proptest::option::of(0..4_i64)).prop_map(|(shopper_id, variant, quantity, key)| {
        // The sale has no variant 9.
        let request = create_request(shopper_id, if variant == 7 { 9 } else { variant % 2 }, quantity);
        ReservationRequest { idempotency_key: key.map(|key| shopper_id * 10 + key), ..request }
    })
}

fn generate_command() -> impl Strategy<Value = Command> {
    let participant = || (0..10_i64).prop_map(create_participant);
    let actor = prop_oneof![participant().prop_map(Actor::Shopper), Just(Actor::Staff(String::new()))];
    let check_out = |method| OrderAction::CheckOut { choice: CheckoutChoice::Pay(method), address: Box::default() };
    let action = proptest::sample::select(vec![
        OrderAction::Claim,
        OrderAction::Cancel,
        OrderAction::Cancel,
        OrderAction::MarkPaid,
        OrderAction::Refund(RefundRequest { restock: true, ..RefundRequest::default() }),
        OrderAction::Restock,
        check_out(PaymentMethod::Online),
        check_out(PaymentMethod::Test),
    ]);
    prop_oneof![
        10 => generate_request().prop_map(Command::Reserve),
        6 => (generate_request(), 0..i64::MAX).prop_map(|(request, ticket)| Command::JoinWaitlist(request, Ticket(ticket))),
        2 => participant().prop_map(Command::LeaveWaitlist),
        10 => (1..12_i64, actor, action).prop_map(|(number, actor, action)| Command::UpdateOrder { number, actor, action, random_seed: 0 }),
        1 => proptest::collection::vec((1..8_i64, Just(String::new())), 1..3).prop_map(|parcels| Command::ShipOrders { staff: String::new(), parcels }),
        1 => participant().prop_map(|participant| Command::RemoveParticipants { staff: String::new(), participants: vec![participant], cancels_holds: true }),
        1 => proptest::bool::weighted(0.2).prop_map(|paused| create_adjustment(SaleAdjustment::SetPaused(paused))),
        1 => (0..2_i64, -3..3_i64).prop_map(|(id, delta)| create_adjustment(SaleAdjustment::AdjustStock { variant_id: VariantId(id), delta: Quantity(delta) })),
    ]
}

/// Each batch is followed by a wait, in seconds.
fn generate_batches() -> impl Strategy<Value = Vec<(Vec<Command>, i64)>> {
    let wait_seconds = prop_oneof![3 => Just(0), 2 => 0..8_i64];
    proptest::collection::vec((proptest::collection::vec(generate_command(), 1..10), wait_seconds), 0..30)
}

fn generate_store() -> impl Strategy<Value = Store> {
    (prop_oneof![Just(Mode::Rush), Just(Mode::Draw)], 1..5_i64, 0..6_i64)
        .prop_map(|(mode, limit, stock)| Store::new(mode, limit, stock))
}

fn assert_consistent(store: &Store, expected_stock: [i64; 2]) {
    use OrderState::{Held, Paid, Refunded, Shipped};
    let sum_quantities = |states: &[OrderState], filter: &dyn Fn(&Order) -> bool| -> Quantity {
        store
            .orders
            .values()
            .filter(|order| states.contains(&order.state) && filter(order))
            .map(|order| order.quantity)
            .sum()
    };
    let waiting: Vec<_> = store.entries.values().filter(|entry| entry.state == EntryState::Waiting).collect();
    for (variant, stock) in store.sale.variants.iter().zip(expected_stock) {
        let [held, sold] = [&[Held][..], &[Paid, Shipped, Refunded]]
            .map(|states| sum_quantities(states, &|order| order.variant_id == variant.variant_id));
        assert!(held + sold <= Quantity(stock));
        assert_eq!(variant.stock, Stock { available: Quantity(stock) - held - sold, held, sold });
        let entries = || waiting.iter().filter(|entry| entry.variant_id == variant.variant_id);
        assert_eq!(variant.waitlist.waiting as usize, entries().count());
        let ranked = entries().filter(|entry| store.find_rank(entry).is_some());
        assert_eq!(variant.min_waiting_quantity, ranked.map(|entry| entry.quantity).min().unwrap_or_default());
    }
    assert_eq!(store.sale.find_servable_variant(store.now), None);

    let ranked: Vec<_> = waiting.iter().filter_map(|entry| Some((entry, store.find_rank(entry)?))).collect();
    assert_eq!(store.blocks.values().flatten().filter(|slot| slot.is_waiting()).count(), ranked.len());
    for (entry, rank) in ranked {
        let slot = store.blocks[&BlockKey::for_rank(entry.variant_id, rank)][(rank % RANKS_PER_BLOCK) as usize];
        assert_eq!(slot, Slot::new(entry.number, entry.quantity));
    }
    assert!(waiting.iter().all(|entry| waiting.iter().filter(|other| other.person_id == entry.person_id).count() == 1));

    for order in store.orders.values() {
        assert!(
            sum_quantities(&[Held, Paid, Shipped], &|other| other.person_id == order.person_id)
                <= store.sale.terms.limit_per_shopper
        );
        assert!((WINDOW.start_time..WINDOW.end_time).contains(&order.created_at));
        assert!(
            order.state != Held || (store.now < order.expires_at && store.sale.due_at.unwrap() <= order.expires_at)
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), ..Default::default() })]

    #[test]
    fn any_batches_keep_the_promises(mut store in generate_store(), batches in generate_batches()) {
        let mut expected_stock = [store.sale.variants[0].stock.total().0; 2];
        let mut orders_by_key = HashMap::new();
        for (commands, wait_seconds) in batches {
            for (command, outcome) in commands.iter().zip(store.run_batch(&commands)) {
                match (command, outcome) {
                    (Command::AdjustSale { adjustment: SaleAdjustment::AdjustStock { variant_id, delta }, .. }, Ok(_)) => {
                        expected_stock[variant_id.0 as usize] += delta.0;
                    }
                    (Command::Reserve(ReservationRequest { idempotency_key: Some(key), .. }), Ok(Outcome::Reserved(order))) => {
                        prop_assert_eq!(*orders_by_key.entry(*key).or_insert(order.id), order.id);
                    }
                    _ => {}
                }
            }
            assert_consistent(&store, expected_stock);
            store.wait(wait_seconds);
            assert_consistent(&store, expected_stock);
        }
    }

    #[test]
    fn a_failed_command_changes_nothing(mut store in generate_store(), batches in generate_batches()) {
        for (commands, wait_seconds) in batches {
            for command in commands {
                let mut aggregate = store.begin();
                loop {
                    let mut reads = Reads::default();
                    aggregate.add_missing_reads(&command, &mut reads);
                    if reads.is_empty() {
                        break;
                    }
                    store.load(&mut aggregate, &reads);
                }
                let before = aggregate.clone();
                prop_assert!(aggregate.apply(&command).is_ok() || aggregate == before);
                store.run_batch(&[command]);
            }
            store.wait(wait_seconds);
        }
    }

    #[test]
    fn requests_have_the_same_effect_in_one_batch_as_one_at_a_time(mut store in generate_store(), batches in generate_batches()) {
        for (commands, wait_seconds) in batches {
            let (requests, others): (Vec<_>, Vec<_>) = commands.into_iter().partition(|command| command.as_request().is_some());
            store.run_batch(&others);
            let mut sequential = store.clone();
            let outcomes: Vec<_> = requests.iter().map(|request| sequential.run(request.clone())).collect();
            prop_assert_eq!(store.run_batch(&requests), outcomes);
            sequential.sale.version = store.sale.version;
            prop_assert_eq!(&store, &sequential);
            store.wait(wait_seconds);
        }
    }
}

#[test]
fn a_waitlist_of_several_blocks_is_served_in_rank_order_without_those_who_left() {
    const ENTRY_COUNT: i64 = 2 * RANKS_PER_BLOCK + 100;
    let mut store = Store::new(Mode::Rush, 1, 0);
    store.wait(2);
    let joins: Vec<_> =
        (0..ENTRY_COUNT).map(|index| Command::JoinWaitlist(create_request(2 * index, 0, 1), Ticket(index))).collect();
    joins.chunks(700).for_each(|commands| assert!(store.run_batch(commands).iter().all(Result::is_ok)));
    let leaves = (0..ENTRY_COUNT).step_by(3).map(|index| Command::LeaveWaitlist(create_participant(2 * index)));
    store.run_batch(&leaves.collect::<Vec<_>>());

    let delta = Quantity(2500);
    store.run(create_adjustment(SaleAdjustment::AdjustStock { variant_id: VariantId(0), delta })).unwrap();
    assert_eq!(store.sale.due_at, Some(store.now), "the rest is left to the next batch");
    store.wait(0);
    let expected: Vec<_> = (0..ENTRY_COUNT).filter(|index| index % 3 != 0).take(2500).map(PersonId).collect();
    assert_eq!(store.orders.values().map(|order| order.person_id).collect::<Vec<_>>(), expected);
}

#[test]
fn a_late_payment_gets_the_units_that_the_waitlist_leaves_in_the_same_batch() {
    let mut store = Store::new(Mode::Rush, 1, 1);
    store.wait(2);
    store.run(Command::Reserve(create_request(0, 0, 1))).unwrap();
    store.wait(5);
    store.run(Command::Reserve(create_request(2, 0, 1))).unwrap();
    store.run(Command::JoinWaitlist(create_request(4, 0, 1), Ticket(1))).unwrap();

    let add_stock = create_adjustment(SaleAdjustment::AdjustStock { variant_id: VariantId(0), delta: Quantity(2) });
    let pay = Command::UpdateOrder { number: 1, actor: Actor::Provider, action: OrderAction::MarkPaid, random_seed: 0 };
    store.run_batch(&[add_stock, pay]);
    let states: Vec<_> = store.orders.values().map(|order| order.state).collect();
    assert_eq!(states, [OrderState::Paid, OrderState::Held, OrderState::Held]);
}

#[test]
fn an_entrant_can_leave_in_the_batch_that_finishes_the_draw() {
    let mut store = Store::new(Mode::Draw, 1, 1);
    store.run_batch(
        &[0, 2].map(|shopper_id| Command::JoinWaitlist(create_request(shopper_id, 0, 1), Ticket(shopper_id))),
    );
    store.now = WINDOW.start_time;
    store.run(Command::Expire).unwrap();
    store.run_batch(&[store.create_finish_draw().unwrap(), Command::LeaveWaitlist(create_participant(0))]);
    assert_eq!(store.orders.values().map(|order| order.shopper_id).collect::<Vec<_>>(), [ShopperId(2)]);
    assert_consistent(&store, [1, 1]);
}
