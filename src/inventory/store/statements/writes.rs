//! The statements that store a batch's changes, one for each table where that is possible.

use std::{collections::BTreeSet, fmt::Write};

use doorbuster_domain::{
    amounts::{Money, Quantity},
    ids::SaleId,
    inventory::{
        ChangeSet, EntryChange, LogEntry, OrderChange, PaymentChange, SaleChanges, SaleSnapshot, VariantInventory,
    },
    order::{Order, OrderState},
    payment::{Payment, Refund, TaxRate},
    risk_signal::MAX_SIGNALS_PER_SHOPPER,
    sale::{DrawStage, Terms},
    tally::Tally,
    text::truncate_chars,
    waitlist::{Block, EntryState, Slot, WaitlistEntry},
};

use super::script::{Assignments, Bytes, Nullable, Script, Text, join};
use crate::{
    infra::{
        activity_log::MAX_DESCRIPTION_CHARS,
        error::Result,
        job_queue::{MERGE_DUPLICATE_JOBS, NewJob},
        secret::generate_token,
    },
    inventory::rows::entry_columns,
};

/// The `least_wanted` of a block in which nobody waits: more than any stock.
const EMPTY_BLOCK_MIN_QUANTITY: Quantity = Quantity(u32::MAX as i64);
/// Keeps an `UPDATE` of addresses within the packet limit, and its `CASE` short.
const ADDRESSES_PER_STATEMENT: usize = 200;

/// Returns the packets of a script that runs `first_statements` and then stores `sales` and `jobs`.
pub fn build_writes(first_statements: String, sales: &[SaleChanges], jobs: &[NewJob]) -> Result<Vec<String>> {
    let mut script = Script::new(first_statements);
    write_sales(&mut script, sales);
    write_variants(&mut script, sales);
    write_orders(&mut script, sales);
    write_entries(&mut script, sales);
    write_blocks(&mut script, sales);
    write_payments(&mut script, sales);
    // Before the deliveries, in the order in which erasing a shopper locks these tables.
    write_shoppers(&mut script, sales)?;
    write_deliveries(&mut script, sales)?;
    write_logs(&mut script, sales);
    write_tallies(&mut script, sales);
    sales.iter().for_each(|sale| write_edits(&mut script, sale));
    script.insert(
        "outbox (queue, task, due_at, priority, deduplication_key)",
        jobs,
        MERGE_DUPLICATE_JOBS,
        |sql, job| {
            let (queue, key) = (job.queue.as_str(), Nullable(job.deduplication_key.as_deref().map(Text)));
            write!(sql, "'{queue}',{},{},{},{key}", Text(&job.payload), job.due_at, job.priority as i64)
        },
    );
    Ok(script.into_packets())
}

/// Returns the items that `select` takes from each sale's changes, each with its sale.
fn flatten<'sales, Items: IntoIterator>(
    sales: &'sales [SaleChanges],
    select: impl Fn(&'sales ChangeSet) -> Items,
) -> impl Iterator<Item = (SaleId, Items::Item)> {
    sales.iter().flat_map(move |sale| select(&sale.changes).into_iter().map(|item| (sale.after.sale_id, item)))
}

fn write_sales(script: &mut Script, sales: &[SaleChanges]) {
    let list_assignments = |SaleChanges { before, after, changes, .. }: &SaleChanges| {
        let numbers = list_sale_numbers(after).into_iter().zip(list_sale_numbers(before));
        let changed =
            numbers.filter(|(new, old)| new != old).map(|((column, value), _)| (column, Nullable(value).to_string()));
        let mut assignments: Assignments = changed.collect();
        if after.terms != before.terms {
            assignments.extend(list_terms_assignments(after.terms));
        }
        assignments.extend(changes.increments_revision.then(|| ("revision", "revision + 1".to_owned())));
        (after.sale_id.0, assignments)
    };
    script.update("sales", "", "id", sales.iter().map(list_assignments));

    let get_audited = |terms: Terms| [terms.window.start_time.0, terms.window.end_time.0, terms.limit_per_shopper.0];
    let superseded = sales.iter().filter(|sale| get_audited(sale.before.terms) != get_audited(sale.after.terms));
    script.insert(
        "past_terms (sale_id, last_number, start_time, end_time, limit_per_shopper)",
        superseded.map(|sale| &sale.before).filter(|before| before.order_count > 0),
        " ON DUPLICATE KEY UPDATE sale_id = sale_id",
        |sql, before| write!(sql, "{},{},{}", before.sale_id, before.order_count, join(get_audited(before.terms))),
    );
}

fn list_sale_numbers(sale: &SaleSnapshot) -> [(&'static str, Option<i64>); 6] {
    let (frozen_count, is_drawn) = match sale.draw_stage {
        DrawStage::Entering => (None, false),
        DrawStage::Frozen(count) => (Some(count), false),
        DrawStage::Drawn(count) => (Some(count), true),
    };
    [
        ("stamp", Some(sale.version)),
        ("order_count", Some(sale.order_count)),
        ("entry_count", Some(sale.entry_count)),
        ("due_at", sale.due_at.map(|due_at| due_at.0)),
        ("frozen_count", frozen_count),
        ("drawn", Some(is_drawn.into())),
    ]
}

fn list_terms_assignments(terms: Terms) -> Assignments {
    vec![
        ("published", terms.published.to_string()),
        ("paused", terms.window.paused.to_string()),
        ("start_time", terms.window.start_time.to_string()),
        ("end_time", terms.window.end_time.to_string()),
        ("mode", quote(terms.mode)),
        ("currency", quote(terms.currency.code())),
        ("limit_per_shopper", terms.limit_per_shopper.to_string()),
        ("hold_seconds", terms.hold_seconds.to_string()),
        ("claim_seconds", Nullable(terms.claim_seconds).to_string()),
        ("invite_only", terms.invite_only.to_string()),
        ("delivery", quote(terms.delivery)),
        ("shipping", terms.shipping.0.to_string()),
        ("tax_rate", terms.tax_rate.0.to_string()),
        ("test_mode", terms.test_mode.to_string()),
    ]
}

/// Quotes one of this program's own keywords.
fn quote(keyword: impl Into<&'static str>) -> String {
    format!("'{}'", keyword.into())
}

/// Writes differences, so that the table's `CHECK` constraint would catch a wrong snapshot.
fn write_variants(script: &mut Script, sales: &[SaleChanges]) {
    let list_counters =
        |VariantInventory { stock, waitlist, rank_count, min_waiting_quantity, .. }: &VariantInventory| {
            [
                ("stock", stock.total().0),
                ("available", stock.available.0),
                ("held", stock.held.0),
                ("sold", stock.sold.0),
                ("waiting", waitlist.waiting),
                ("served", waitlist.served),
                ("dropped", waitlist.dropped),
                ("next_turn", waitlist.next_rank),
                ("turns", *rank_count),
                ("least_wanted", min_waiting_quantity.0),
            ]
        };
    let rows = sales.iter().flat_map(SaleChanges::list_changed_variants).map(|(before, after)| {
        let counters = list_counters(after).into_iter().zip(list_counters(before)).filter(|(new, old)| new != old);
        (
            after.variant_id.0,
            counters.map(|((column, new), (_, old))| (column, format!("{column}{:+}", new - old))).collect(),
        )
    });
    script.update("variants", "", "id", rows);
}

fn write_orders(script: &mut Script, sales: &[SaleChanges]) {
    let changes = flatten(sales, |changes| changes.orders.values());
    let new_orders: Vec<&Order> =
        changes.filter(|(_, change)| change.before.is_none()).map(|(_, change)| &change.after).collect();
    // Parsing is a large part of what a reservation costs MySQL, so columns whose values are all the default are left out.
    let has_only_defaults = new_orders.iter().all(|order| {
        (order.quantity, order.state, order.shipping, order.tax_rate, order.entry_number)
            == (Quantity::ONE, OrderState::Held, Money::ZERO, TaxRate(0), None)
    });
    let target = format!(
        "orders (sale_id, number, variant_id, shopper_id, person, unit_price, created_at, expires_at, retry_key{})",
        if has_only_defaults { "" } else { ", quantity, state, shipping, tax_rate, entry_number, unclaimed" }
    );
    script.insert(&target, new_orders, "", |sql, order| {
        let Order { id, variant_id, shopper_id, person_id, quantity, created_at, expires_at, unclaimed, .. } = order;
        let (price, key) = (order.unit_price.0, Nullable(order.idempotency_key));
        write!(
            sql,
            "{},{},{variant_id},{shopper_id},{person_id},{price},{created_at},{expires_at},{key}",
            id.sale_id, id.number
        )?;
        if has_only_defaults {
            return Ok(());
        }
        let (state, shipping, tax_rate) = (order.state.as_str(), order.shipping.0, order.tax_rate.0);
        write!(sql, ",{quantity},'{state}',{shipping},{tax_rate},{},{unclaimed}", Nullable(order.entry_number))
    });

    for sale in sales.iter().filter(|sale| !sale.changes.orders.is_empty()) {
        let rows = sale.changes.orders.iter().filter_map(|(number, OrderChange { before, after })| {
            let (before, mut assignments) = (before.as_ref()?, Assignments::new());
            assignments.extend((after.state != before.state).then(|| ("state", quote(after.state))));
            assignments
                .extend((after.expires_at != before.expires_at).then(|| ("expires_at", after.expires_at.to_string())));
            assignments
                .extend((after.unclaimed != before.unclaimed).then(|| ("unclaimed", after.unclaimed.to_string())));
            Some((*number, assignments))
        });
        script.update("orders", &format!("sale_id = {} AND", sale.after.sale_id), "number", rows);
    }
}

fn write_entries(script: &mut Script, sales: &[SaleChanges]) {
    let new_entries = flatten(sales, |changes| changes.entries.values()).filter_map(|(sale_id, change)| {
        if let EntryChange::Insert(entry) = change { Some((sale_id, entry)) } else { None }
    });
    script.insert(concat!("entries (sale_id, ", entry_columns!(), ")"), new_entries, "", |sql, (sale_id, entry)| {
        let WaitlistEntry { number, ticket, variant_id, shopper_id, person_id, quantity, state, rank } = *entry;
        let (state, rank) = (<&str>::from(state), Nullable(rank));
        write!(sql, "{sale_id},{number},{},{variant_id},{shopper_id},{person_id},{quantity},'{state}',{rank}", ticket.0)
    });

    for SaleChanges { after, changes, .. } in sales.iter().filter(|sale| !sale.changes.entries.is_empty()) {
        for (change, action) in [
            (EntryChange::Update(EntryState::Served), "UPDATE entries FORCE INDEX (PRIMARY) SET state = 'served'"),
            (EntryChange::Update(EntryState::Dropped), "UPDATE entries FORCE INDEX (PRIMARY) SET state = 'dropped'"),
            (EntryChange::Delete, "DELETE entries FROM entries FORCE INDEX (PRIMARY)"),
        ] {
            let numbers = join(changes.entries.iter().filter(|(_, other)| **other == change).map(|(number, _)| number));
            if !numbers.is_empty() {
                script.push(format_args!("{action} WHERE sale_id = {} AND number IN ({numbers})", after.sale_id));
            }
        }
    }
}

fn write_blocks(script: &mut Script, sales: &[SaleChanges]) {
    const REPLACE: &str = " ON DUPLICATE KEY UPDATE waiting = VALUES(waiting), least_wanted = VALUES(least_wanted), slots = VALUES(slots)";
    const APPEND: &str = " ON DUPLICATE KEY UPDATE waiting = waiting + VALUES(waiting), \
        least_wanted = LEAST(least_wanted, VALUES(least_wanted)), slots = CONCAT(slots, VALUES(slots))";
    for (is_loaded, suffix) in [(true, REPLACE), (false, APPEND)] {
        let blocks = flatten(sales, |changes| &changes.blocks).filter(|(_, (_, block))| block.is_loaded == is_loaded);
        script.insert("line_blocks", blocks, suffix, |sql, (sale_id, (key, block @ Block { slots, .. }))| {
            let waiting_count = slots.iter().filter(|slot| slot.is_waiting()).count();
            let min_quantity = block.find_min_quantity().unwrap_or(EMPTY_BLOCK_MIN_QUANTITY);
            let (variant_id, index) = (key.variant_id, key.index);
            write!(
                sql,
                "{sale_id},{variant_id},{index},{waiting_count},{min_quantity},{}",
                Bytes(&Slot::encode_all(slots))
            )
        });
    }
    let parts = flatten(sales, |changes| changes.draw_parts.iter().enumerate());
    script.insert("draw_parts", parts, "", |sql, (sale_id, (index, part))| {
        write!(sql, "{sale_id},{index},{},{}", Bytes(&part.tickets), Bytes(&part.ranks))
    });
}

fn write_payments(script: &mut Script, sales: &[SaleChanges]) {
    fn truncate(text: &Option<String>, max_chars: usize) -> Nullable<Text<'_>> {
        Nullable(text.as_deref().map(|text| Text(truncate_chars(text, max_chars))))
    }
    fn format_links(payment: &Payment) -> [Nullable<Text<'_>>; 3] {
        [truncate(&payment.reference, 255), truncate(&payment.charge, 255), truncate(&payment.url, 10_000)]
    }

    // Not an upsert, which would take another payment's row for this one if their references collided.
    let (new, changed): (Vec<_>, Vec<_>) =
        flatten(sales, |changes| &changes.payments).partition(|(_, (_, change))| change.is_new);
    let target = "payments (sale_id, order_number, number, method, state, amount, created_at, reference, charge, url)";
    script.insert(target, new, "", |sql, (sale_id, ((order_number, number), PaymentChange { payment, .. }))| {
        let (method, state) = (<&str>::from(payment.method), <&str>::from(payment.state));
        let (amount, created_at, [reference, charge, url]) =
            (payment.amount.0, payment.created_at, format_links(payment));
        write!(
            sql,
            "{sale_id},{order_number},{number},'{method}','{state}',{amount},{created_at},{reference},{charge},{url}"
        )
    });
    for (sale_id, ((order_number, number), PaymentChange { payment, .. })) in changed {
        let (state, [reference, charge, url]) = (<&str>::from(payment.state), format_links(payment));
        script.push(format_args!(
            "UPDATE payments SET state = '{state}', reference = {reference}, charge = {charge}, url = {url} \
             WHERE sale_id = {sale_id} AND order_number = {order_number} AND number = {number}"
        ));
    }

    script.insert(
        "refunds (sale_id, order_number, number, payment_number, amount, state, restock, reference, failure, retry_key, created_at)",
        flatten(sales, |changes| &changes.refunds),
        " ON DUPLICATE KEY UPDATE state = VALUES(state), restock = VALUES(restock), reference = VALUES(reference), failure = VALUES(failure)",
        |sql, (sale_id, ((order_number, _), refund))| {
            let Refund { number, payment_number, amount: Money(amount), restock, created_at, .. } = refund;
            let (state, key) = (<&str>::from(refund.state), Nullable(refund.idempotency_key));
            let (reference, failure) = (truncate(&refund.reference, 255), truncate(&refund.failure, 500));
            write!(sql, "{sale_id},{order_number},{number},{payment_number},{amount},'{state}',{restock},{reference},{failure},{key},{created_at}")
        },
    );
}

fn write_shoppers(script: &mut Script, sales: &[SaleChanges]) -> Result<()> {
    let mut rows = Vec::new();
    for (_, (shopper_id, address)) in flatten(sales, |changes| &changes.saved_addresses) {
        rows.push((shopper_id.0, vec![("address", Text(&serde_json::to_string(address)?).to_string())]));
    }
    while !rows.is_empty() {
        script.update("shoppers", "", "id", rows.drain(..rows.len().min(ADDRESSES_PER_STATEMENT)));
    }

    let list_signals = || flatten(sales, |changes| &changes.risk_signals).map(|(_, signal)| signal);
    let shopper_ids = join(list_signals().map(|((shopper_id, _), _)| shopper_id).collect::<BTreeSet<_>>());
    if !shopper_ids.is_empty() {
        script.push(format_args!(
            "DELETE traits FROM (SELECT shopper_id FROM traits FORCE INDEX (PRIMARY) WHERE shopper_id IN ({shopper_ids}) \
             GROUP BY shopper_id HAVING COUNT(*) >= {MAX_SIGNALS_PER_SHOPPER}) AS at_limit \
             STRAIGHT_JOIN traits FORCE INDEX (PRIMARY) ON traits.shopper_id = at_limit.shopper_id"
        ));
    }
    let (target, suffix) = ("traits (shopper_id, digest, label)", " ON DUPLICATE KEY UPDATE digest = digest");
    script.insert(target, list_signals(), suffix, |sql, ((shopper_id, digest), label)| {
        write!(sql, "{shopper_id},{digest},{}", Text(label))
    });
    Ok(())
}

fn write_deliveries(script: &mut Script, sales: &[SaleChanges]) -> Result<()> {
    let mut rows = Vec::new();
    for (sale_id, (number, address)) in flatten(sales, |changes| &changes.delivery_addresses) {
        rows.push((sale_id, number, serde_json::to_string(address)?, &address.name));
    }
    script.insert(
        "deliveries (sale_id, order_number, address, name, surname)",
        rows,
        " ON DUPLICATE KEY UPDATE address = VALUES(address), name = VALUES(name), surname = VALUES(surname)",
        |sql, (sale_id, number, json, name)| {
            let surname = name.split_whitespace().last().unwrap_or_default();
            write!(sql, "{sale_id},{number},{},{},{}", Text(&json), Text(name), Text(surname))
        },
    );
    script.insert(
        "deliveries (sale_id, order_number, tracking)",
        flatten(sales, |changes| &changes.tracking_numbers),
        " ON DUPLICATE KEY UPDATE tracking = VALUES(tracking)",
        |sql, (sale_id, (number, tracking))| write!(sql, "{sale_id},{number},{}", Text(tracking)),
    );
    Ok(())
}

fn write_logs(script: &mut Script, sales: &[SaleChanges]) {
    let write_entry = |sql: &mut String, sale: &SaleChanges, LogEntry { actor, description }: &LogEntry| {
        write!(sql, "{},{},{}", Text(actor), Text(truncate_chars(description, MAX_DESCRIPTION_CHARS)), sale.now)
    };
    let history = sales.iter().flat_map(|sale| sale.changes.order_history.iter().map(move |entry| (sale, entry)));
    script.insert(
        "order_events (sale_id, order_number, who, what, created_at)",
        history,
        "",
        |sql, (sale, (number, entry))| {
            write!(sql, "{},{number},", sale.after.sale_id)?;
            write_entry(sql, sale, entry)
        },
    );
    let activity = sales.iter().flat_map(|sale| sale.changes.activity.iter().map(move |entry| (sale, entry)));
    script.insert("activity (who, what, created_at)", activity, "", |sql, (sale, entry)| write_entry(sql, sale, entry));
}

fn write_tallies(script: &mut Script, sales: &[SaleChanges]) {
    const TARGET: &str = "tallies (sale_id, name, variant_id, total)";
    let write_row = |sql: &mut String, (sale_id, tally, total): (SaleId, Tally, i64)| {
        write!(sql, "{sale_id},'{}',0,{total}", tally.as_str())
    };
    let increments =
        flatten(sales, |changes| &changes.tallies).map(|(sale_id, (tally, total))| (sale_id, *tally, *total));
    script.insert(TARGET, increments, " ON DUPLICATE KEY UPDATE total = total + VALUES(total)", write_row);
    let depleted =
        sales.iter().filter(|sale| sale.is_depleted()).map(|sale| (sale.after.sale_id, Tally::DepletedAt, sale.now.0));
    script.insert(TARGET, depleted, " ON DUPLICATE KEY UPDATE total = total", write_row);
}

fn write_edits(script: &mut Script, SaleChanges { after: SaleSnapshot { sale_id, .. }, changes, .. }: &SaleChanges) {
    if let Some(notice) = &changes.notice {
        script.push(format_args!("UPDATE listings SET notice = {} WHERE sale_id = {sale_id}", Text(notice)));
    }
    if changes.renews_draw_secret {
        script.push(format_args!(
            "UPDATE listings SET draw_secret = {} WHERE sale_id = {sale_id}",
            Text(&generate_token())
        ));
    }
    if changes.deletes_sale {
        for table in ["orders", "variants", "listings", "invites", "reminders", "tallies", "traffic", "rehearsals"] {
            script.push(format_args!("DELETE FROM {table} WHERE sale_id = {sale_id}"));
        }
        script.push(format_args!("DELETE FROM sales WHERE id = {sale_id}"));
    }
}
