//! Extractors that authenticate a request, and the cookies that they read.

use std::{net::IpAddr, time::Duration};

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, request::Parts},
};
use axum_extra::{
    extract::cookie::{Cookie, CookieJar, SameSite},
    headers::{self, Authorization, HeaderMapExt, authorization::Bearer},
};
use doorbuster_domain::role::Role;

use super::viewer::set_staff_role;
use crate::{
    app_state::AppState,
    identity::{Operator, Shopper, api_keys},
    infra::error::{Error, Result},
    orders::Caller,
};

pub const SHOPPER_COOKIE: &str = "doorbuster_shopper";
pub const STAFF_COOKIE: &str = "doorbuster_staff";

tokio::task_local! {
    /// The remote address of the connection. A request extension would cost an allocation for each request.
    pub static PEER_ADDRESS: IpAddr;
}

pub fn get_cookie(request_headers: &HeaderMap, name: &str) -> Option<String> {
    request_headers.typed_get::<headers::Cookie>()?.get(name).map(str::to_owned)
}

/// Returns a jar that sets one cookie. A `max_age_seconds` of zero removes the cookie.
pub fn build_cookie(state: &AppState, name: &'static str, value: &str, max_age_seconds: i64) -> CookieJar {
    let cookie = Cookie::build((name, value.to_owned()))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(state.site().public_url.starts_with("https:"))
        .max_age(Duration::from_secs(max_age_seconds.unsigned_abs()).try_into().unwrap_or_default());
    CookieJar::new().add(cookie)
}

pub fn get_bearer_token(request_headers: &HeaderMap) -> Option<Bearer> {
    request_headers.typed_get::<Authorization<Bearer>>().map(|authorization| authorization.0)
}

/// Reads the shopper's token from the `Authorization` header, or else from the cookie.
pub fn authenticate_shopper(state: &AppState, request_headers: &HeaderMap) -> Result<Shopper> {
    let authenticate = |token: &str| {
        if token.starts_with(api_keys::PREFIX) { Err(Error::Forbidden) } else { state.shoppers.authenticate(token) }
    };
    match get_bearer_token(request_headers) {
        Some(bearer) => authenticate(bearer.token()),
        None => authenticate(&get_cookie(request_headers, SHOPPER_COOKIE).ok_or(Error::Unauthenticated)?),
    }
}

impl FromRequestParts<&'static AppState> for Shopper {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &&'static AppState) -> Result<Self> {
        authenticate_shopper(state, &parts.headers)
    }
}

/// A shopper's token or an API key.
impl FromRequestParts<&'static AppState> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &&'static AppState) -> Result<Self> {
        match get_bearer_token(&parts.headers).filter(|bearer| bearer.token().starts_with(api_keys::PREFIX)) {
            Some(key) => api_keys::authenticate_api_key(&state.database, key.token()).await.map(Self::Operator),
            None => authenticate_shopper(state, &parts.headers).map(Self::Shopper),
        }
    }
}

/// A caller with an API key.
pub struct ApiOperator(pub Operator);

impl FromRequestParts<&'static AppState> for ApiOperator {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &&'static AppState) -> Result<Self> {
        match Caller::from_request_parts(parts, state).await? {
            Caller::Operator(operator) => Ok(Self(operator)),
            Caller::Shopper(_) => Err(Error::Forbidden),
        }
    }
}

/// A caller with a staff session.
pub struct Staff(pub Operator);

impl FromRequestParts<&'static AppState> for Staff {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &&'static AppState) -> Result<Self> {
        let session = get_cookie(&parts.headers, STAFF_COOKIE).ok_or(Error::Unauthenticated)?;
        let operator = state.staff.authenticate_session(&session).await?;
        set_staff_role(operator.role());
        Ok(Self(operator))
    }
}

/// Staff with at least the manager's role. The features check the role again.
pub struct Manager(pub Operator);

/// Staff with the owner's role.
pub struct Owner(pub Operator);

impl FromRequestParts<&'static AppState> for Manager {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &&'static AppState) -> Result<Self> {
        Staff::from_request_parts(parts, state).await?.0.require_role(Role::Manager).cloned().map(Self)
    }
}

impl FromRequestParts<&'static AppState> for Owner {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &&'static AppState) -> Result<Self> {
        Staff::from_request_parts(parts, state).await?.0.require_role(Role::Owner).cloned().map(Self)
    }
}

/// The client's IP address. For IPv6 it is the /64 prefix, within which a client can use any address.
pub struct ClientNetwork(pub IpAddr);

impl FromRequestParts<&'static AppState> for ClientNetwork {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &&'static AppState) -> Result<Self> {
        let mut address = PEER_ADDRESS.try_with(|address| *address).map_err(Error::internal)?;
        let lines = parts.headers.get_all("x-forwarded-for").into_iter().filter_map(|line| line.to_str().ok());
        // Each proxy appends its peer, so the list is reliable from its end to the first untrusted address.
        let mut hops = lines.flat_map(|line| line.split(',')).rev();
        while state.config.trusted_proxies.iter().any(|proxies| proxies.contains(&address))
            && let Some(Ok(hop)) = hops.next().map(|hop| hop.trim().parse::<IpAddr>())
        {
            address = hop.to_canonical();
        }
        Ok(Self(match address {
            IpAddr::V4(_) => address,
            IpAddr::V6(ipv6_address) => IpAddr::V6((ipv6_address.to_bits() >> 64 << 64).into()),
        }))
    }
}
