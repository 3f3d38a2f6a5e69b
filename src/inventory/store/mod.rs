//! The transaction that locks sales, loads what their commands need and commits the changes.

mod loading;
mod statements;

use std::{collections::BTreeMap, time::Duration};

use doorbuster_domain::{
    ids::{OrderId, PersonId, SaleId},
    inventory::{Alert, Reads, SaleAggregate, SaleChanges, SaleSnapshot},
    sale::Sale,
    time::Timestamp,
};
use sqlx::{AssertSqlSafe, MySqlConnection, Row, mysql::MySqlDatabaseError};
use tokio::time::timeout;

use self::{
    loading::{LockedSales, load_rows, parse_snapshots},
    statements::{Query, build_lock, build_snapshot_query, build_version_guard, build_writes},
};
use super::{
    draw_ranks::load_draw_ranks,
    flags::raise_flag,
    sales::{find_sale, update_descriptions},
    snapshots::{SharedSale, read_participants},
};
use crate::infra::{
    database::{Database, Transaction},
    error::{Error, Result},
    job_queue::NewJob,
};

/// A decision made by this process's estimate of MySQL's clock commits only if the estimate is this close.
pub const MAX_CLOCK_ERROR_MS: i64 = 1000;
/// Applies to each round trip.
const QUERY_TIMEOUT: Duration = Duration::from_secs(3);
/// The error by which `build_version_guard` stops a script.
const ER_DATA_OUT_OF_RANGE: u16 = 1690;

/// Returns whether the shopper with this person id and email address is blocked.
pub type BlockCheck = dyn Fn(PersonId, &str) -> bool + Send + Sync;

/// Holds the row locks of one or more sales. They are always the first locks that it takes.
pub struct SaleTransaction(Transaction);

impl SaleTransaction {
    /// Waits for the lock of a single sale. Of several, it leaves out those that are locked, so it cannot deadlock.
    ///
    /// Each sale comes with MySQL's time after its lock was granted.
    pub async fn lock(database: &Database, sale_ids: &[SaleId]) -> Result<(Self, LockedSales)> {
        let mut transaction = Transaction::begin_deferred(database.inventory_pool()?).await?;
        let script = build_lock(sale_ids) + &build_snapshot_query(sale_ids);
        let result_sets = timeout(QUERY_TIMEOUT, transaction.run_script(&script)).await??;
        let [id_rows, snapshot_rows] = result_sets.as_slice() else {
            return Err(Error::internal(format_args!("expected 2 result sets, got {}", result_sets.len())));
        };
        let locked_ids = id_rows.iter().map(|row| row.try_get(0)).collect::<sqlx::Result<Vec<SaleId>>>()?;
        let mut sales = parse_snapshots(snapshot_rows)?;
        sales.retain(|sale_id, _| locked_ids.contains(sale_id));
        if sales.is_empty() && sale_ids.len() == 1 { Err(Error::NotFound) } else { Ok((Self(transaction), sales)) }
    }

    pub async fn find_sale(&mut self, sale_id: SaleId) -> Result<Sale> {
        timeout(QUERY_TIMEOUT, find_sale(&mut self.0, sale_id)).await?
    }

    pub async fn read_participants(&mut self, cached: &SharedSale, snapshot: &SaleSnapshot) -> Result<()> {
        timeout(QUERY_TIMEOUT, read_participants(&mut self.0, cached, snapshot)).await?
    }

    /// Loads into each aggregate what it has asked for, with one query per table and sale.
    pub async fn load(&mut self, requests: Vec<(&mut SaleAggregate, Reads)>, is_blocked: &BlockCheck) -> Result<()> {
        let mut script = String::new();
        let plan = |(aggregate, reads): &(&mut SaleAggregate, Reads)| {
            Query::append_all(&mut script, aggregate.snapshot(), reads)
        };
        let queries: Vec<Vec<Query>> = requests.iter().map(plan).collect();
        let mut result_sets = Vec::new().into_iter();
        if !script.is_empty() {
            result_sets = timeout(QUERY_TIMEOUT, self.0.run_script(&script)).await??.into_iter();
        }
        for ((aggregate, reads), queries) in requests.into_iter().zip(queries) {
            let results: BTreeMap<Query, _> = queries.into_iter().zip(&mut result_sets).collect();
            load_rows(aggregate, &reads, &results, is_blocked)?;
            let sale_id = aggregate.snapshot().sale_id;
            let ranks = timeout(QUERY_TIMEOUT, load_draw_ranks(&mut self.0, sale_id, &reads.draw_ranks)).await??;
            for &number in &reads.draw_ranks {
                let missing =
                    || Error::internal(format_args!("no draw_parts row for sale_id={sale_id}, entry_number={number}"));
                aggregate.load_draw_rank(number, *ranks.get(&number).ok_or_else(missing)?);
            }
        }
        Ok(())
    }

    pub async fn commit(mut self, sales: &[SaleChanges], jobs: &[NewJob]) -> Result<()> {
        for SaleChanges { after, now, changes, .. } in sales {
            if let Some(input) = &changes.revised_input {
                timeout(QUERY_TIMEOUT, update_descriptions(&mut self.0, after.sale_id, input)).await??;
            }
            for Alert { order_number, reference, charge, text } in &changes.alerts {
                let order_id = Some(OrderId { sale_id: after.sale_id, number: *order_number });
                timeout(QUERY_TIMEOUT, raise_flag(&mut self.0, order_id, reference, charge, text, *now)).await??;
            }
        }
        Ok(commit_packets(&mut self.0, build_writes(String::new(), sales, jobs)?).await??)
    }
}

/// Locks, checks and commits `sales` in one round trip. Returns false, with nothing written, if a sale is locked or has
/// another version than its changes assume, or if their timestamp is not within `MAX_CLOCK_ERROR_MS` of MySQL's clock.
pub async fn commit_if_unchanged(database: &Database, sales: &[SaleChanges], jobs: &[NewJob]) -> Result<bool> {
    let packets = build_writes(build_version_guard(sales, MAX_CLOCK_ERROR_MS), sales, jobs)?;
    let mut transaction = Transaction::begin_deferred(database.inventory_pool()?).await?;
    match commit_packets(&mut transaction, packets).await? {
        Err(sqlx::Error::Database(error))
            if error.downcast_ref::<MySqlDatabaseError>().number() == ER_DATA_OUT_OF_RANGE =>
        {
            timeout(QUERY_TIMEOUT, transaction.rollback()).await?.map(|()| false)
        }
        result => Ok(result.map(|()| true)?),
    }
}

/// The outer error is a timeout.
async fn commit_packets(transaction: &mut Transaction, mut packets: Vec<String>) -> Result<sqlx::Result<()>> {
    let last_packet = packets.pop().unwrap_or_default();
    for packet in packets {
        if let Err(error) = timeout(QUERY_TIMEOUT, transaction.run_script(&packet)).await? {
            return Ok(Err(error));
        }
    }
    Ok(timeout(QUERY_TIMEOUT, transaction.commit_script(last_packet)).await?)
}

/// Reads a sale's latest committed state without a lock, with MySQL's time.
pub async fn read_snapshot(
    connection: &mut MySqlConnection,
    sale_id: SaleId,
) -> Result<Option<(SaleSnapshot, Timestamp)>> {
    let rows = sqlx::raw_sql(AssertSqlSafe(build_snapshot_query(&[sale_id]))).fetch_all(connection).await?;
    Ok(parse_snapshots(&rows)?.remove(&sale_id))
}
