//! Random tokens and ids, and the hashes that are stored instead of tokens.

use sha2::{Digest, Sha256};

pub fn generate_token() -> String {
    hex::encode(rand::random::<[u8; 24]>())
}

/// Tokens are long and random, so a fast hash is sufficient.
pub fn hash_token(token: &str) -> Vec<u8> {
    Sha256::digest(token).to_vec()
}

/// Returns a random positive number.
pub fn generate_id() -> i64 {
    rand::random_range(1..i64::MAX)
}
