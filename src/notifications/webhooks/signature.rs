//! The secrets and signatures of Standard Webhooks.

use base64::{Engine, engine::general_purpose::STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

const SECRET_PREFIX: &str = "whsec_";

pub fn generate_secret() -> String {
    format!("{SECRET_PREFIX}{}", STANDARD.encode(rand::random::<[u8; 30]>()))
}

/// Returns the value of the `webhook-signature` header.
pub fn compute_signature(secret: &str, message_id: &str, unix_seconds: i64, body: &str) -> anyhow::Result<String> {
    let mac = Hmac::<Sha256>::new_from_slice(&STANDARD.decode(secret.trim_start_matches(SECRET_PREFIX))?)?;
    let digest = mac.chain_update(format!("{message_id}.{unix_seconds}.{body}")).finalize().into_bytes();
    Ok(format!("v1,{}", STANDARD.encode(digest)))
}
