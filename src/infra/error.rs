//! The error type of every use case. Each interface renders it for its own callers.

use doorbuster_app::i18n::translate;
use doorbuster_domain::{
    error::{FieldError, RuleError},
    rejection::RejectionReason,
    translatable,
};
use sqlx::mysql::MySqlDatabaseError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The messages are safe to show to anyone: causes that lie inside the shop go to the log alone.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{}", .0.iter().map(|error| format!("{}: {}", error.field, error.message)).collect::<Vec<_>>().join(" "))]
    Invalid(Vec<FieldError>),
    #[error("{0}")]
    Malformed(String),
    #[error("That is larger than the shop accepts.")]
    TooLarge,
    #[error("The request took too long to arrive.")]
    RequestTimeout,
    #[error("This address does not take that method.")]
    MethodNotAllowed,
    #[error("Sign in first, or send a valid token or key.")]
    Unauthenticated,
    #[error("{}", translatable!("You are not allowed to do that."))]
    Forbidden,
    #[error("{}", translatable!("The shop has blocked this mail address."))]
    Blocked,
    #[error("{}", translatable!("There is nothing at this address."))]
    NotFound,
    #[error("{}", .0.message())]
    Rejected(RejectionReason),
    #[error("{message}")]
    Conflict { code: &'static str, message: String },
    #[error("{}", translatable!("That was too many tries. Wait a moment, then try again."))]
    RateLimited,
    /// Overload or an outage. Whether a change was made is unknown.
    #[error("{}", translatable!("The shop is busy. Try again in a moment."))]
    Busy,
    #[error("{}", translatable!("Something went wrong on our side. Try again in a moment."))]
    Internal,
}

impl Error {
    pub fn invalid(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self::Invalid(vec![FieldError::new(field, message)])
    }

    pub fn conflict(code: &'static str, message: impl Into<String>) -> Self {
        Self::Conflict { code, message: message.into() }
    }

    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!(%cause, "unexpected failure");
        Self::Internal
    }

    /// Returns the message in the current language, without field names.
    pub fn to_user_message(&self) -> String {
        match self {
            Self::Invalid(errors) => errors.iter().map(|error| translate(&error.message)).collect::<Vec<_>>().join(" "),
            other => translate(&other.to_string()),
        }
    }

    /// Fails with `Invalid` unless `errors` is empty.
    pub fn check_fields(errors: Vec<FieldError>) -> Result<()> {
        Ok(RuleError::check_fields(errors)?)
    }
}

impl From<RejectionReason> for Error {
    fn from(rejection: RejectionReason) -> Self {
        Self::Rejected(rejection)
    }
}

impl From<RuleError> for Error {
    fn from(error: RuleError) -> Self {
        match error {
            RuleError::Invalid(errors) => Self::Invalid(errors),
            RuleError::NotFound => Self::NotFound,
            RuleError::Rejected(reason) => Self::Rejected(reason),
            RuleError::Conflict { code, message } => Self::Conflict { code, message },
            RuleError::RateLimited => Self::RateLimited,
            RuleError::Busy => Self::Busy,
        }
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error::{Database, Io, PoolClosed, PoolTimedOut, Protocol, Tls};
        // Too many connections, changed record, shutting down, lock wait, deadlock, read-only, killed, idle too long.
        const TRANSIENT_CODES: [u16; 10] = [1040, 1020, 1053, 1205, 1213, 1290, 1836, 1317, 1927, 4031];
        let is_transient = match &error {
            Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed => true,
            Database(cause) => cause
                .try_downcast_ref::<MySqlDatabaseError>()
                .is_some_and(|cause| TRANSIENT_CODES.contains(&cause.number())),
            _ => false,
        };
        if !is_transient {
            return Self::internal(error);
        }
        tracing::debug!(%error, "MySQL did not answer");
        Self::Busy
    }
}

impl From<tokio::time::error::Elapsed> for Error {
    fn from(_: tokio::time::error::Elapsed) -> Self {
        Self::Busy
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::internal(error)
    }
}
