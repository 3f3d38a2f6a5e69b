//! Simulated shoppers who reserve, join waitlists, pay and cancel, and retry until the outcome is known.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use parking_lot::Mutex;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use reqwest::{Method, Request, RequestBuilder};
use tokio::{io::AsyncWriteExt, net::TcpStream, time::sleep};

use super::{
    environment::{Accounts, Shopper},
    history::{CallRecord, Operation, ReservationRequest, SaleSpec, build_address, now_ms},
    processes::Balancer,
};
use crate::support::{Client, TestResponse, json};

/// Requests are aligned to this interval, so that a few clients produce the contention of many.
const TICK_MS: i64 = 120;
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(8);
/// Small enough that sessions of the same account and of its aliases overlap.
const ACTIVE_ACCOUNT_COUNT: usize = 16;
const SESSIONS_PER_ACCOUNT: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum ClientNetwork {
    Healthy,
    DropsResponses,
    Disconnects,
}

pub struct Workload {
    pub sales: Vec<SaleSpec>,
    pub accounts: Arc<Accounts>,
    pub history: Mutex<Vec<CallRecord>>,
    pub network: Mutex<ClientNetwork>,
    /// The number of requests that `network` has disrupted.
    pub disrupted_call_count: AtomicUsize,
    pub is_stopping: AtomicBool,
    balancer: Balancer,
    session_count: AtomicUsize,
    client: Client,
}

impl Workload {
    pub fn new(sales: Vec<SaleSpec>, accounts: Arc<Accounts>, balancer: Balancer) -> Arc<Self> {
        let (history, disrupted_call_count, is_stopping, session_count) = Default::default();
        let (network, client) = (Mutex::new(ClientNetwork::Healthy), Client::new(""));
        Arc::new(Self {
            sales,
            accounts,
            history,
            network,
            disrupted_call_count,
            is_stopping,
            balancer,
            session_count,
            client,
        })
    }

    /// Counts the confirmed orders that were created after `since_ms`.
    pub fn count_reservations_since(&self, since_ms: i64) -> usize {
        let is_new =
            |call: &&CallRecord| call.status == Some(201) && call.sent_ms > since_ms && call.get_string("id").is_some();
        let history = self.history.lock();
        let reservations = history.iter().filter(is_new);
        reservations
            .filter(|record| crate::support::parse_time(&record.body["created_at"]).as_millisecond() > since_ms)
            .count()
    }

    /// Runs sessions in sequence, each as a random active account, until `is_stopping` is set.
    pub async fn run_client(self: Arc<Self>, seed: u64) {
        let mut rng = StdRng::seed_from_u64(seed);
        while !self.is_stopping.load(Relaxed) {
            let account = self.session_count.fetch_add(1, Relaxed) / SESSIONS_PER_ACCOUNT
                + rng.random_range(0..ACTIVE_ACCOUNT_COUNT);
            let shopper = &self.accounts.shoppers[account % self.accounts.shoppers.len()];
            let sale = self.sales.choose(&mut rng).unwrap();
            Session::new(&self, sale, shopper, rng.random()).run().await;
        }
    }
}

pub struct Session<'a> {
    workload: &'a Workload,
    sale: &'a SaleSpec,
    shopper: &'a Shopper,
    rng: StdRng,
}

impl<'a> Session<'a> {
    pub fn new(workload: &'a Workload, sale: &'a SaleSpec, shopper: &'a Shopper, seed: u64) -> Self {
        Self { workload, sale, shopper, rng: StdRng::seed_from_u64(seed) }
    }

    pub async fn buy_and_pay(mut self, variant: &str) {
        loop {
            let (reservation, key) =
                (ReservationRequest { variant: variant.to_owned(), quantity: 1 }, self.rng.random());
            if let Some(order) =
                self.retry_until_determinate(Operation::Reserve { reservation, key }).await.get_string("id")
                && self.pay_through_checkout(order).await
            {
                return;
            }
        }
    }

    async fn run(mut self) {
        let variant = self.sale.variants.choose(&mut self.rng).unwrap().0.clone();
        let reservation = ReservationRequest { variant, quantity: self.rng.random_range(1..=self.sale.limit) };
        let reserve = Operation::Reserve { reservation: reservation.clone(), key: self.rng.random() };
        let record = self.submit_once_or_twice(reserve.clone()).await;
        let order = match record.get_string("code") {
            Some("all_held" | "not_enough" | "line_only") if self.rng.random_bool(0.8) => {
                self.wait_on_waitlist(reservation).await
            }
            _ => record.get_string("id").map(str::to_owned),
        };
        if let Some(order) = order {
            self.finish_order(order).await;
        }
        if record.succeeded() && self.rng.random_bool(0.2) {
            self.retry_until_determinate(reserve).await;
        }
    }

    async fn wait_on_waitlist(&mut self, reservation: ReservationRequest) -> Option<String> {
        self.retry_until_determinate(Operation::Join(reservation)).await.get_string("ticket")?;
        for _ in 0..self.rng.random_range(0..5) {
            if let Some(order) = self.retry_until_determinate(Operation::ReadPosition).await.get_string("order_id") {
                return Some(order.to_owned());
            }
        }
        self.retry_until_determinate(Operation::Leave).await.get_string("order_id").map(str::to_owned)
    }

    /// Releases the units in most cases, so that scarce stock stays contended for the whole run.
    async fn finish_order(&mut self, order: String) {
        match self.rng.random_range(0..10) {
            0 => {}
            1..6 => _ = self.retry_until_determinate(Operation::Cancel(order)).await,
            _ => {
                let is_paid = if self.rng.random_bool(0.8) {
                    self.pay_through_checkout(&order).await
                } else {
                    self.retry_until_determinate(Operation::MarkPaid(order.clone())).await.succeeded()
                };
                if is_paid && self.rng.random_bool(0.8) {
                    self.retry_until_determinate(Operation::Refund(order)).await;
                }
            }
        }
    }

    /// Returns whether the order is paid afterwards.
    async fn pay_through_checkout(&mut self, order: &str) -> bool {
        self.submit_once_or_twice(Operation::Checkout(order.to_owned())).await;
        self.retry_until_determinate(Operation::ReadOrder(order.to_owned())).await.confirms_payment()
    }

    /// In one case of five, submits `operation` twice concurrently, as a double click does.
    async fn submit_once_or_twice(&mut self, operation: Operation) -> CallRecord {
        if self.rng.random_bool(0.2) {
            let mut duplicate = Session::new(self.workload, self.sale, self.shopper, self.rng.random());
            tokio::join!(self.retry_until_determinate(operation.clone()), duplicate.retry_until_determinate(operation))
                .0
        } else {
            self.retry_until_determinate(operation).await
        }
    }

    async fn retry_until_determinate(&mut self, operation: Operation) -> CallRecord {
        loop {
            sleep(Duration::from_millis((TICK_MS - now_ms() % TICK_MS) as u64)).await;
            let sent_ms = now_ms();
            let (status, body) = self.send(&operation).await.map(|response| (response.status, response.json)).unzip();
            let call = CallRecord {
                sale: self.sale.id.clone(),
                email: self.shopper.email.clone(),
                operation: operation.clone(),
                sent_ms,
                ended_ms: now_ms(),
                status,
                body: body.unwrap_or_default(),
            };
            self.workload.history.lock().push(call.clone());
            if !call.is_indeterminate() && status != Some(429) {
                return call;
            }
        }
    }

    async fn send(&mut self, operation: &Operation) -> Option<TestResponse> {
        let request = self.build_request(operation).timeout(RESPONSE_TIMEOUT);
        let network = if self.rng.random_bool(0.5) { *self.workload.network.lock() } else { ClientNetwork::Healthy };
        match network {
            ClientNetwork::Healthy => return TestResponse::try_send(request).await.ok(),
            ClientNetwork::DropsResponses => _ = TestResponse::try_send(request).await.ok()?,
            ClientNetwork::Disconnects => self.send_and_disconnect(request.build().unwrap()).await.ok()?,
        }
        self.workload.disrupted_call_count.fetch_add(1, Relaxed);
        None
    }

    /// Disconnects in the middle of the request, or while the server processes it.
    async fn send_and_disconnect(&mut self, request: Request) -> std::io::Result<()> {
        let (url, body) = (request.url(), request.body().and_then(|body| body.as_bytes()).unwrap_or_default());
        let mut head = format!("{} {} HTTP/1.1\r\nhost: {}\r\n", request.method(), url.path(), url.authority());
        for (name, value) in request.headers() {
            head += &format!("{name}: {}\r\n", value.to_str().unwrap());
        }
        let bytes = [format!("{head}content-length: {}\r\n\r\n", body.len()).as_bytes(), body].concat();
        let unsent = if self.rng.random_bool(0.3) { self.rng.random_range(1..80) } else { 0 };
        let mut stream = TcpStream::connect(url.authority()).await?;
        stream.write_all(&bytes[..bytes.len() - unsent]).await?;
        sleep(Duration::from_millis(self.rng.random_range(0..15))).await;
        Ok(())
    }

    fn build_request(&mut self, operation: &Operation) -> RequestBuilder {
        let base = self.workload.balancer.lock().choose(&mut self.rng).unwrap().clone();
        let call = |token: &str, method: Method, path: String| {
            self.workload.client.request(method, &format!("{base}/api/v1/{path}")).bearer_auth(token)
        };
        let (sale, shopper, merchant) = (&self.sale.id, &self.shopper.token, &self.workload.accounts.merchant_key);
        let waitlist_path = format!("sales/{sale}/line");
        let body = |reservation: &ReservationRequest| json!({ "variant_id": reservation.variant, "quantity": reservation.quantity });
        match operation {
            Operation::Reserve { reservation, key } => {
                call(shopper, Method::POST, format!("sales/{sale}/reservations"))
                    .header("Idempotency-Key", *key)
                    .json(&body(reservation))
            }
            Operation::Join(reservation) => call(shopper, Method::POST, waitlist_path).json(&body(reservation)),
            Operation::ReadPosition => call(shopper, Method::GET, waitlist_path),
            Operation::Leave => call(shopper, Method::DELETE, waitlist_path),
            Operation::Checkout(order) => {
                let fields: Vec<_> = build_address(order).into_iter().chain([("do", "test".to_owned())]).collect();
                let url = format!("{base}/orders/{order}/pay");
                self.workload.client.request(Method::POST, &url).bearer_auth(shopper).form(&fields)
            }
            Operation::ReadOrder(order) => call(shopper, Method::GET, format!("orders/{order}")),
            Operation::Cancel(order) => call(shopper, Method::POST, format!("orders/{order}/cancel")),
            Operation::MarkPaid(order) => call(merchant, Method::POST, format!("orders/{order}/mark-paid")),
            Operation::Refund(order) => call(merchant, Method::POST, format!("orders/{order}/refund"))
                .header("Idempotency-Key", order)
                .json(&json!({ "restock": true })),
        }
    }
}
