//! Reserving units in Redis before MySQL is asked, so that requests which cannot succeed stay off the sale's row lock.
//!
//! Redis holds one counter for each variant, and short leases on it. Nothing here needs to be right: a counter that is too
//! high admits requests that MySQL rejects, one that is too low denies requests that then go to MySQL anyway, and either
//! batch writes the correct value. A lease whose process has died expires.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use doorbuster_domain::{
    amounts::Quantity,
    command::ReservationRequest,
    digest::compute_fingerprint,
    ids::{SaleId, VariantId},
    time::HOUR_SECONDS,
};
use redis::{Script, ScriptInvocation};

use crate::infra::{redis::Redis, secret::generate_id};

const LEASE_LIFETIME_MS: i64 = 1000;
const COUNTER_LIFETIME_SECONDS: i64 = HOUR_SECONDS;

static RESERVE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("reserve.lua")));
static SETTLE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("settle.lua")));

#[derive(Clone, Copy, Debug)]
pub struct LeaseId(i64);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Denial {
    /// The counter does not cover the request.
    OutOfStock,
    /// Another batch has leased units of the variant, and its outcome is not known yet.
    Leased,
}

pub struct Admission {
    redis: Arc<Redis>,
    /// Separates shops that share a Redis.
    key_prefix: String,
}

impl Admission {
    pub fn new(redis: Arc<Redis>, shop_identity: &[u8]) -> Self {
        Self { redis, key_prefix: format!("{:x}", compute_fingerprint(shop_identity, b"admission")) }
    }

    /// Grants units to `requests` in order, with one call to Redis. Returns `None` if Redis does not answer.
    pub async fn reserve(
        &self,
        sale_id: SaleId,
        requests: &[ReservationRequest],
    ) -> Option<(LeaseId, Vec<Result<(), Denial>>)> {
        let mut demand: BTreeMap<VariantId, Quantity> = BTreeMap::new();
        requests.iter().for_each(|request| *demand.entry(request.variant_id).or_default() += request.quantity);
        let lease_id = LeaseId(generate_id());
        let mut invocation = self.prepare_invocation(&RESERVE, sale_id);
        invocation.arg((lease_id.0, LEASE_LIFETIME_MS));
        demand.iter().for_each(|(variant_id, quantity)| _ = invocation.arg((variant_id.0, quantity.0)));
        let reply: Vec<(i64, i64)> = self.redis.run_script(&invocation).await?;

        let mut grants: BTreeMap<VariantId, (i64, i64)> = demand.into_keys().zip(reply).collect();
        let decide = |request: &ReservationRequest| match grants.entry(request.variant_id).or_default() {
            (granted, _) if *granted >= request.quantity.0 => {
                *granted -= request.quantity.0;
                Ok(())
            }
            (_, 0) => Err(Denial::OutOfStock),
            _ => Err(Denial::Leased),
        };
        Some((lease_id, requests.iter().map(decide).collect()))
    }

    /// Ends `leases` and sets `counters`, in the background.
    pub fn settle(&self, sale_id: SaleId, leases: &[LeaseId], counters: &[(VariantId, Quantity)]) {
        if leases.is_empty() && counters.is_empty() {
            return;
        }
        let mut invocation = self.prepare_invocation(&SETTLE, sale_id);
        invocation.arg((COUNTER_LIFETIME_SECONDS, leases.len()));
        leases.iter().for_each(|lease_id| _ = invocation.arg(lease_id.0));
        counters.iter().for_each(|(variant_id, available)| _ = invocation.arg((variant_id.0, available.0)));
        let redis = Arc::clone(&self.redis);
        tokio::spawn(async move { redis.run_script::<()>(&invocation).await });
    }

    fn prepare_invocation(&self, script: &'static Script, sale_id: SaleId) -> ScriptInvocation<'static> {
        // The braces are a hash tag, which puts both keys on one shard of a cluster.
        script.key(
            ["stock", "leases"].map(|name| format!("doorbuster:{{{}:{sale_id}}}:{name}", self.key_prefix)).as_slice(),
        )
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use doorbuster_domain::{
        command::Participant,
        ids::{PersonId, ShopperId},
    };

    use super::*;
    use crate::local_servers;

    #[tokio::test]
    async fn units_are_granted_in_order_and_return_when_a_lease_ends() {
        let directory = tempfile::tempdir().unwrap();
        let server = local_servers::Redis::start(directory.path()).unwrap();
        let admission = Admission::new(Redis::open(&server.url()).await.unwrap(), b"shop");
        let reserve = async |requests: &[(i64, i64)]| {
            let participant = Participant { shopper_id: ShopperId(1), person_id: PersonId(1) };
            let requests = requests.iter().map(|&(variant_id, quantity)| ReservationRequest {
                participant,
                variant_id: VariantId(variant_id),
                quantity: Quantity(quantity),
                idempotency_key: None,
            });
            admission.reserve(SaleId(1), &requests.collect::<Vec<_>>()).await.unwrap()
        };
        let settle = async |leases: &[LeaseId], available| {
            admission.settle(SaleId(1), leases, &[(VariantId(1), Quantity(available))]);
            tokio::time::sleep(Duration::from_millis(200)).await;
        };

        settle(&[], 3).await;
        let (lease_id, decisions) = reserve(&[(1, 2), (1, 2), (1, 1), (2, 9)]).await;
        assert_eq!(decisions, [Ok(()), Err(Denial::OutOfStock), Ok(()), Ok(())], "variant 2 has no counter");
        assert_eq!(reserve(&[(1, 1)]).await.1, [Err(Denial::Leased)]);
        settle(&[lease_id], 1).await;
        assert_eq!(reserve(&[(1, 1), (1, 1)]).await.1, [Ok(()), Err(Denial::OutOfStock)]);
        tokio::time::sleep(Duration::from_millis(LEASE_LIFETIME_MS as u64 + 50)).await;
        assert_eq!(reserve(&[(1, 1)]).await.1, [Ok(())], "a lease that is never settled expires");
    }
}
