//! The statements that lock and read.

use std::{collections::BTreeSet, fmt::Write};

use doorbuster_domain::{
    ids::SaleId,
    inventory::{MAX_EXPIRIES_PER_BATCH, Reads, SaleChanges, SaleSnapshot},
};
use strum::{EnumIter, IntoEnumIterator};

use super::script::join;
use crate::{
    infra::database::sql_now,
    inventory::{
        rows::{entry_columns, order_columns},
        sales::TERMS_COLUMNS,
    },
};

/// Selects the ids of the sales that it has locked.
pub fn build_lock(sale_ids: &[SaleId]) -> String {
    let skip = if sale_ids.len() > 1 { " SKIP LOCKED" } else { "" };
    format!("SELECT id FROM sales FORCE INDEX (PRIMARY) WHERE id IN ({}) FOR UPDATE{skip};", join(sale_ids))
}

/// One statement, so that a sale and its variants are consistent even without a lock.
pub fn build_snapshot_query(sale_ids: &[SaleId]) -> String {
    format!(
        "SELECT sale_id, stamp, {TERMS_COLUMNS}, frozen_count, drawn, order_count, entry_count, due_at, {} AS now, \
         variants.id AS variant_id, price, available, held, sold, waiting, served, dropped, next_turn, turns, least_wanted \
         FROM sales FORCE INDEX (PRIMARY) STRAIGHT_JOIN variants FORCE INDEX (by_sale) ON sale_id = sales.id \
         WHERE sales.id IN ({});",
        sql_now!(),
        join(sale_ids)
    )
}

/// Locks `sales`, and fails unless each still has its version and the clock is within `max_clock_error_ms` of theirs.
///
/// Only an error can stop the rest of a script, so it adds 1 to the largest integer.
pub fn build_version_guard(sales: &[SaleChanges], max_clock_error_ms: i64) -> String {
    // NOW would be the start of the statement, which may then wait for a backup's global lock.
    const SYSDATE: &str = "CAST(UNIX_TIMESTAMP(SYSDATE(3)) * 1000 AS SIGNED)";
    format!(
        "SELECT ~0 + (NOT (COUNT(*) = {} AND ABS({SYSDATE} - {}) < {max_clock_error_ms})) FROM sales FORCE INDEX (PRIMARY) \
         WHERE id IN ({}) AND stamp IN ({}) FOR UPDATE SKIP LOCKED;",
        sales.len(),
        sales.first().map(|sale| sale.now).unwrap_or_default(),
        join(sales.iter().map(|sale| sale.before.sale_id)),
        join(sales.iter().map(|sale| sale.before.version)),
    )
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, EnumIter)]
pub enum Query {
    Orders,
    Entries,
    Invitations,
    OrderOwners,
    Payments,
    Refunds,
    Entrants,
    BlockIndex,
    Blocks,
    Checkout,
    EarliestHolds,
}

impl Query {
    /// Appends to `script` the queries that `reads` needs, and returns them in the same order.
    pub fn append_all(script: &mut String, sale: &SaleSnapshot, reads: &Reads) -> Vec<Self> {
        let append = |query: &Self| query.build(sale, reads).is_some_and(|sql| write!(script, "{sql};").is_ok());
        Self::iter().filter(append).collect()
    }

    /// Returns `None` if the query is not needed or can have no rows.
    ///
    /// Each names its index, since MySQL would otherwise scan a young sale's rows, by statistics from when it had none.
    fn build(self, sale: &SaleSnapshot, reads: &Reads) -> Option<String> {
        let in_sale = format_args!("WHERE sale_id = {}", sale.sale_id);
        let list_people = |has_rows: bool| (has_rows && !reads.person_ids.is_empty()).then(|| join(&reads.person_ids));
        let list_numbers = |numbers: &[i64]| (!numbers.is_empty()).then(|| join(numbers));
        Some(match self {
            Self::Orders => format!(
                "SELECT {} FROM orders FORCE INDEX (by_person) {in_sale} AND person IN ({})",
                order_columns!(),
                list_people(sale.order_count > 0)?
            ),
            Self::Entries => format!(
                "SELECT {} FROM entries FORCE INDEX (by_person) {in_sale} AND person IN ({})",
                entry_columns!(),
                list_people(sale.entry_count > 0)?
            ),
            Self::Invitations => format!(
                "SELECT person FROM invites FORCE INDEX (PRIMARY) {in_sale} AND person IN ({})",
                list_people(sale.terms.invite_only)?
            ),
            Self::OrderOwners => format!(
                "SELECT number, person FROM orders FORCE INDEX (PRIMARY) {in_sale} AND number IN ({})",
                list_numbers(&reads.order_owners)?
            ),
            Self::Payments | Self::Refunds => format!(
                "SELECT * FROM {} FORCE INDEX (PRIMARY) {in_sale} AND order_number IN ({}) ORDER BY order_number, number",
                if self == Self::Payments { "payments" } else { "refunds" },
                list_numbers(&reads.accounts)?
            ),
            Self::Entrants => format!(
                "SELECT number, person, (SELECT email FROM shoppers WHERE id = shopper_id) \
                 FROM entries FORCE INDEX (PRIMARY) {in_sale} AND number IN ({})",
                list_numbers(&reads.entrants)?
            ),
            Self::BlockIndex if reads.block_index => {
                format!("SELECT variant_id, block, least_wanted FROM line_blocks {in_sale} AND waiting > 0")
            }
            Self::Blocks if !reads.blocks.is_empty() => {
                let keys = BTreeSet::from_iter(&reads.blocks).into_iter();
                let conditions = keys.map(|key| format!("(variant_id = {} AND block = {})", key.variant_id, key.index));
                let condition = conditions.collect::<Vec<_>>().join(" OR ");
                format!(
                    "SELECT variant_id, block, slots FROM line_blocks FORCE INDEX (PRIMARY) {in_sale} AND ({condition})"
                )
            }
            Self::Checkout if reads.checkout => format!("SELECT checkout FROM listings {in_sale}"),
            // Starting at `due_at` skips the index entries of earlier holds that MySQL has not purged yet.
            Self::EarliestHolds if reads.earliest_holds => format!(
                "SELECT person, expires_at FROM orders FORCE INDEX (by_deadline) {in_sale} AND state = 'held' \
                 AND expires_at >= {} ORDER BY expires_at LIMIT {}",
                sale.due_at.unwrap_or_default(),
                MAX_EXPIRIES_PER_BATCH + 1
            ),
            Self::BlockIndex | Self::Blocks | Self::Checkout | Self::EarliestHolds => return None,
        })
    }
}
