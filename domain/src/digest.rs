//! Short digests, stored in place of the values that they identify.

use sha2::{Digest, Sha256};

/// Returns a non-negative 63-bit digest. Each caller uses a `scope` of fixed length, so that concatenating the two
/// inputs is unambiguous.
pub fn compute_fingerprint(scope: &[u8], text: &[u8]) -> i64 {
    let digest = Sha256::new().chain_update(scope).chain_update(text).finalize();
    digest[..8].iter().fold(0, |number, byte| number << 8 | i64::from(*byte)) & i64::MAX
}
