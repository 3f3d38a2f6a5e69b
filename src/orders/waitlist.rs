//! Reads the positions of waiting entries from per-block counts, never from the entries ahead of them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use doorbuster_app::server_functions::WaitlistPosition;
use doorbuster_domain::{
    ids::{SaleId, VariantId},
    live::WaitlistCounts,
    waitlist::{BlockKey, RANKS_PER_BLOCK, Slot, WaitlistEntry},
};
use sqlx::{FromRow, MySqlConnection, QueryBuilder};

use crate::{
    infra::{database::push_in_list, error::Result},
    inventory::draw::load_draw_ranks,
};

/// A variant's counters, and one of its blocks.
#[derive(FromRow)]
struct BlockRow {
    variant_id: VariantId,
    #[sqlx(flatten)]
    counts: WaitlistCounts,
    is_draw_running: bool,
    /// `None` if the variant has no block.
    block_index: Option<i64>,
    block_waiting_count: Option<i64>,
    /// `None` unless the block holds a requested rank.
    slots: Option<Vec<u8>>,
}

/// The parts of a variant's waitlist that a batch needs.
#[derive(Default)]
struct WaitlistSnapshot {
    counts: WaitlistCounts,
    is_draw_running: bool,
    /// By block index.
    waiting_counts: BTreeMap<i64, i64>,
    /// By block index.
    slots: BTreeMap<i64, Vec<Slot>>,
}

impl WaitlistSnapshot {
    /// Counts the waiting entries whose rank is lower than `rank`.
    fn count_ahead(&self, rank: i64) -> i64 {
        let (block_index, slot_index) = (rank / RANKS_PER_BLOCK, (rank % RANKS_PER_BLOCK) as usize);
        let in_earlier_blocks: i64 = self.waiting_counts.range(..block_index).map(|(_, count)| count).sum();
        let own_block = self.slots.get(&block_index).map_or(&[][..], Vec::as_slice);
        in_earlier_blocks + own_block.iter().take(slot_index).filter(|slot| slot.is_waiting()).count() as i64
    }
}

/// Returns the position of each of `entries`, by its sale and number.
pub async fn load_positions(
    connection: &mut MySqlConnection,
    mut entries: Vec<(SaleId, WaitlistEntry)>,
) -> Result<HashMap<(SaleId, i64), WaitlistPosition>> {
    if entries.is_empty() {
        return Ok(HashMap::new());
    }
    fill_draw_ranks(connection, &mut entries).await?;
    let snapshots = load_snapshots(connection, &entries).await?;
    let build_position = |(sale_id, entry): (SaleId, WaitlistEntry)| {
        let snapshot = snapshots.get(&entry.variant_id)?;
        let position = WaitlistPosition {
            ticket: entry.ticket.to_string(),
            variant_id: entry.variant_id,
            quantity: entry.quantity,
            rank_and_position: entry
                .rank
                .filter(|_| !snapshot.is_draw_running)
                .map(|rank| (rank, snapshot.count_ahead(rank) + 1)),
            counts: snapshot.counts,
        };
        Some(((sale_id, entry.number), position))
    };
    Ok(entries.into_iter().filter_map(build_position).collect())
}

/// Sets the rank of each entry that took part in a completed draw.
async fn fill_draw_ranks(connection: &mut MySqlConnection, entries: &mut [(SaleId, WaitlistEntry)]) -> Result<()> {
    let mut unranked_by_sale: BTreeMap<SaleId, Vec<&mut WaitlistEntry>> = BTreeMap::new();
    for (sale_id, entry) in entries.iter_mut().filter(|(_, entry)| entry.rank.is_none()) {
        unranked_by_sale.entry(*sale_id).or_default().push(entry);
    }
    for (sale_id, unranked) in unranked_by_sale {
        let numbers: Vec<i64> = unranked.iter().map(|entry| entry.number).collect();
        let ranks = load_draw_ranks(connection, sale_id, &numbers).await?;
        for entry in unranked {
            entry.rank = ranks.get(&entry.number).copied();
        }
    }
    Ok(())
}

/// Uses one statement, so that the counters and the blocks come from the same commit.
async fn load_snapshots(
    connection: &mut MySqlConnection,
    entries: &[(SaleId, WaitlistEntry)],
) -> Result<HashMap<VariantId, WaitlistSnapshot>> {
    let variant_ids: BTreeSet<VariantId> = entries.iter().map(|(_, entry)| entry.variant_id).collect();
    let block_keys: BTreeSet<BlockKey> =
        entries.iter().filter_map(|(_, entry)| Some(BlockKey::for_rank(entry.variant_id, entry.rank?))).collect();
    let max_block_index = block_keys.iter().map(|key| key.index).max().unwrap_or(-1);

    let mut query = QueryBuilder::new(
        "SELECT STRAIGHT_JOIN variants.id AS variant_id, variants.waiting, served, dropped, next_turn, \
             frozen_count IS NOT NULL AND NOT drawn AS is_draw_running, \
             counted.block AS block_index, counted.waiting AS block_waiting_count, requested.slots \
         FROM variants JOIN sales ON sales.id = variants.sale_id \
         LEFT JOIN line_blocks AS counted FORCE INDEX (PRIMARY) \
             ON counted.sale_id = variants.sale_id AND counted.variant_id = variants.id AND counted.block <= ",
    );
    query.push_bind(max_block_index);
    // The join key is NULL for the other blocks, so MySQL does not read their slots.
    query.push(
        " LEFT JOIN line_blocks AS requested FORCE INDEX (PRIMARY) \
             ON requested.sale_id = variants.sale_id AND requested.variant_id = variants.id \
                 AND requested.block = IF(FALSE",
    );
    for variant_id in &variant_ids {
        query.push(" OR variants.id = ").push_bind(variant_id).push(" AND counted.block IN ");
        push_in_list(&mut query, block_keys.iter().filter(|key| key.variant_id == *variant_id).map(|key| key.index));
    }
    query.push(", counted.block, NULL) WHERE variants.id IN ");
    push_in_list(&mut query, &variant_ids);
    let rows: Vec<BlockRow> = query.build_query_as().persistent(variant_ids.len() == 1).fetch_all(connection).await?;

    let mut snapshots: HashMap<VariantId, WaitlistSnapshot> = HashMap::new();
    for row in rows {
        let snapshot = snapshots.entry(row.variant_id).or_default();
        (snapshot.counts, snapshot.is_draw_running) = (row.counts, row.is_draw_running);
        snapshot.waiting_counts.extend(row.block_index.zip(row.block_waiting_count));
        snapshot.slots.extend(row.block_index.zip(row.slots.map(|bytes| Slot::decode_all(&bytes).collect())));
    }
    Ok(snapshots)
}

#[cfg(test)]
mod tests {
    use doorbuster_domain::amounts::Quantity;

    use super::*;

    #[test]
    fn only_waiting_entries_with_a_lower_rank_are_ahead() {
        let waiting = Slot::new(1, Quantity::ONE);
        let snapshot = WaitlistSnapshot {
            waiting_counts: [(0, 5), (1, 7), (2, 3), (3, 100)].into(),
            slots: [(2, vec![waiting, Slot::default(), waiting, waiting])].into(),
            ..Default::default()
        };
        let counts = [0, 1, 2, 3].map(|slot_index| snapshot.count_ahead(2 * RANKS_PER_BLOCK + slot_index));
        assert_eq!(counts, [12, 13, 13, 14]);
    }
}
