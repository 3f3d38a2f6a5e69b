//! Turning the rows of the batch queries into snapshots and aggregate data.

use std::collections::{BTreeMap, btree_map::Entry};

use doorbuster_domain::{
    amounts::Quantity,
    ids::{PersonId, SaleId, VariantId},
    inventory::{Reads, SaleAggregate, SaleSnapshot, VariantInventory},
    payment::{Payment, Refund},
    sale::Terms,
    time::Timestamp,
    waitlist::{BlockKey, Slot},
};
use sqlx::{FromRow, Row, mysql::MySqlRow};

use super::{BlockCheck, statements::Query};
use crate::{
    infra::error::{Error, Result},
    inventory::{rows::OrderRow, sales::DrawColumns},
};

/// Each with MySQL's time when it was read.
pub type LockedSales = BTreeMap<SaleId, (SaleSnapshot, Timestamp)>;

#[derive(FromRow)]
struct SnapshotRow {
    #[sqlx(rename = "stamp")]
    version: i64,
    #[sqlx(flatten)]
    terms: Terms,
    #[sqlx(flatten)]
    draw: DrawColumns,
    order_count: i64,
    entry_count: i64,
    due_at: Option<Timestamp>,
    now: Timestamp,
}

/// `rows` has one row for each variant, which repeats its sale's columns.
pub fn parse_snapshots(rows: &[MySqlRow]) -> Result<LockedSales> {
    let mut sales = LockedSales::new();
    for row in rows {
        let sale_id = row.try_get("sale_id")?;
        let (snapshot, _) = match sales.entry(sale_id) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let SnapshotRow { version, terms, draw, order_count, entry_count, due_at, now } =
                    FromRow::from_row(row)?;
                let (draw_stage, variants) = (draw.into(), Vec::new());
                entry.insert((
                    SaleSnapshot { sale_id, version, terms, draw_stage, order_count, entry_count, due_at, variants },
                    now,
                ))
            }
        };
        snapshot.variants.push(VariantInventory::from_row(row)?);
    }
    sales.values_mut().for_each(|(snapshot, _)| snapshot.variants.sort_by_key(|variant| variant.variant_id));
    Ok(sales)
}

/// Supplies all of `reads` but the draw ranks. A query that was not needed is absent from `results`.
pub fn load_rows(
    aggregate: &mut SaleAggregate,
    reads: &Reads,
    results: &BTreeMap<Query, Vec<MySqlRow>>,
    is_blocked: &BlockCheck,
) -> Result<()> {
    let SaleSnapshot { sale_id, terms: Terms { currency, .. }, .. } = *aggregate.snapshot();
    let get_rows = |query| results.get(&query).map_or(&[][..], Vec::as_slice);
    let report_missing =
        |table, key: String| Error::internal(format_args!("no {table} row for sale_id={sale_id}{key}"));

    reads.person_ids.iter().for_each(|person_id| aggregate.load_person(*person_id));
    parse_all::<OrderRow>(get_rows(Query::Orders))?
        .into_iter()
        .for_each(|row| aggregate.load_order(row.into_order(currency)));
    parse_all(get_rows(Query::Entries))?.into_iter().for_each(|entry| aggregate.load_entry(entry));
    parse_all(get_rows(Query::Invitations))?.into_iter().for_each(|(person_id,)| aggregate.load_invitation(person_id));

    let owners: BTreeMap<i64, PersonId> = parse_all(get_rows(Query::OrderOwners))?.into_iter().collect();
    reads.order_owners.iter().for_each(|number| aggregate.load_order_owner(*number, owners.get(number).copied()));

    let mut accounts: BTreeMap<i64, (Vec<Payment>, Vec<Refund>)> = BTreeMap::new();
    for row in get_rows(Query::Payments) {
        accounts.entry(row.try_get("order_number")?).or_default().0.push(Payment::from_row(row)?);
    }
    for row in get_rows(Query::Refunds) {
        accounts.entry(row.try_get("order_number")?).or_default().1.push(Refund::from_row(row)?);
    }
    for number in &reads.accounts {
        let (payments, refunds) = accounts.remove(number).unwrap_or_default();
        aggregate.load_account(*number, payments, refunds);
    }

    let entrants = parse_all::<(i64, PersonId, Option<&str>)>(get_rows(Query::Entrants))?;
    let entrants: BTreeMap<_, _> =
        entrants.into_iter().map(|(number, person_id, email)| (number, (person_id, email))).collect();
    for number in &reads.entrants {
        let &(person_id, email) =
            entrants.get(number).ok_or_else(|| report_missing("entries", format!(", number={number}")))?;
        aggregate.load_entrant(*number, person_id, is_blocked(person_id, email.unwrap_or_default()));
    }

    if reads.block_index {
        let index = parse_all::<(VariantId, i64, Quantity)>(get_rows(Query::BlockIndex))?.into_iter();
        aggregate.load_block_index(
            index.map(|(variant_id, index, min_quantity)| (BlockKey { variant_id, index }, min_quantity)),
        );
    }
    let mut loaded_blocks = Vec::new();
    for (variant_id, index, slots) in parse_all::<(VariantId, i64, &[u8])>(get_rows(Query::Blocks))? {
        loaded_blocks.push(BlockKey { variant_id, index });
        aggregate.load_block(BlockKey { variant_id, index }, Slot::decode_all(slots).collect());
    }
    if let Some(BlockKey { variant_id, index }) = reads.blocks.iter().find(|key| !loaded_blocks.contains(key)) {
        return Err(report_missing("line_blocks", format!(", variant_id={variant_id}, block={index}")));
    }

    if reads.checkout {
        let row = get_rows(Query::Checkout).first().ok_or_else(|| report_missing("listings", String::new()))?;
        aggregate.load_checkout(serde_json::from_str(row.try_get(0)?)?);
    }
    if reads.earliest_holds {
        aggregate.load_earliest_holds(&parse_all(get_rows(Query::EarliestHolds))?);
    }
    Ok(())
}

fn parse_all<'row, Value: FromRow<'row, MySqlRow>>(rows: &'row [MySqlRow]) -> sqlx::Result<Vec<Value>> {
    rows.iter().map(Value::from_row).collect()
}
