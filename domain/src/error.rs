//! Errors of the business rules.

use crate::rejection::RejectionReason;

pub type Result<T, E = RuleError> = std::result::Result<T, E>;

/// A validation error of one field. Forms and the JSON API use the same field names.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldError {
    pub field: String,
    pub message: String,
    /// Values that would resolve the error, each with its label.
    pub choices: Vec<(String, String)>,
}

impl FieldError {
    pub fn new(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self { field: field.into(), message: message.into(), choices: Vec::new() }
    }
}

/// Why a rule did not allow a change. A function that returns one has changed nothing.
#[derive(Clone, Debug, PartialEq)]
pub enum RuleError {
    Invalid(Vec<FieldError>),
    NotFound,
    Rejected(RejectionReason),
    Conflict {
        code: &'static str,
        message: String,
    },
    RateLimited,
    /// The change will be possible in a moment.
    Busy,
}

impl RuleError {
    pub fn invalid(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self::Invalid(vec![FieldError::new(field, message)])
    }

    pub fn conflict(code: &'static str, message: impl Into<String>) -> Self {
        Self::Conflict { code, message: message.into() }
    }

    /// Fails with `Invalid` unless `errors` is empty.
    pub fn check_fields(errors: Vec<FieldError>) -> Result<()> {
        if errors.is_empty() { Ok(()) } else { Err(Self::Invalid(errors)) }
    }
}

impl From<RejectionReason> for RuleError {
    fn from(reason: RejectionReason) -> Self {
        Self::Rejected(reason)
    }
}
