//! Shopper tokens. They are signed, so that a reservation needs no lookup.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use doorbuster_domain::{
    command::Participant,
    ids::{PersonId, ShopperId},
    time::{DAY_SECONDS, Timestamp},
};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

pub const TOKEN_LIFETIME_SECONDS: i64 = 30 * DAY_SECONDS;
const SIGNATURE_BYTES: usize = 16;

/// An authenticated shopper: the claims of a valid token.
#[derive(Clone, Debug, PartialEq)]
pub struct Shopper {
    pub id: ShopperId,
    pub person_id: PersonId,
    pub signed_in_at: Timestamp,
    pub email: String,
}

impl Shopper {
    pub fn participant(&self) -> Participant {
        Participant { shopper_id: self.id, person_id: self.person_id }
    }
}

pub struct TokenSigner(Hmac<Sha256>);

impl TokenSigner {
    pub fn new(key: &[u8]) -> anyhow::Result<Self> {
        Ok(Self(Hmac::new_from_slice(key)?))
    }

    pub fn sign(&self, shopper: &Shopper) -> String {
        let numbers = [shopper.id.0, shopper.person_id.0, shopper.signed_in_at.0].map(i64::to_le_bytes);
        let claims = [numbers.as_flattened(), shopper.email.as_bytes()].concat();
        let signature = self.0.clone().chain_update(&claims).finalize().into_bytes();
        URL_SAFE_NO_PAD.encode([&signature[..SIGNATURE_BYTES], &claims].concat())
    }

    /// Returns `None` if `token` is malformed, has a wrong signature, or has expired at `now`.
    pub fn verify(&self, token: &str, now: Timestamp) -> Option<Shopper> {
        let bytes = URL_SAFE_NO_PAD.decode(token).ok()?;
        let (signature, claims) = bytes.split_at_checked(SIGNATURE_BYTES)?;
        self.0.clone().chain_update(claims).verify_truncated_left(signature).ok()?;
        let (numbers, email) = claims.split_at_checked(size_of::<[i64; 3]>())?;
        let [id, person_id, signed_in_at] =
            <[[u8; 8]; 3]>::try_from(numbers.as_chunks().0).ok()?.map(i64::from_le_bytes);
        let shopper = Shopper {
            id: ShopperId(id),
            person_id: PersonId(person_id),
            signed_in_at: Timestamp(signed_in_at),
            email: str::from_utf8(email).ok()?.to_owned(),
        };
        (now < shopper.signed_in_at.add_seconds(TOKEN_LIFETIME_SECONDS)).then_some(shopper)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..Default::default() })]

        #[test]
        fn only_an_unmodified_and_unexpired_token_verifies(
            id: i64,
            email in "\\PC{0,40}",
            index: usize,
            replacement in "[A-Za-z0-9_-]?",
            arbitrary_text in "\\PC*",
        ) {
            let (signed_in_at, now) = (Timestamp(1000), Timestamp(2000));
            let signer = TokenSigner::new(b"key").unwrap();
            let shopper = Shopper { id: ShopperId(id), person_id: PersonId(7), signed_in_at, email };
            let token = signer.sign(&shopper);
            prop_assert_eq!(signer.verify(&token, now), Some(shopper));
            prop_assert_eq!(signer.verify(&token, signed_in_at.add_seconds(TOKEN_LIFETIME_SECONDS)), None);
            prop_assert_eq!(TokenSigner::new(b"other").unwrap().verify(&token, now), None);
            prop_assert_eq!(signer.verify(&arbitrary_text, now), None);

            let (mut modified, index) = (token.clone(), index % token.len());
            modified.replace_range(index..=index, &replacement);
            prop_assert!(modified == token || signer.verify(&modified, now).is_none());
        }
    }
}
