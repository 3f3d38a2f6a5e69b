//! HTTP/1.1 requests, serialized before a run so that the load generator only has to write them.

use serde_json::json;

const IDEMPOTENCY_KEY: &str = "5107342093";

pub type Request = Vec<u8>;

/// The ids that requests need: a sale and its first variant.
pub struct Sale {
    pub id: String,
    pub variant_id: String,
}

impl Sale {
    pub fn build_waitlist_path(&self) -> String {
        format!("/api/v1/sales/{}/line", self.id)
    }
}

/// Builds a request without a body. Each line of `headers` ends with CRLF.
pub fn build_request(method: &str, path: &str, headers: &str) -> Request {
    format!("{method} {path} HTTP/1.1\r\nHost: shop\r\nAccept-Encoding: gzip, br\r\n{headers}\r\n").into_bytes()
}

fn build_post(path: &str, headers: &str, content_type: &str, body: &str) -> Request {
    let head = format!("POST {path} HTTP/1.1\r\nHost: shop\r\nContent-Type: {content_type}");
    format!("{head}\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len()).into_bytes()
}

pub fn build_form_post(path: &str, headers: &str, form: &str) -> Request {
    build_post(path, headers, "application/x-www-form-urlencoded", form)
}

pub fn build_bearer_header(token: &str) -> String {
    format!("Authorization: Bearer {token}\r\n")
}

pub fn build_cookie_header(token: &str) -> String {
    format!("Cookie: doorbuster_shopper={token}\r\n")
}

/// The interface through which a shopper's request reaches the shop.
#[derive(Clone, Copy, PartialEq)]
pub enum Endpoint {
    ServerFunction,
    Api,
}

impl Endpoint {
    pub const ALL: [Self; 2] = [Self::ServerFunction, Self::Api];

    pub fn get_label(self) -> &'static str {
        match self {
            Self::ServerFunction => "server function",
            Self::Api => "JSON API",
        }
    }

    /// Builds one reservation request per token, with an idempotency key.
    pub fn build_reservations(self, sale: &Sale, tokens: &[String]) -> Vec<Request> {
        self.build_requests(sale, tokens, "/fn/buy", "reservations")
    }

    /// Builds one request to join the waitlist per token.
    pub fn build_waitlist_entries(self, sale: &Sale, tokens: &[String]) -> Vec<Request> {
        self.build_requests(sale, tokens, "/fn/join", "line")
    }

    fn build_requests(self, sale: &Sale, tokens: &[String], function_path: &str, api_resource: &str) -> Vec<Request> {
        let Sale { id, variant_id } = sale;
        let (path, body) = match self {
            Self::ServerFunction => (
                function_path.to_owned(),
                json!({ "sale_id": id, "variant_id": variant_id, "quantity": 1, "key": IDEMPOTENCY_KEY }),
            ),
            Self::Api => {
                (format!("/api/v1/sales/{id}/{api_resource}"), json!({ "variant_id": variant_id, "quantity": 1 }))
            }
        };
        let build_headers = |token: &str| match self {
            Self::ServerFunction => build_cookie_header(token),
            Self::Api => format!("{}Idempotency-Key: {IDEMPOTENCY_KEY}\r\n", build_bearer_header(token)),
        };
        let body = body.to_string();
        tokens.iter().map(|token| build_post(&path, &build_headers(token), "application/json", &body)).collect()
    }
}
