//! Errors as RFC 9457 problem documents.

use std::sync::OnceLock;

use axum::{
    http::{
        HeaderValue, StatusCode,
        header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE},
    },
    response::{IntoResponse, Response},
};
use doorbuster_domain::rejection::RejectionReason;
use serde::Serialize;
use strum::EnumCount;
use utoipa::ToSchema;

use super::viewer::is_page_request;
use crate::infra::error::Error;

/// An RFC 9457 problem document.
#[derive(Serialize, ToSchema)]
#[schema(as = Problem)]
pub struct ProblemDocument<'a> {
    title: &'a str,
    status: u16,
    /// What to branch on, such as `sold_out`, `invalid` or `busy`.
    code: &'a str,
    detail: String,
    /// With `invalid`, each field that is wrong.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    errors: Vec<FieldProblem<'a>>,
}

#[derive(Serialize, ToSchema)]
struct FieldProblem<'a> {
    field: &'a str,
    message: &'a str,
}

impl Error {
    pub(super) fn get_status_and_code(&self) -> (StatusCode, &'static str) {
        match self {
            Self::Invalid(_) => (StatusCode::UNPROCESSABLE_ENTITY, "invalid"),
            Self::Malformed(_) => (StatusCode::BAD_REQUEST, "unreadable"),
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
            Self::RequestTimeout => (StatusCode::REQUEST_TIMEOUT, "too_slow"),
            Self::MethodNotAllowed => (StatusCode::METHOD_NOT_ALLOWED, "wrong_method"),
            Self::Unauthenticated => (StatusCode::UNAUTHORIZED, "unauthorized"),
            Self::Forbidden => (StatusCode::FORBIDDEN, "forbidden"),
            Self::Blocked => (StatusCode::FORBIDDEN, "blocked"),
            Self::NotFound => (StatusCode::NOT_FOUND, "not_found"),
            Self::Rejected(reason) => (StatusCode::CONFLICT, reason.code()),
            Self::Conflict { code, .. } => (StatusCode::CONFLICT, code),
            Self::RateLimited => (StatusCode::TOO_MANY_REQUESTS, "rate_limited"),
            Self::Busy => (StatusCode::SERVICE_UNAVAILABLE, "busy"),
            Self::Internal => (StatusCode::INTERNAL_SERVER_ERROR, "internal"),
        }
    }

    fn to_problem_json(&self) -> Vec<u8> {
        let (status, code) = self.get_status_and_code();
        let field_errors = if let Self::Invalid(field_errors) = self { field_errors.as_slice() } else { &[] };
        let errors =
            field_errors.iter().map(|error| FieldProblem { field: &error.field, message: &error.message }).collect();
        let title = status.canonical_reason().unwrap_or_default();
        serde_json::to_vec(&ProblemDocument { title, status: status.as_u16(), code, detail: self.to_string(), errors })
            .unwrap_or_default()
    }

    pub(super) fn to_problem_response(&self) -> Response {
        // Most responses during a sale are rejections, so each body is serialized once.
        static REJECTION_BODIES: [OnceLock<Vec<u8>>; RejectionReason::COUNT] =
            [const { OnceLock::new() }; RejectionReason::COUNT];
        let mut response = Response::new(match self {
            Self::Rejected(reason) => {
                REJECTION_BODIES[*reason as usize].get_or_init(|| self.to_problem_json()).as_slice().into()
            }
            _ => self.to_problem_json().into(),
        });
        *response.status_mut() = self.get_status_and_code().0;
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/problem+json"));
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        match self {
            Self::Busy | Self::RateLimited => headers.insert(RETRY_AFTER, HeaderValue::from_static("1")),
            Self::Unauthenticated => headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
            _ => None,
        };
        response
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let mut response = self.to_problem_response();
        // `error_pages::serve_page` replaces the response with a page.
        if is_page_request() {
            response.extensions_mut().insert(self);
        }
        response
    }
}
