//! Stores risk signals, and finds the shoppers who share one and so may be one person.

use std::{cmp::Reverse, collections::BTreeMap};

use doorbuster_app::admin::models::{RiskGroup, RiskGroupMember};
use doorbuster_domain::{
    ids::{SaleId, ShopperId},
    risk_signal::{MAX_SIGNALS_PER_SHOPPER, RiskSignal},
};
use sqlx::{FromRow, MySqlConnection, QueryBuilder};

use crate::infra::{database::Database, error::Result};

const MAX_GROUPS: usize = 50;
const MAX_MEMBERS_PER_GROUP: usize = 1000;
/// Looking up one shopper's signals takes about as long as scanning those of this many shoppers.
const LOOKUP_COST_RATIO: i64 = 10;

#[derive(FromRow)]
struct SharedSignalRow {
    digest: i64,
    label: String,
    shopper_id: ShopperId,
    email: String,
    /// UTF-8. Depending on its length, MySQL reports the result of `GROUP_CONCAT` as a blob.
    order_descriptions: Option<Vec<u8>>,
    is_waiting: bool,
}

pub async fn insert_risk_signals(
    connection: &mut MySqlConnection,
    shopper_id: ShopperId,
    signals: &[RiskSignal],
) -> Result<()> {
    if !signals.is_empty() {
        let mut query = QueryBuilder::new("INSERT INTO traits (shopper_id, digest, label) ");
        query.push_values(signals, |mut row, signal| {
            row.push_bind(shopper_id).push_bind(signal.digest).push_bind(&signal.label);
        });
        query.push(" ON DUPLICATE KEY UPDATE digest = digest").build().execute(connection).await?;
    }
    Ok(())
}

/// Deletes the shopper's signals if they have reached `MAX_SIGNALS_PER_SHOPPER`.
pub async fn prune_risk_signals(connection: &mut MySqlConnection, shopper_id: ShopperId) -> Result<()> {
    let signal_count: i64 = sqlx::query_scalar("SELECT COUNT(*) FROM traits WHERE shopper_id = ?")
        .bind(shopper_id)
        .fetch_one(&mut *connection)
        .await?;
    if signal_count >= MAX_SIGNALS_PER_SHOPPER {
        delete_risk_signals(connection, shopper_id).await?;
    }
    Ok(())
}

pub async fn delete_risk_signals(connection: &mut MySqlConnection, shopper_id: ShopperId) -> Result<()> {
    sqlx::query("DELETE FROM traits WHERE shopper_id = ?").bind(shopper_id).execute(connection).await?;
    Ok(())
}

/// Groups the shoppers who have an active order or a waitlist entry in the sale. The largest group is first.
pub async fn list_risk_groups(database: &Database, sale_id: SaleId) -> Result<Vec<RiskGroup>> {
    let mut groups: BTreeMap<i64, RiskGroup> = BTreeMap::new();
    for row in load_shared_signals(database, sale_id).await? {
        let orders = row.order_descriptions.as_deref().map(String::from_utf8_lossy);
        let participation: Vec<&str> =
            orders.as_deref().into_iter().chain(row.is_waiting.then_some("in line")).collect();
        let member =
            RiskGroupMember { shopper_id: row.shopper_id, email: row.email, participation: participation.join(", ") };
        groups.entry(row.digest).or_insert(RiskGroup { label: row.label, members: Vec::new() }).members.push(member);
    }
    let mut groups: Vec<RiskGroup> = groups.into_values().filter(|group| group.members.len() > 1).collect();
    groups.sort_by_key(|group| Reverse(group.members.len()));
    groups.truncate(MAX_GROUPS);
    for group in groups.iter_mut().filter(|group| group.members.len() > MAX_MEMBERS_PER_GROUP) {
        group.label += &format!(" (the first {MAX_MEMBERS_PER_GROUP} of {})", group.members.len());
        group.members.truncate(MAX_MEMBERS_PER_GROUP);
    }
    Ok(groups)
}

/// Returns a superset of the signals that two of the sale's active participants share.
async fn load_shared_signals(database: &Database, sale_id: SaleId) -> Result<Vec<SharedSignalRow>> {
    let is_lookup_faster: bool = sqlx::query_scalar(
        "SELECT EXISTS (SELECT 1 FROM sales \
             WHERE id = ? AND (order_count + entry_count) * ? < (SELECT MAX(id) FROM shoppers))",
    )
    .bind(sale_id)
    .bind(LOOKUP_COST_RATIO)
    .fetch_one(database.pool()?)
    .await?;
    let mut query = QueryBuilder::new(
        "SELECT STRAIGHT_JOIN digest, label, id AS shopper_id, email, \
             (SELECT GROUP_CONCAT(state, ' order ', sale_id, '-', number SEPARATOR ', ') \
              FROM orders FORCE INDEX (by_person) WHERE person = shoppers.person AND orders.shopper_id = shoppers.id \
                  AND state IN ('held', 'paid', 'shipped') AND sale_id = ",
    );
    query.push_bind(sale_id).push(
        ") AS order_descriptions, \
         EXISTS (SELECT 1 FROM entries FORCE INDEX (by_person) \
                 WHERE person = shoppers.person AND entries.shopper_id = shoppers.id \
                     AND state = 'waiting' AND sale_id = ",
    );
    query.push_bind(sale_id).push(") AS is_waiting FROM ");
    if is_lookup_faster {
        query.push(
            "(SELECT shopper_id, digest FROM ( \
                 SELECT STRAIGHT_JOIN shopper_id, digest, COUNT(*) OVER (PARTITION BY digest) AS shopper_count \
                 FROM (SELECT shopper_id FROM orders WHERE sale_id = ",
        );
        query.push_bind(sale_id).push(" UNION SELECT shopper_id FROM entries WHERE sale_id = ").push_bind(sale_id);
        query.push(
            ") AS participants JOIN traits USING (shopper_id) \
             ) AS counted WHERE shopper_count > 1) AS shared JOIN traits USING (shopper_id, digest)",
        );
    } else {
        query.push(
            "(SELECT digest FROM traits GROUP BY digest HAVING COUNT(*) > 1) AS shared JOIN traits USING (digest)",
        );
    }
    query.push(" JOIN shoppers ON id = traits.shopper_id HAVING order_descriptions IS NOT NULL OR is_waiting");
    Ok(query.build_query_as().fetch_all(database.pool()?).await?)
}
