//! The HTTP interface: connections, routing, authentication, and the handlers of the storefront, admin and API.

mod admin;
mod api;
mod assets;
mod auth;
mod connections;
mod encoding;
mod error_pages;
mod extract;
mod feeds;
mod page_cache;
mod pages;
mod pagination;
mod problem;
mod purchase;
mod router;
mod server_functions;
mod state;
mod storefront;
mod viewer;

pub use self::{
    assets::ASSETS_DIRECTORY,
    connections::{HttpThread, listen, serve, start_threads},
};
