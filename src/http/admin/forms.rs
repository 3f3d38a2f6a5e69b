//! Typed bodies and queries of the admin's HTML forms, and the redirect that follows a successful one.

use std::str::FromStr;

use axum::{
    extract::{FromRequest, Request},
    response::{IntoResponse, Redirect, Response},
};
use doorbuster_app::form::FormState;
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, IgnoredAny},
};

use crate::{
    http::extract::Form,
    infra::error::{Error, Result},
};

/// A form's typed body, and its values as they were typed, for rendering it again with field errors.
pub struct SubmittedForm<Body>(pub Body, pub FormState);

impl<State: Send + Sync, Body: DeserializeOwned> FromRequest<State> for SubmittedForm<Body> {
    type Rejection = Error;

    async fn from_request(request: Request, state: &State) -> Result<Self> {
        let Form(form) = Form::<FormState>::from_request(request, state).await?;
        Ok(Self(parse_body(&form)?, form))
    }
}

pub fn parse_body<Body: DeserializeOwned>(form: &FormState) -> Result<Body> {
    serde_json::from_value(serde_json::to_value(form)?).map_err(|error| Error::Malformed(error.to_string()))
}

/// A text field without leading and trailing whitespace.
#[derive(Default)]
pub struct Trimmed(String);

impl std::ops::Deref for Trimmed {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Trimmed {
    pub fn into_non_empty(self) -> Option<String> {
        (!self.0.is_empty()).then_some(self.0)
    }
}

impl<'de> Deserialize<'de> for Trimmed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(String::deserialize(deserializer)?.trim().to_owned()))
    }
}

/// A field that is `None` if it is missing or does not parse.
pub struct Lenient<Value>(pub Option<Value>);

impl<Value> Default for Lenient<Value> {
    fn default() -> Self {
        Self(None)
    }
}

impl<'de, Value: FromStr> Deserialize<'de> for Lenient<Value> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Trimmed::deserialize(deserializer)?.parse().ok()))
    }
}

/// A checkbox or a query flag, which is true if it is present with any value.
#[derive(Default)]
pub struct Flag(pub bool);

impl<'de> Deserialize<'de> for Flag {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(deserializer).map(|_| Self(true))
    }
}

/// Returns a 303 response.
pub fn redirect_to(path: &str) -> Response {
    Redirect::to(path).into_response()
}
