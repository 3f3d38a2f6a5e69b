//! A stateful fake of the Stripe endpoints that the shop calls, with the fields that the official package documents.

use std::{
    collections::{BTreeMap, VecDeque},
    process::Stdio,
    sync::Arc,
};

use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, Method, StatusCode, Uri},
};
use parking_lot::Mutex;
use tokio::io::AsyncWriteExt;

use super::*;

const SECRET_KEY: &str = "sk_test_standin";
pub const WEBHOOK_SECRET: &str = "whsec_standin";

type Form = BTreeMap<String, String>;
type ApiResponse = (StatusCode, Value);

#[derive(Default)]
pub struct StripeState {
    pub sessions: Vec<Value>,
    pub refunds: Vec<Value>,
    /// The next requests fail with these statuses and have no effect.
    pub failures: VecDeque<u16>,
    /// The number of upcoming POST requests that take effect but return 502.
    pub lost_responses: usize,
    pub is_stalled: bool,
    /// The status of new refunds, if they do not succeed.
    pub refund_status: Option<&'static str>,
    by_key: BTreeMap<String, (Form, ApiResponse)>,
}

#[derive(Clone)]
pub struct Stripe {
    pub url: String,
    pub state: Arc<Mutex<StripeState>>,
}

fn build_error(status: StatusCode, message: &str) -> ApiResponse {
    (status, json!({ "error": { "type": "invalid_request_error", "message": message } }))
}

impl StripeState {
    pub fn session(&mut self, id: &str) -> &mut Value {
        self.sessions.iter_mut().find(|session| session["id"] == id).unwrap()
    }

    pub fn refund(&mut self, intent: &str, amount: i64, metadata: Value) -> ApiResponse {
        let paid =
            self.sessions.iter().find(|session| session["payment_intent"]["id"] == intent).unwrap()["amount_total"]
                .as_i64()
                .unwrap();
        let earlier =
            self.refunds.iter().filter(|refund| refund["payment_intent"] == intent && refund["status"] != "failed");
        if amount + earlier.map(|refund| refund["amount"].as_i64().unwrap()).sum::<i64>() > paid {
            return build_error(StatusCode::BAD_REQUEST, "The refund is greater than what is left of the charge.");
        }
        let refund = json!({
            "id": format!("re_{}", self.refunds.len()), "object": "refund", "amount": amount, "payment_intent": intent, "metadata": metadata,
            "status": self.refund_status.unwrap_or("succeeded"), "failure_reason": self.refund_status.map(|_| "expired_or_canceled_card"),
        });
        self.refunds.push(refund.clone());
        (StatusCode::OK, refund)
    }

    fn call(&mut self, method: &Method, path: &str, form: &Form) -> ApiResponse {
        match (method.as_str(), path.trim_start_matches("/v1/").split('/').collect::<Vec<_>>().as_slice()) {
            ("POST", ["checkout", "sessions"]) => {
                assert_eq!(form["mode"], "payment");
                let (id, number) =
                    (format!("cs_test_{}", self.sessions.len()), |name: &str| form[name].parse::<i64>().unwrap());
                self.sessions.push(json!({
                    "id": id, "object": "checkout.session", "status": "open", "payment_status": "unpaid", "payment_intent": null,
                    "amount_total": number("line_items[0][price_data][unit_amount]") * number("line_items[0][quantity]"),
                    "currency": form["line_items[0][price_data][currency]"], "client_reference_id": form["client_reference_id"],
                    "url": format!("https://checkout.example/{id}"),
                }));
                (StatusCode::OK, self.session(&id).clone())
            }
            ("GET", ["checkout", "sessions", id])
                if form.get("expand[]").is_some_and(|field| field == "payment_intent") =>
            {
                (StatusCode::OK, self.session(id).clone())
            }
            ("POST", ["checkout", "sessions", id, "expire"]) if self.session(id)["status"] == "open" => {
                self.session(id)["status"] = json!("expired");
                (StatusCode::OK, self.session(id).clone())
            }
            ("POST", ["checkout", "sessions", _, "expire"]) => {
                build_error(StatusCode::BAD_REQUEST, "Only open sessions can be expired.")
            }
            ("POST", ["refunds"]) => self.refund(
                &form["payment_intent"],
                form["amount"].parse().unwrap(),
                json!({ "doorbuster_refund": form["metadata[doorbuster_refund]"] }),
            ),
            ("GET", ["refunds"]) => {
                let matches_filter = |refund: &&Value| {
                    form.get("payment_intent").is_none_or(|intent| refund["payment_intent"] == *intent)
                };
                (
                    StatusCode::OK,
                    json!({ "object": "list", "has_more": false, "data": self.refunds.iter().rev().filter(matches_filter).collect::<Vec<_>>() }),
                )
            }
            _ => build_error(StatusCode::NOT_FOUND, "Unrecognized request URL."),
        }
    }
}

async fn handle_request(
    State(state): State<Arc<Mutex<StripeState>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> (StatusCode, Json<Value>) {
    while state.lock().is_stalled {
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    let form: Form = url::form_urlencoded::parse(uri.query().unwrap_or(&body).as_bytes()).into_owned().collect();
    let (mut state, key) = (state.lock(), headers.get("idempotency-key").map(|key| key.to_str().unwrap().to_owned()));
    let (status, body) = if headers["authorization"] != format!("Bearer {SECRET_KEY}") {
        build_error(StatusCode::UNAUTHORIZED, "Invalid API key.")
    } else if let Some(status) = state.failures.pop_front() {
        build_error(StatusCode::from_u16(status).unwrap(), "Try again.")
    } else if let Some((first_form, stored_response)) = key.as_ref().and_then(|key| state.by_key.get(key)) {
        if *first_form == form {
            stored_response.clone()
        } else {
            build_error(StatusCode::BAD_REQUEST, "This key was used with other parameters.")
        }
    } else {
        let stored_response = state.call(&method, uri.path(), &form);
        state.by_key.extend(key.map(|key| (key, (form, stored_response.clone()))));
        let is_lost = method == Method::POST && state.lost_responses > 0;
        state.lost_responses -= usize::from(is_lost);
        if is_lost { build_error(StatusCode::BAD_GATEWAY, "") } else { stored_response }
    };
    (status, Json(body))
}

impl Stripe {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let stripe = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        tokio::spawn(
            axum::serve(listener, Router::new().fallback(handle_request).with_state(stripe.state.clone()))
                .into_future(),
        );
        stripe
    }

    /// Returns the settings that point a server at this fake.
    pub fn get_settings(&self) -> [(&str, &str); 3] {
        [
            ("DOORBUSTER_STRIPE_SECRET_KEY", SECRET_KEY),
            ("DOORBUSTER_STRIPE_WEBHOOK_SECRET", WEBHOOK_SECRET),
            ("DOORBUSTER_STRIPE_API_URL", &self.url),
        ]
    }

    /// Completes the Checkout Session `id`. `intent` is the status of its PaymentIntent.
    pub fn complete(&self, id: &str, intent: &str) {
        let mut state = self.state.lock();
        let session = state.session(id);
        session["status"] = json!("complete");
        session["payment_status"] = json!(if intent == "succeeded" { "paid" } else { "unpaid" });
        session["payment_intent"] =
            json!({ "id": id.replace("cs_test", "pi"), "object": "payment_intent", "status": intent });
    }

    /// Builds a signed event from the session's current state.
    pub async fn build_event(&self, kind: &str, id: &str) -> Webhook {
        let mut session = self.state.lock().session(id).clone();
        session["payment_intent"] = session["payment_intent"]["id"].clone();
        Webhook::sign(&format!("checkout.session.{kind}"), session, &[WEBHOOK_SECRET]).await
    }
}

#[derive(Clone)]
pub struct Webhook {
    pub body: String,
    signature: String,
}

impl Webhook {
    /// Signs with Stripe's official package. `arguments` are the secret and, optionally, the timestamp.
    pub async fn sign(kind: &str, object: Value, arguments: &[&str]) -> Self {
        let body = json!({ "id": "evt_1", "object": "event", "type": kind, "data": { "object": object } }).to_string();
        let mut node = tokio::process::Command::new("node");
        node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/end2end/support/sign-stripe-webhook.mjs")).args(arguments);
        let mut signer = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("Node.js is installed");
        signer.stdin.take().unwrap().write_all(body.as_bytes()).await.unwrap();
        let output = signer.wait_with_output().await.unwrap();
        assert!(output.status.success(), "run `npm ci` in end2end");
        Self { body, signature: String::from_utf8(output.stdout).unwrap().trim().to_owned() }
    }

    pub async fn send(&self, client: &Client) -> TestResponse {
        TestResponse::send(
            client
                .request(Method::POST, "/webhooks/stripe")
                .header("Stripe-Signature", &self.signature)
                .body(self.body.clone()),
        )
        .await
    }
}
