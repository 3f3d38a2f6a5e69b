//! Shoppers: their tokens, signing in, and the personal data that the shop stores about them.

mod accounts;
mod authentication;
mod rate_limit;
mod risk_signals;
mod sign_in;
mod token;

pub use self::{
    accounts::ShopperAccounts,
    authentication::Shoppers,
    sign_in::{ShopperSignIn, SignInOrigin},
    token::{Shopper, TOKEN_LIFETIME_SECONDS},
};
