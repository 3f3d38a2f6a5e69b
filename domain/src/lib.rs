//! Doorbuster's types and business rules. This crate does no I/O and does not depend on Leptos.
//!
//! Modules behind the `server` feature are left out of the browser bundle.

pub mod amounts;
pub mod draw;
pub mod ids;
pub mod live;
pub mod rejection;
pub mod text;
pub mod time;

#[cfg(feature = "server")]
mod columns;
#[cfg(feature = "server")]
pub mod command;
#[cfg(feature = "server")]
pub mod currency;
#[cfg(feature = "server")]
pub mod delivery;
#[cfg(feature = "server")]
pub mod digest;
#[cfg(feature = "server")]
pub mod error;
#[cfg(feature = "server")]
pub mod inventory;
#[cfg(feature = "server")]
pub mod order;
#[cfg(feature = "server")]
pub mod payment;
#[cfg(feature = "server")]
pub mod profile;
#[cfg(feature = "server")]
pub mod risk_signal;
#[cfg(feature = "server")]
pub mod role;
#[cfg(feature = "server")]
pub mod sale;
#[cfg(feature = "server")]
pub mod sale_input;
#[cfg(feature = "server")]
pub mod tally;
#[cfg(feature = "server")]
pub mod time_zone;
#[cfg(feature = "server")]
pub mod waitlist;
