//! The draw's formula. The server ranks with it, and the check page runs the same code in the browser.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub fn compute_commitment(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

/// The indexes of `tickets`, in rank order. No entrant can foresee it: each key depends on the secret and on
/// every ticket.
pub fn rank_tickets(secret: &str, tickets: &[impl AsRef<[u8]>]) -> Vec<usize> {
    let mut sorted: Vec<&[u8]> = tickets.iter().map(AsRef::as_ref).collect();
    sorted.sort_unstable();
    let digest = hex::encode(Sha256::digest(sorted.join(&b'\n')));
    let start = Sha256::new_with_prefix(format!("{secret}:{digest}:"));
    let key = |ticket| <[u8; 32]>::from(start.clone().chain_update(ticket).finalize());
    let mut keyed: Vec<([u8; 32], usize)> = tickets.iter().map(key).zip(0..).collect();
    keyed.sort_unstable();
    keyed.into_iter().map(|(_, index)| index).collect()
}

/// A draw as the shop publishes it. The last two are `None` before the opening.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PublishedDraw {
    pub commitment: String,
    pub secret: Option<String>,
    pub tickets: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verification {
    NotDrawn,
    WrongSecret,
    WrongOrder,
    Valid,
}

impl PublishedDraw {
    /// `expected_commitment` is the commitment that the reader saw before the opening.
    pub fn verify(&self, expected_commitment: &str) -> Verification {
        let (Some(secret), Some(tickets)) = (&self.secret, &self.tickets) else { return Verification::NotDrawn };
        if !compute_commitment(secret).eq_ignore_ascii_case(expected_commitment.trim()) {
            Verification::WrongSecret
        } else if rank_tickets(secret, tickets).into_iter().eq(0..tickets.len()) {
            Verification::Valid
        } else {
            Verification::WrongOrder
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..Default::default() })]

        #[test]
        fn only_the_correct_ranking_verifies(tickets in proptest::collection::hash_set("[0-9a-f]{16}", 2..40), secret in "[0-9a-f]{48}", swap_index: usize) {
            let tickets = Vec::from_iter(tickets);
            let mut ranked: Vec<String> = rank_tickets(&secret, &tickets).into_iter().map(|index| tickets[index].clone()).collect();
            let expected_commitment = compute_commitment(&secret);
            let check = |secret: &str, tickets: &[String]| {
                PublishedDraw { commitment: expected_commitment.clone(), secret: Some(secret.to_owned()), tickets: Some(tickets.to_vec()) }.verify(&expected_commitment)
            };
            prop_assert_eq!(check(&secret, &ranked), Verification::Valid);
            prop_assert_eq!(check("other", &ranked), Verification::WrongSecret);
            let swap_index = swap_index % (ranked.len() - 1);
            ranked.swap(swap_index, swap_index + 1);
            prop_assert_eq!(check(&secret, &ranked), Verification::WrongOrder);
        }
    }
}
