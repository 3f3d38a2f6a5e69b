//! Extractors of paths, queries and bodies that fail with [`Error`] instead of axum's rejections.

use std::time::Duration;

use axum::{
    body::{Body, Bytes},
    extract::{FromRequest, FromRequestParts, Multipart, Request, multipart::MultipartError},
    http::{StatusCode, request::Parts},
};
use doorbuster_app::form::FormState;
use serde::de::DeserializeOwned;

use crate::infra::error::{Error, Result};

/// Without it, a client that never finishes its body would keep the connection open indefinitely.
const BODY_TIMEOUT: Duration = Duration::from_secs(30);
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_UPLOAD_FIELDS: usize = 4000;

async fn with_timeout<Output>(timeout: Duration, read: impl Future<Output = Output>) -> Result<Output> {
    tokio::time::timeout(timeout, read).await.map_err(|_| Error::RequestTimeout)
}

pub async fn read_body(body: Body, max_bytes: usize) -> Result<Bytes> {
    with_timeout(BODY_TIMEOUT, axum::body::to_bytes(body, max_bytes)).await?.map_err(|_| Error::TooLarge)
}

/// A path parameter that does not parse is reported as not found.
pub struct Path<Parsed>(pub Parsed);

impl<State: Send + Sync, Parsed: DeserializeOwned + Send> FromRequestParts<State> for Path<Parsed> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &State) -> Result<Self> {
        axum::extract::Path::from_request_parts(parts, state)
            .await
            .map(|path| Self(path.0))
            .map_err(|_| Error::NotFound)
    }
}

pub struct Query<Parsed>(pub Parsed);

impl<State: Send + Sync, Parsed: DeserializeOwned> FromRequestParts<State> for Query<Parsed> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &State) -> Result<Self> {
        axum::extract::Query::try_from_uri(&parts.uri)
            .map(|query| Self(query.0))
            .map_err(|rejection| Error::Malformed(rejection.body_text()))
    }
}

/// A URL-encoded form.
pub struct Form<Parsed>(pub Parsed);

impl<State: Send + Sync, Parsed: DeserializeOwned> FromRequest<State> for Form<Parsed> {
    type Rejection = Error;

    async fn from_request(request: Request, state: &State) -> Result<Self> {
        with_timeout(BODY_TIMEOUT, axum::Form::from_request(request, state))
            .await?
            .map(|form| Self(form.0))
            .map_err(|rejection| to_body_error(rejection.status(), rejection.body_text()))
    }
}

/// A multipart form: its text fields, and each file's name and content.
pub struct Upload(pub FormState, pub Vec<(String, Bytes)>);

impl<State: Send + Sync> FromRequest<State> for Upload {
    type Rejection = Error;

    async fn from_request(request: Request, state: &State) -> Result<Self> {
        let mut multipart = Multipart::from_request(request, state)
            .await
            .map_err(|rejection| Error::Malformed(rejection.body_text()))?;
        let convert_error = |error: MultipartError| to_body_error(error.status(), error.body_text());
        let read = async {
            let mut upload = Self(FormState::default(), Vec::new());
            for _ in 0..MAX_UPLOAD_FIELDS {
                let Some(field) = multipart.next_field().await.map_err(convert_error)? else { return Ok(upload) };
                match (field.name().unwrap_or_default().to_owned(), field.file_name().map(str::to_owned)) {
                    // Browsers send line ends as CRLF.
                    (name, None) => {
                        upload.0.set(name, field.text().await.map_err(convert_error)?.replace("\r\n", "\n"))
                    }
                    (_, Some(file_name)) if file_name.is_empty() => {}
                    (_, Some(file_name)) => upload.1.push((file_name, field.bytes().await.map_err(convert_error)?)),
                }
            }
            Err(Error::TooLarge)
        };
        with_timeout(UPLOAD_TIMEOUT, read).await?
    }
}

pub struct JsonBody<Parsed>(pub Parsed);

impl<State: Send + Sync, Parsed: DeserializeOwned> FromRequest<State> for JsonBody<Parsed> {
    type Rejection = Error;

    async fn from_request(request: Request, state: &State) -> Result<Self> {
        let bytes = with_timeout(BODY_TIMEOUT, Bytes::from_request(request, state))
            .await?
            .map_err(|rejection| to_body_error(rejection.status(), rejection.body_text()))?;
        // A call whose fields are all optional may have no body.
        let bytes = if bytes.is_empty() { Bytes::from_static(b"{}") } else { bytes };
        // Tracking the path costs time, so only a body that failed to deserialize is parsed with it.
        serde_json::from_slice(&bytes).map(Self).map_err(|error| {
            match serde_path_to_error::deserialize::<_, Parsed>(&mut serde_json::Deserializer::from_slice(&bytes)) {
                Err(located) if located.inner().is_data() => {
                    let (path, message) = (located.path().to_string(), located.inner().to_string());
                    Error::invalid(resolve_field_name(path, &message), message)
                }
                _ => Error::Malformed(format!("The body is not JSON: {error}.")),
            }
        })
    }
}

/// serde reports a missing field at the path of the enclosing object.
fn resolve_field_name(path: String, message: &str) -> String {
    match message.strip_prefix("missing field `").and_then(|rest| rest.split('`').next()) {
        Some(missing) if path == "." => missing.to_owned(),
        Some(missing) => format!("{path}.{missing}"),
        None => path,
    }
}

fn to_body_error(status: StatusCode, message: String) -> Error {
    if status == StatusCode::PAYLOAD_TOO_LARGE { Error::TooLarge } else { Error::Malformed(message) }
}
