//! An order and the requests that change it.

use super::*;

pub const ADDRESS: [(&str, &str); 6] = [
    ("name", "李 O'Brien-Núñez 🎉"),
    ("street", "Rue du 8 Mai & Co. 5½"),
    ("postcode", "01234"),
    ("city", "St. John's"),
    ("country", "DE"),
    ("phone", "+49 30 1234567"),
];

/// A held order for one unit, with its shopper.
#[derive(Clone)]
pub struct HeldOrder {
    pub id: String,
    pub email: String,
    pub shopper: Client,
}

impl HeldOrder {
    pub async fn create(app: &TestApp, sale: &Sale, name: &str) -> Self {
        let email = format!("{name}@example.com");
        let shopper = app.create_shopper(&email).await;
        Self { id: sale.reserve(&shopper, 1).await.assert_status(201).id(), email, shopper }
    }

    pub async fn get_page(&self) -> TestResponse {
        self.shopper.get(&format!("/orders/{}", self.id)).await.assert_status(200)
    }

    /// Submits the checkout form with `do=button`.
    pub async fn submit_checkout(&self, button: &str, address: &[(&str, &str)]) -> TestResponse {
        self.shopper.submit_form(&format!("/orders/{}/pay", self.id), &[&[("do", button)], address].concat()).await
    }

    pub async fn get_json(&self, app: &TestApp) -> Value {
        app.merchant.get(&format!("/api/v1/orders/{}", self.id)).await.assert_status(200).json
    }

    pub async fn wait_until_state(&self, app: &TestApp, state: &str) {
        wait_until(&format!("order {} to be {state}", self.id), async || self.get_json(app).await["state"] == state)
            .await;
    }

    pub async fn post_action(&self, app: &TestApp, action: &str, body: Value) -> TestResponse {
        app.merchant.post(&format!("/api/v1/orders/{}/{action}", self.id), body).await
    }

    pub fn get_admin_path(&self, action: &str) -> String {
        format!("/admin/orders/{}{action}", self.id)
    }

    /// Submits the checkout, and returns the id of the Checkout Session that the shopper is sent to.
    pub async fn start_stripe_checkout(&self) -> String {
        let path = self.submit_checkout("stripe", &[]).await.get_redirect_location();
        wait_for("Stripe's page", async || {
            self.shopper
                .get(&path)
                .await
                .header("refresh")
                .strip_prefix("0; url=https://checkout.example/")
                .map(str::to_owned)
        })
        .await
    }

    /// Moves the deadline into the past, so that the test needs no short hold, and waits for the expiry.
    pub async fn expire(&self, app: &TestApp) {
        let (sale, number) = self.id.split_once('-').unwrap();
        app.run_sql(&format!("UPDATE orders SET expires_at = created_at WHERE sale_id = {sale} AND number = {number}; UPDATE sales SET due_at = 0 WHERE id = {sale}")).await;
        self.wait_until_state(app, "expired").await;
    }
}
