//! Email addresses, and the account and the mailbox that each one identifies.

use doorbuster_domain::{
    digest::compute_fingerprint, error::FieldError, ids::PersonId, text::truncate_chars, translatable,
};

use crate::infra::error::{Error, Result};

pub const MAX_ADDRESS_BYTES: usize = 254;
const MAX_REPORTED_ERRORS: usize = 20;

/// A well-formed address, as it was entered.
#[derive(Clone, Debug)]
pub struct EmailAddress(lettre::Address);

impl EmailAddress {
    /// Fails with a validation error for the field `email`.
    pub fn parse(input: &str) -> Result<Self> {
        let input = input.trim();
        // Quoted local parts and address literals are valid, but they give one mailbox many spellings.
        let is_plain = input.len() <= MAX_ADDRESS_BYTES && !input.contains(['"', '[']);
        input
            .parse::<lettre::Address>()
            .ok()
            .filter(|address| is_plain && address.domain().contains('.'))
            .map(Self)
            .filter(|address| address.to_account().len() <= MAX_ADDRESS_BYTES)
            .ok_or_else(|| Error::invalid("email", translatable!("Enter a mail address such as name@example.com.")))
    }

    pub fn as_str(&self) -> &str {
        self.0.as_ref()
    }

    /// Returns the account's key. Addresses that differ in more than letter case are different accounts.
    pub fn to_account(&self) -> String {
        // Unicode lowercasing would give an address with the Kelvin sign the account of one with the letter K.
        format!("{}@{}", self.0.user().to_ascii_lowercase(), self.0.domain().to_lowercase())
    }

    /// Returns the address that all aliases of this one share.
    fn to_mailbox(&self) -> String {
        let user = self.0.user().to_lowercase();
        let user = user.split_once('+').map(|(name, _)| name).filter(|name| !name.is_empty()).unwrap_or(&user);
        match normalize_domain(self.0.domain()).as_str() {
            "gmail.com" | "googlemail.com" => format!("{}@gmail.com", user.replace('.', "")),
            domain => format!("{user}@{domain}"),
        }
    }

    pub fn is_alias(&self) -> bool {
        self.to_mailbox() != self.to_account()
    }

    pub(super) fn compute_person_id(&self, shop_identity: &[u8]) -> PersonId {
        PersonId(compute_fingerprint(shop_identity, self.to_mailbox().as_bytes()))
    }
}

/// Returns `domain` in lowercase ASCII.
pub fn normalize_domain(domain: &str) -> String {
    url::Host::parse(domain).map_or_else(|_| domain.to_lowercase(), |host| host.to_string())
}

/// Fails with a validation error for the field `emails[index]` of each malformed address.
pub fn parse_addresses(emails: &[String]) -> Result<Vec<EmailAddress>> {
    let (mut addresses, mut errors) = (Vec::new(), Vec::new());
    for (index, email) in emails.iter().enumerate() {
        match EmailAddress::parse(email) {
            Ok(address) => addresses.push(address),
            Err(_) => errors.push(FieldError::new(
                format!("emails[{index}]"),
                format!("“{}” is not a mail address.", truncate_chars(email, 80)),
            )),
        }
    }
    errors.truncate(MAX_REPORTED_ERRORS);
    Error::check_fields(errors).map(|()| addresses)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_mailbox(input: &str) -> String {
        EmailAddress::parse(input).unwrap().to_mailbox()
    }

    #[test]
    fn aliases_share_one_mailbox() {
        for alias in ["annlee@gmail.com", " Ann.Lee+shoes@GMail.com ", "a.n.n.lee@googlemail.com"] {
            assert_eq!(parse_mailbox(alias), "annlee@gmail.com");
        }
        assert_eq!(parse_mailbox("ann@bücher.example"), parse_mailbox("ann@xn--bcher-kva.example"));
        assert_ne!(parse_mailbox("ann.lee@example.com"), parse_mailbox("annlee@example.com"));
        assert_ne!(EmailAddress::parse("\u{212a}im@example.com").unwrap().to_account(), "kim@example.com");
    }

    #[test]
    fn input_that_is_not_exactly_one_plain_address_is_rejected() {
        for input in
            ["", "ann", "ann@", "ann@example", "a@b.c, d@e.f", "ann@example.com\r\nBcc: x@y.z", "\"ann\"@example.com"]
        {
            assert!(EmailAddress::parse(input).is_err(), "{input}");
        }
    }
}
