//! The operators of the shop: staff, who have passwords and sessions, and API keys.

mod accounts;
mod activity;
pub mod api_keys;
mod links;
mod operator;
mod password;
mod profile;
mod service;
mod session;
mod team;
mod totp;

pub use self::{
    accounts::{has_staff, set_owner},
    activity::ACTIVITY_PAGE_SIZE,
    operator::Operator,
    password::MIN_PASSWORD_CHARS,
    service::Staff,
    session::SESSION_LIFETIME_SECONDS,
};
