pub mod client;
pub mod draw;
pub mod order;
pub mod proxy;
pub mod redis_deployment;
pub mod smtp;
pub mod staff;
pub mod stripe;
pub mod test_app;
pub mod webhook_receiver;

use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
pub use serde_json::{Value, json};

pub use self::{
    client::{Client, TestResponse},
    test_app::{Sale, TestApp},
};

/// Polls until `probe` returns a value. The timeout only ends a hung test; it is not a latency assertion.
pub async fn wait_for<T>(description: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = probe().await {
            return value;
        }
        assert!(started.elapsed() < Duration::from_secs(60), "timed out waiting for: {description}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

pub async fn wait_until(description: &str, mut condition: impl AsyncFnMut() -> bool) {
    wait_for(description, async || condition().await.then_some(())).await;
}

pub fn format_time_in(seconds: i64) -> String {
    (Timestamp::now() + SignedDuration::from_secs(seconds)).to_string()
}

pub fn parse_time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

pub fn get_string(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string")).to_owned()
}

pub fn count_outcome(responses: &[TestResponse], outcome: &str) -> usize {
    responses.iter().filter(|response| response.get_outcome() == outcome).count()
}

pub fn build_png(width: u32, height: u32) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    image::RgbaImage::new(width, height).write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}

/// Waits until the outbox holds only payment polls and scheduled sale events.
pub async fn wait_until_emails_sent(app: &TestApp) {
    let waiting = "SELECT COUNT(*) FROM outbox WHERE queue <> 'payments' AND task NOT LIKE '%sale_news%' OR task LIKE '%\"until_settled\":false%'";
    wait_until("an empty outbox", async || app.query_i64(waiting).await == 0).await;
}
