//! Webhooks to the merchant's systems, signed according to the Standard Webhooks specification.

mod events;
mod service;
mod signature;
mod target;

pub use self::{
    events::{WebhookEvent, publish_events},
    service::Webhooks,
};
