//! A sale's dashboard and report. Both read running totals, so that no page has to count a sale's orders.

use std::collections::BTreeMap;

use doorbuster_app::admin::models::{Dashboard, SaleReport};
use doorbuster_domain::{
    amounts::Money,
    ids::{SaleId, VariantId},
    rejection::RejectionReason,
    role::Role,
    sale::Sale,
    tally::Tally,
    time::Timestamp,
};
use sqlx::FromRow;

use super::{
    audit::run_audit,
    traffic::{OUTCOME_TALLY_PREFIX, RecentTraffic, load_recent_traffic},
};
use crate::{
    identity::Operator,
    infra::{database::Database, error::Result},
};

/// A sale with more orders and entries than this is audited only on request.
const MAX_AUTOMATIC_AUDIT_ROWS: i64 = 5000;

#[derive(FromRow)]
struct TallyRow {
    name: String,
    variant_id: VariantId,
    total: i64,
}

#[derive(Default)]
struct Tallies {
    totals: Vec<TallyRow>,
    /// The counts of responses. Each `name` is an outcome code.
    outcomes: Vec<TallyRow>,
}

impl Tallies {
    async fn load(database: &Database, sale_id: SaleId) -> Result<Self> {
        let rows: Vec<TallyRow> = sqlx::query_as("SELECT name, variant_id, total FROM tallies WHERE sale_id = ?")
            .bind(sale_id)
            .fetch_all(database.pool()?)
            .await?;
        let mut tallies = Self::default();
        for row in rows {
            match row.name.strip_prefix(OUTCOME_TALLY_PREFIX) {
                Some(code) => tallies.outcomes.push(TallyRow { name: code.to_owned(), ..row }),
                None => tallies.totals.push(row),
            }
        }
        Ok(tallies)
    }

    fn get_total(&self, tally: Tally) -> i64 {
        self.totals.iter().find(|row| row.name == tally.as_str()).map_or(0, |row| row.total)
    }

    /// Counts the requests for `variant_id` that were rejected for lack of stock.
    fn count_unmet_demand(&self, variant_id: VariantId) -> i64 {
        let codes =
            [RejectionReason::SoldOut, RejectionReason::AllHeld, RejectionReason::NotEnough].map(RejectionReason::code);
        let rows =
            self.outcomes.iter().filter(|row| row.variant_id == variant_id && codes.contains(&row.name.as_str()));
        rows.map(|row| row.total).sum()
    }
}

/// Any operator may see the dashboard.
pub async fn load_dashboard(database: &Database, _: &Operator, sale_id: SaleId) -> Result<Dashboard> {
    let RecentTraffic { watcher_count, timeline } = load_recent_traffic(database, sale_id).await?;
    let tallies = Tallies::load(database, sale_id).await?;
    let revenue = Money(tallies.get_total(Tally::Received) - tallies.get_total(Tally::Refunded));
    let mut outcome_counts: BTreeMap<String, i64> = BTreeMap::new();
    for row in tallies.outcomes {
        *outcome_counts.entry(row.name).or_default() += row.total;
    }
    Ok(Dashboard {
        viewer_count: watcher_count,
        timeline,
        outcome_counts: outcome_counts.into_iter().rev().collect(),
        revenue,
    })
}

/// Includes an audit if `must_audit`, or if the sale is small enough to audit quickly.
pub async fn build_report(
    database: &Database,
    operator: &Operator,
    sale: &Sale,
    must_audit: bool,
) -> Result<SaleReport> {
    operator.require_role(Role::Manager)?;
    let tallies = Tallies::load(database, sale.id).await?;
    let mut violations = None;
    if must_audit || sale.order_count + sale.entry_count <= MAX_AUTOMATIC_AUDIT_ROWS {
        violations = Some(run_audit(database, Some(sale.id)).await?.violations);
    }
    Ok(SaleReport {
        depleted_at: Some(Timestamp(tallies.get_total(Tally::DepletedAt))).filter(|time| time.0 > 0),
        funnel: vec![
            ("Attempts", tallies.outcomes.iter().map(|row| row.total).sum()),
            ("Entries in the line", sale.entry_count),
            ("Orders", sale.order_count),
            ("Paid", tallies.get_total(Tally::Paid)),
            ("Shipped", tallies.get_total(Tally::Shipped)),
            ("Holds that lapsed", tallies.get_total(Tally::Expired)),
            ("Holds cancelled", tallies.get_total(Tally::Cancelled)),
        ],
        unmet_demand: sale.variants.iter().map(|variant| tallies.count_unmet_demand(variant.id)).collect(),
        gross: Money(tallies.get_total(Tally::Received)),
        refunds: Money(tallies.get_total(Tally::Refunded)),
        violations,
    })
}
