//! Doorbuster's user interface: pages, components, islands, server functions and email templates.
//!
//! Modules behind the `ssr` feature are left out of the browser bundle.
#![recursion_limit = "256"]

pub mod i18n;
pub mod islands;
mod json_codec;
pub mod presentation;
pub mod server_functions;

#[cfg(feature = "ssr")]
pub mod admin;
#[cfg(feature = "ssr")]
pub mod app;
#[cfg(feature = "ssr")]
pub mod components;
#[cfg(feature = "ssr")]
pub mod email;
#[cfg(feature = "ssr")]
pub mod form;
#[cfg(feature = "ssr")]
pub mod layout;
#[cfg(feature = "ssr")]
pub mod pages;
#[cfg(feature = "ssr")]
pub mod site;
