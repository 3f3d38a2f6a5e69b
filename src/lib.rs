//! Doorbuster's server. docs/architecture.md describes these modules and the direction of their imports.
#![recursion_limit = "256"]

pub mod cli;
pub mod local_servers;

mod app_state;
mod catalog;
mod demo;
mod http;
mod identity;
mod infra;
mod inventory;
mod jobs;
mod notifications;
mod operations;
mod orders;
mod payments;
mod server;
mod spreadsheets;
