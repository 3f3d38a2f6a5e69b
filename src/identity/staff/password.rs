//! Hashes and verifies staff passwords.

use std::time::Duration;

use argon2::{Argon2, PasswordHasher, PasswordVerifier, password_hash::phc::PasswordHash};
use tokio::sync::Semaphore;

use crate::infra::error::{Error, Result};

pub const MIN_PASSWORD_CHARS: usize = 10;
const MAX_PASSWORD_BYTES: usize = 1000;
const PERMIT_TIMEOUT: Duration = Duration::from_secs(10);

/// Allows one hash at a time, so that a flood of sign-ins occupies only one core.
static HASHING_PERMIT: Semaphore = Semaphore::const_new(1);

/// Fails with `Invalid` if `password` is too short or too long.
pub async fn hash_new_password(password: &str) -> Result<String> {
    if password.chars().count() < MIN_PASSWORD_CHARS || password.len() > MAX_PASSWORD_BYTES {
        return Err(Error::invalid(
            "password",
            format!("Choose a password of {MIN_PASSWORD_CHARS} to {MAX_PASSWORD_BYTES} characters."),
        ));
    }
    let password = password.to_owned();
    run_hashing(move || Argon2::default().hash_password(password.as_bytes()).map(|hash| hash.to_string()))
        .await?
        .map_err(Error::internal)
}

/// Takes equally long without a `stored_hash`, so that timing does not reveal which accounts exist.
pub async fn verify_password(password: &str, stored_hash: Option<String>) -> Result<bool> {
    let password = password.to_owned();
    run_hashing(move || match stored_hash.and_then(|stored_hash| PasswordHash::new(&stored_hash).ok()) {
        Some(hash) => Argon2::default().verify_password(password.as_bytes(), &hash).is_ok(),
        None => {
            let _ = std::hint::black_box(Argon2::default().hash_password(password.as_bytes()));
            false
        }
    })
    .await
}

async fn run_hashing<Output: Send + 'static>(hash: impl FnOnce() -> Output + Send + 'static) -> Result<Output> {
    let permit = tokio::time::timeout(PERMIT_TIMEOUT, HASHING_PERMIT.acquire()).await?;
    // The blocking task owns the permit, because it continues if the caller is cancelled.
    let task = move || {
        let _permit = permit;
        hash()
    };
    tokio::task::spawn_blocking(task).await.map_err(Error::internal)
}
