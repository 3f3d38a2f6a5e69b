//! An HTTP server on loopback that records the webhooks that it receives.

use std::sync::Arc;

use axum::{
    Router,
    http::{HeaderMap, StatusCode},
};
use parking_lot::Mutex;

pub struct WebhookReceiver {
    pub url: String,
    /// The headers and body of each request, in order of arrival.
    pub requests: Arc<Mutex<Vec<(HeaderMap, String)>>>,
}

impl WebhookReceiver {
    /// Responds to the first `failure_count` requests with 500, and to the rest with 204.
    pub async fn start(failure_count: usize) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let receiver =
            Self { url: format!("http://{}/hook", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = receiver.requests.clone();
        let handle_request = async move |headers: HeaderMap, body: String| {
            let mut requests = requests.lock();
            requests.push((headers, body));
            if requests.len() <= failure_count { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::NO_CONTENT }
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(handle_request)).into_future());
        receiver
    }
}
