//! Creating, opening and verifying draws.

use sha2::{Digest, Sha256};

use super::*;

/// Verifies `draw` against the published formula, and returns its tickets in rank order.
pub fn verify_draw(draw: &Value) -> Vec<String> {
    let (hash, secret) = (|text: &str| hex::encode(Sha256::digest(text)), get_string(&draw["secret"]));
    assert_eq!(draw["commitment"], hash(&secret));
    let tickets: Vec<String> = draw["tickets"].as_array().unwrap().iter().map(get_string).collect();
    let mut expected = tickets.clone();
    expected.sort();
    let digest = hash(&expected.join("\n"));
    expected.sort_by_cached_key(|ticket| hash(&format!("{secret}:{digest}:{ticket}")));
    assert_eq!(tickets, expected);
    tickets
}

/// Creates a draw that takes entries until `open_sale` is called.
pub async fn create_draw_sale(app: &TestApp, stock: i64, mut changes: Value) -> Sale {
    (changes["mode"], changes["start_time"]) = (json!("draw"), json!(format_time_in(1800)));
    app.create_sale(stock, changes).await
}

pub async fn open_sale(app: &TestApp, sale: &Sale) {
    app.merchant.patch(&sale.api, json!({ "start_time": format_time_in(0) })).await.assert_status(200);
}

pub async fn wait_for_draw(app: &TestApp, sale: &Sale) -> Value {
    wait_for("the draw", async || {
        Some(app.anonymous.get(&format!("{}/draw", sale.api)).await.json).filter(|draw| draw["tickets"].is_array())
    })
    .await
}
