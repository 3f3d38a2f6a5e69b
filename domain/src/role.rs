//! What staff and API keys may do.

use strum::{EnumString, IntoStaticStr};

/// Each role may do all that those before it may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    /// A read-only API key.
    Reader,
    /// Also ships orders and corrects addresses.
    Fulfilment,
    /// Also runs sales and moves money. A full API key has this role.
    Manager,
    /// Also has the team, keys, webhooks, settings and erasure.
    Owner,
}

impl Role {
    pub const FOR_STAFF: [Self; 3] = [Self::Fulfilment, Self::Manager, Self::Owner];

    pub fn as_str(self) -> &'static str {
        self.into()
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Reader => "Read-only",
            Self::Fulfilment => "Fulfilment",
            Self::Manager => "Manager",
            Self::Owner => "Owner",
        }
    }
}
