//! Limits sign-in requests by network, which protects mailboxes, MySQL and other shoppers.

use std::{net::IpAddr, num::NonZeroU32, time::Duration};

use doorbuster_domain::digest::compute_fingerprint;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use spow::pow::Pow;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::infra::{
    database::Database,
    error::{Error, Result},
};

/// Enough for a campus behind one IP address. Above it, each code requires a proof of work.
const SOFT_QUOTA: Quota = Quota::per_second(NonZeroU32::new(2).unwrap()).allow_burst(NonZeroU32::new(1000).unwrap());
const HARD_QUOTA: Quota = Quota::per_second(NonZeroU32::new(50).unwrap()).allow_burst(NonZeroU32::new(5000).unwrap());
/// Leaves the majority of MySQL's connections to checkout and the admin.
const MAX_CONCURRENT_REQUESTS: usize = 4;
const PERMIT_TIMEOUT: Duration = Duration::from_secs(20);
const PUZZLE_BITS: u8 = 18;
const PUZZLE_LIFETIME_SECONDS: u32 = 600;

pub struct SignInRateLimiter {
    soft_limit: DefaultKeyedRateLimiter<IpAddr>,
    hard_limit: DefaultKeyedRateLimiter<IpAddr>,
    permits: Semaphore,
}

impl SignInRateLimiter {
    /// Also sets the process-wide key that signs puzzles.
    pub async fn new(database: &Database) -> Result<Self> {
        Pow::init_bytes(&database.load_secret("puzzles").await?);
        Ok(Self {
            soft_limit: RateLimiter::keyed(SOFT_QUOTA),
            hard_limit: RateLimiter::keyed(HARD_QUOTA),
            permits: Semaphore::new(MAX_CONCURRENT_REQUESTS),
        })
    }

    pub fn evict_idle(&self) {
        self.soft_limit.retain_recent();
        self.hard_limit.retain_recent();
    }

    /// Hold the permit for one step of signing in.
    pub async fn acquire_permit(&self, network: IpAddr) -> Result<SemaphorePermit<'_>> {
        self.hard_limit.check_key(&network).map_err(|_| Error::RateLimited)?;
        tokio::time::timeout(PERMIT_TIMEOUT, self.permits.acquire()).await?.map_err(Error::internal)
    }

    /// Returns false if the client must solve a puzzle first. Each `proof` is accepted once.
    pub async fn allow_code(&self, database: &Database, network: IpAddr, proof: &str) -> Result<bool> {
        // spow slices a proof at fixed byte offsets, which panics inside a multibyte character.
        let Some(challenge) = Some(proof).filter(|proof| proof.is_ascii()).and_then(|proof| Pow::validate(proof).ok())
        else {
            return Ok(self.soft_limit.check_key(&network).is_ok());
        };
        let inserted = sqlx::query("INSERT INTO spent_proofs (digest, created_at) VALUES (?, ?)")
            .bind(compute_fingerprint(b"", challenge.as_bytes()))
            .bind(database.now())
            .execute(database.pool()?)
            .await;
        match inserted {
            Err(sqlx::Error::Database(error)) if error.is_unique_violation() => Ok(false),
            inserted => Ok(inserted.map(|_| true)?),
        }
    }

    pub fn create_puzzle(&self) -> Result<String> {
        Ok(Pow::with_difficulty(PUZZLE_BITS, PUZZLE_LIFETIME_SECONDS).map_err(Error::internal)?.build_challenge())
    }
}
