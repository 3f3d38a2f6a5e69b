//! The authenticated caller of a staff use case.

use doorbuster_domain::role::Role;

use crate::infra::error::{Error, Result};

/// Proof of authentication: use cases require one, and only the `staff` module constructs one.
#[derive(Clone, Debug)]
pub struct Operator {
    /// The actor in logs. For a staff member it is their email address.
    pub name: String,
    pub(super) role: Role,
}

impl Operator {
    /// The operator of a CLI command. Anyone who can run one already has the database's password.
    pub fn console() -> Self {
        Self { name: "The command line".to_owned(), role: Role::Owner }
    }

    pub fn role(&self) -> Role {
        self.role
    }

    /// Fails with `Forbidden` unless the operator has `role` or a higher one.
    pub fn require_role(&self, role: Role) -> Result<&Self> {
        if self.role >= role { Ok(self) } else { Err(Error::Forbidden) }
    }
}
