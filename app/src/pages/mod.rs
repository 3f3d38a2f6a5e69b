//! The storefront's pages.
//!
//! A `*Route` component reads the URL and loads its data through [`backend::PageBackend`]. A `*Page` component only
//! renders its props, so that a form handler can render it too.

pub mod address;
pub mod backend;
mod checkout;
pub mod error;
pub mod goods;
pub(crate) mod home;
mod layout;
pub(crate) mod mailbox;
pub mod notice;
pub mod orders;
pub(crate) mod policies;
mod route;
pub mod sign_in;
pub(crate) mod waitlist;
