//! Rejecting reservations without the sale's lock.
//!
//! A batch of requests shares one read of the sale's version, which starts after they arrived. The rules, applied to the
//! snapshot of that version, give an answer that was true at an instant between each request and its reply.

use std::{collections::BTreeSet, sync::Arc};

use doorbuster_domain::{
    command::ReservationRequest,
    error::RuleError,
    ids::SaleId,
    inventory::{PurchaseLimitUsage, SaleSnapshot},
    rejection::RejectionReason,
    time::Timestamp,
};
use sqlx::QueryBuilder;

use super::{
    snapshots::{SnapshotCache, read_participants},
    store::read_snapshot,
};
use crate::infra::{
    database::{Database, push_in_list, sql_now},
    error::Result,
};

#[derive(Clone, Debug)]
pub enum Verdict {
    /// No rule that a snapshot covers rejects the request.
    Plausible,
    Rejected(RuleError),
    /// Only a transaction can decide.
    NeedsLock,
}

/// Applies the rules to the cached snapshot, which may be stale. A rejection must be confirmed before it is sent.
pub fn predict_verdict(
    snapshots: &SnapshotCache,
    sale_id: SaleId,
    request: &ReservationRequest,
    now: Timestamp,
) -> Verdict {
    let verdict = snapshots.inspect(sale_id, |sale| {
        Some(decide(sale.snapshot.as_ref()?, request, now, || {
            !sale.is_known_participant(request.participant.person_id)
        }))
    });
    verdict.unwrap_or(Verdict::Plausible)
}

fn decide(
    snapshot: &SaleSnapshot,
    request: &ReservationRequest,
    now: Timestamp,
    is_newcomer: impl FnOnce() -> bool,
) -> Verdict {
    match snapshot.check_reservation(request, PurchaseLimitUsage::default(), now) {
        Ok(_) => Verdict::Plausible,
        // A transaction that locked the sale just before its end may still be writing the order that this request retries.
        Err(RuleError::Rejected(RejectionReason::Ended)) => Verdict::NeedsLock,
        // A participant's request may be a retry, and freezing a draw that has no entries opens the sale.
        Err(_) if !is_newcomer() || snapshot.must_freeze_draw(now) => Verdict::NeedsLock,
        Err(error) => Verdict::Rejected(error),
    }
}

/// Returns the verdict on each of `requests` by the current state in MySQL.
pub async fn confirm_verdicts(
    database: &Database,
    snapshots: &SnapshotCache,
    requests: &[(SaleId, ReservationRequest)],
) -> Result<Vec<Verdict>> {
    let mut connection = database.inventory_pool()?.acquire().await?;
    let mut query = QueryBuilder::new(concat!("SELECT id, stamp, ", sql_now!(), " FROM sales WHERE id IN "));
    let mut sale_ids = BTreeSet::new();
    sale_ids.extend(requests.iter().map(|(sale_id, _)| *sale_id));
    push_in_list(&mut query, sale_ids);
    let versions: Vec<(SaleId, i64, Timestamp)> = query.build_query_as().fetch_all(&mut *connection).await?;

    let mut verdicts = vec![Verdict::Rejected(RuleError::NotFound); requests.len()];
    for (sale_id, version, now) in versions {
        let sale = snapshots.get_or_create(sale_id);
        let cached = sale.read().snapshot.clone();
        let (snapshot, now) = match cached {
            Some(snapshot) if snapshot.version == version => (snapshot, now),
            stale => {
                let Some((snapshot, now)) = read_snapshot(&mut connection, sale_id).await? else { continue };
                let (snapshot, mut sale) = (Arc::new(snapshot), sale.write());
                // A commit that has replaced the stale snapshot meanwhile may be newer than this read.
                if sale.snapshot == stale {
                    sale.snapshot = Some(Arc::clone(&snapshot));
                }
                (snapshot, now)
            }
        };
        read_participants(&mut connection, &sale, &snapshot).await?;
        let sale = sale.read();
        for ((_, request), verdict) in requests.iter().zip(&mut verdicts).filter(|((id, _), _)| *id == sale_id) {
            *verdict = decide(&snapshot, request, now, || sale.is_newcomer(&snapshot, request.participant.person_id));
        }
    }
    Ok(verdicts)
}
