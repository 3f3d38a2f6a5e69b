//! Attributes that two shopper accounts share when they may belong to one person.

use std::net::IpAddr;

use crate::{delivery::PostalAddress, digest::compute_fingerprint, text::truncate_chars};

/// A shopper's signals are deleted on reaching this count, so that saving addresses cannot add rows without limit.
pub const MAX_SIGNALS_PER_SHOPPER: i64 = 200;
const MAX_LABEL_CHARS: usize = 700;
/// Phone numbers are compared by their last digits, which do not depend on the country code.
const PHONE_DIGIT_COUNT: usize = 9;
const MIN_PHONE_DIGIT_COUNT: usize = 6;

/// A row of the `traits` table, without its shopper.
#[derive(Clone, Debug, PartialEq)]
pub struct RiskSignal {
    pub digest: i64,
    pub label: String,
}

impl RiskSignal {
    fn new(normalized: &str, label: &str) -> Self {
        let label = truncate_chars(label, MAX_LABEL_CHARS).to_owned();
        Self { digest: compute_fingerprint(b"", normalized.as_bytes()), label }
    }

    pub fn from_network(network: IpAddr) -> Self {
        Self::new(&format!("network {network}"), &format!("Network {network}"))
    }

    /// Ignores spacing, punctuation, letter case and the second street line.
    pub fn from_address(address: &PostalAddress) -> Vec<Self> {
        let PostalAddress { street, postcode, city, country, phone, .. } = address;
        let mut signals = Vec::new();
        if !street.is_empty() {
            let locality = if postcode.is_empty() { city } else { postcode };
            let normalized =
                format!("{street}{locality}{country}").to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
            signals.push(Self::new(&format!("address {normalized}"), &format!("Address {street}, {postcode} {city}")));
        }
        let digits: String = phone.chars().rev().filter(char::is_ascii_digit).take(PHONE_DIGIT_COUNT).collect();
        if digits.len() >= MIN_PHONE_DIGIT_COUNT {
            signals.push(Self::new(&format!("phone {digits}"), &format!("Phone {phone}")));
        }
        signals
    }
}
