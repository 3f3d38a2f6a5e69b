//! Authentication and accounts: shoppers, staff and API keys.

mod blocklist;
mod email_address;
mod shopper;
mod sign_in_email;
mod staff;

pub use self::{
    blocklist::Blocklist,
    email_address::parse_addresses,
    shopper::{Shopper, ShopperAccounts, ShopperSignIn, Shoppers, SignInOrigin, TOKEN_LIFETIME_SECONDS},
    sign_in_email::SignInEmailJob,
    staff::{
        ACTIVITY_PAGE_SIZE, MIN_PASSWORD_CHARS, Operator, SESSION_LIFETIME_SECONDS, Staff, api_keys, has_staff,
        set_owner,
    },
};
