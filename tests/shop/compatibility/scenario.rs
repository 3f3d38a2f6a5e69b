//! Drives a shop through its public interfaces until its database holds every kind of stored data.
//!
//! The generator of the format 1 fixture runs this on release 0.1.1, and a test runs it on the current build.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

use crate::support::{
    draw::*,
    order::*,
    staff::*,
    stripe::Stripe,
    test_app::{OWNER, PASSWORD},
    webhook_receiver::WebhookReceiver,
    *,
};

/// The `due_at` of a job that is queued but must not run until a test releases it. It is in the year 2096.
pub const PARKED_MS: i64 = 4_000_000_000_000;
const END_TIME: &str = "2100-01-01T00:00:00Z";
const UPCOMING_START_TIME: &str = "2099-01-01T00:00:00Z";
const IMPORT_FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/shop/samples/shopify-old.csv");

/// A shop with fakes of the services that it calls.
pub struct Deployment {
    pub app: TestApp,
    pub stripe: Stripe,
    pub webhooks: WebhookReceiver,
}

/// The secrets and ids that the scenario obtained, and that cannot be read back from the database.
#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    /// By purpose.
    pub sale_ids: BTreeMap<String, String>,
    /// By the local part of the email address.
    pub shopper_tokens: BTreeMap<String, String>,
    /// By access level.
    pub api_keys: BTreeMap<String, String>,
    /// By role.
    pub staff_cookies: BTreeMap<String, String>,
    pub manager_totp_secret: String,
    pub sign_in_challenge: String,
}

impl Deployment {
    /// Starts a server on `database_url`, whose webhook endpoints must already point at `webhooks`.
    pub async fn start(database_url: String, stripe: Stripe, webhooks: WebhookReceiver) -> Self {
        let settings =
            [("DOORBUSTER_PUBLIC_URL", "http://shop.example"), ("DOORBUSTER_WEBHOOKS_TO_PRIVATE_ADDRESSES", "true")];
        let app = TestApp::with_database(database_url, &[&stripe.get_settings()[..], &settings].concat()).await;
        Self { app, stripe, webhooks }
    }

    /// Makes the parked jobs that match the SQL `condition` due.
    pub async fn release_jobs(&self, condition: &str) {
        self.app.run_sql(&format!("UPDATE outbox SET due_at = 0 WHERE due_at <= {PARKED_MS} AND {condition}")).await;
    }

    /// Imports a product file, and returns the draft sales that the import created.
    pub async fn import_drafts(&self) -> Value {
        let (start, end) =
            (format!("--start-time={}", &UPCOMING_START_TIME[..16]), format!("--end-time={}", &END_TIME[..16]));
        let output = self
            .app
            .run_command(&["import", "--json", "--currency=EUR", "--time-zone=UTC", &start, &end, IMPORT_FILE])
            .await;
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
    }
}

struct Scenario {
    deployment: Deployment,
    manifest: Manifest,
    owner: Client,
}

/// Runs the scenario on a new database. Every job that is left in the outbox is parked or scheduled for a later date.
pub async fn run_scenario() -> (Deployment, Manifest) {
    let database_url = test_app::create_schema().await;
    let deployment = Deployment::start(database_url, Stripe::start().await, WebhookReceiver::start(0).await).await;
    let owner = deployment.app.create_owner().await;
    let mut scenario = Scenario { deployment, manifest: Manifest::default(), owner };
    scenario.configure_shop().await;
    scenario.create_staff().await;
    scenario.create_orders().await;
    scenario.create_waitlists().await;
    scenario.create_other_sales().await;
    scenario.queue_jobs().await;
    scenario.app().run_sql("DROP TRIGGER park_jobs").await;
    (scenario.deployment, scenario.manifest)
}

impl Scenario {
    fn app(&self) -> &TestApp {
        &self.deployment.app
    }

    async fn create_sale(&mut self, purpose: &str, stock: i64, mut overrides: Value) -> Sale {
        (overrides["name"], overrides["end_time"], overrides["hold_seconds"]) =
            (json!(purpose), json!(END_TIME), json!(3600));
        let sale = self.app().create_sale(stock, overrides).await;
        self.manifest.sale_ids.insert(purpose.to_owned(), sale.id.clone());
        sale
    }

    async fn create_shopper(&mut self, name: &str) -> Client {
        let shopper = self.app().create_shopper(&format!("{name}@example.com")).await;
        self.manifest.shopper_tokens.insert(name.to_owned(), shopper.bearer.clone().unwrap());
        shopper
    }

    /// Reserves one unit with the idempotency key `name`.
    async fn reserve(&mut self, sale: &Sale, name: &str) -> HeldOrder {
        let shopper = self.create_shopper(name).await;
        let id = sale.reserve_with_key(&shopper, name).await.assert_status(201).id();
        HeldOrder { id, email: format!("{name}@example.com"), shopper }
    }

    async fn configure_shop(&mut self) {
        self.create_shopper("blocked").await;
        let owner = &self.owner;
        let profile = owner.get("/admin/settings").await.get_form_fields_with(&[
            ("name", "茶 & Co."),
            ("accent", "#0055aa"),
            ("seller", "Tea Ltd\n1 Harbour Street"),
            ("terms", "No **returns**"),
            ("refund_policy", "Within 14 days"),
            ("currency", "EUR"),
            ("time_zone", "Asia/Shanghai"),
            ("language", "en"),
        ]);
        owner.upload("/admin/settings", &profile, &[("logo.png", &build_png(2, 2))]).await.assert_status(303);
        owner.submit_form("/admin/webhooks", &[("url", &self.deployment.webhooks.url)]).await.assert_status(303);
        for pattern in ["spam.example", "blocked@example.com"] {
            owner.submit_form("/admin/blocked", &[("pattern", pattern)]).await.assert_status(303);
        }
        for access in ["read", "full"] {
            let page = owner.submit_form("/admin/keys", &[("name", access), ("access", access)]).await;
            self.manifest.api_keys.insert(access.to_owned(), page.select(".secret").concat());
        }
    }

    async fn create_staff(&mut self) {
        let app = &self.deployment.app;
        let credentials = [("email", OWNER), ("password", PASSWORD)];
        let signed_in = Client::new(&app.anonymous.base).submit_form("/admin/sign-in", &credentials).await;
        self.manifest.staff_cookies.insert("owner".to_owned(), signed_in.get_cookie().to_owned());
        for role in ["fulfilment", "manager"] {
            let email = format!("{role}@example.com");
            self.owner.submit_form("/admin/team", &[("email", &email), ("role", role)]).await.assert_status(200);
            let link = app.smtp.take_email(&email, "Join the team").await.get_last_link();
            let (browser, mut signed_in) = choose_password(app, &link, PASSWORD).await;
            if role == "manager" {
                let secret = browser.get("/admin/account").await.get_form_fields()["secret"].clone();
                let enrolment = [("do", "enrol"), ("secret", &secret), ("code", &generate_totp_code(&secret, 0))];
                browser.submit_form("/admin/account", &enrolment).await.assert_status(303);
                let credentials =
                    [("email", &*email), ("password", PASSWORD), ("code", &generate_totp_code(&secret, 30))];
                signed_in = browser.submit_form("/admin/sign-in", &credentials).await.assert_status(303);
                self.manifest.manager_totp_secret = secret;
            }
            self.manifest.staff_cookies.insert(role.to_owned(), signed_in.get_cookie().to_owned());
        }
    }

    /// Creates orders with each payment method, and the payment and refund states that completed jobs lead to.
    async fn create_orders(&mut self) {
        let terms = json!({
            "test_mode": true, "delivery": "ship", "countries": ["DE", "AT"], "shipping": 500, "tax_rate": "8.875",
            "description": "**限量** 👟", "time_zone": "Europe/Berlin",
            "pay_later": { "instructions": "IBAN DE00 1234", "seconds": 86_400 },
            "variants": [{ "name": "42", "price": 8900, "usual_price": 12_000, "stock": 20 }, { "name": "43", "price": 1, "stock": 0 }],
        });
        let sale = self.create_sale("shipped_goods", 0, terms).await;
        let edit_path = format!("/admin{}/edit", sale.page);
        let fields = self.owner.get(&edit_path).await.get_form_fields();
        self.owner.upload(&edit_path, &fields, &[("shoe.png", &build_png(3, 2))]).await.assert_status(303);
        self.app()
            .merchant
            .post(&format!("{}/notice", sale.api), json!({ "notice": "One per person" }))
            .await
            .assert_status(200);

        self.reserve(&sale, "held").await;
        let cancelled = self.reserve(&sale, "cancelled").await;
        cancelled.shopper.submit_form(&format!("/orders/{}/cancel", cancelled.id), &[]).await.assert_status(303);
        for (name, refund) in
            [("paid", None), ("refunded", Some(json!({}))), ("restocked", Some(json!({ "restock": true })))]
        {
            let order = self.reserve(&sale, name).await;
            order.submit_checkout("test", &ADDRESS).await.assert_status(303);
            if let Some(refund) = refund {
                order.post_action(self.app(), "refund", refund).await.assert_status(200);
            }
        }
        self.reserve(&sale, "by_hand").await.post_action(self.app(), "mark-paid", json!({})).await.assert_status(200);
        self.create_shopper("signed_out").await.submit_form("/sign-out", &[]).await.assert_status(303);

        let terms =
            json!({ "delivery": "pickup", "pickup_note": "At the till", "variants": [{ "price": 0, "stock": 5 }] });
        let sale = self.create_sale("free_goods", 0, terms).await;
        self.reserve(&sale, "free").await.submit_checkout("free", &[("name", "Ann Lee")]).await.assert_status(303);

        let sale = self.create_sale("online_goods", 20, json!({})).await;
        for (name, intent, state) in [
            ("declined", "requires_payment_method", "closed"),
            ("processing", "processing", "processing"),
            ("mismatched", "succeeded", "mismatched"),
        ] {
            let order = self.reserve(&sale, name).await;
            let session = order.start_stripe_checkout().await;
            if name == "mismatched" {
                self.deployment.stripe.state.lock().session(&session)["amount_total"] = json!(89);
            }
            self.complete_stripe_payment(&order, &session, intent, state).await;
        }
        let order = self.create_stripe_order(&sale, "online").await;
        for (status, expected) in [(None, "done"), (Some("failed"), "failed")] {
            self.deployment.stripe.state.lock().refund_status = status;
            order.post_action(self.app(), "refund", json!({ "amount": 900 })).await.assert_status(200);
            self.wait_until_stored("refunds", &order, expected).await;
        }
        self.deployment.stripe.state.lock().refund_status = None;
    }

    async fn create_stripe_order(&mut self, sale: &Sale, name: &str) -> HeldOrder {
        let order = self.reserve(sale, name).await;
        self.complete_stripe_payment(&order, &order.start_stripe_checkout().await, "succeeded", "paid").await;
        order
    }

    /// Completes `session` with the PaymentIntent status `intent`, and polls it until the payment has `expected_state`.
    async fn complete_stripe_payment(&self, order: &HeldOrder, session: &str, intent: &str, expected_state: &str) {
        self.deployment.stripe.complete(session, intent);
        let condition = format!(r#"queue = 'payments' AND task LIKE '%"{}"%'"#, order.id);
        let poll_query = format!("SELECT COUNT(*) FROM outbox WHERE {condition}");
        wait_until("the payment's poll job", async || self.app().query_i64(&poll_query).await > 0).await;
        self.deployment.release_jobs(&condition).await;
        self.wait_until_stored("payments", order, expected_state).await;
    }

    async fn wait_until_stored(&self, table: &str, order: &HeldOrder, state: &str) {
        let sql = format!(
            "SELECT COUNT(*) FROM {table} WHERE CONCAT(sale_id, '-', order_number) = '{}' AND state = '{state}'",
            order.id
        );
        wait_until(&sql, async || self.app().query_i64(&sql).await == 1).await;
    }

    async fn join_waitlist(&mut self, sale: &Sale, name: &str, shopper_count: usize) -> Vec<Client> {
        let mut shoppers = Vec::new();
        for index in 0..shopper_count {
            shoppers.push(self.create_shopper(&format!("{name}{index}")).await);
            sale.join_waitlist(&shoppers[index], 1).await.assert_status(201);
        }
        shoppers
    }

    async fn create_waitlists(&mut self) {
        // Entry 0 has claimed its order, entry 1 has not, entry 3 has left, and entries 2, 4 and 5 are waiting.
        let sale = self.create_sale("waitlist", 0, json!({ "claim_seconds": 86_400 })).await;
        let shoppers = self.join_waitlist(&sale, "waiter", 6).await;
        sale.add_stock(&self.app().merchant, 2).await.assert_status(200);
        sale.get_position(&shoppers[0]).await;
        sale.leave_waitlist(&shoppers[3]).await;

        let terms = json!({ "mode": "draw", "start_time": UPCOMING_START_TIME });
        let sale = self.create_sale("finished_draw", 2, terms.clone()).await;
        self.join_waitlist(&sale, "drawn", 6).await;
        open_sale(self.app(), &sale).await;
        wait_for_draw(self.app(), &sale).await;
        self.app().wait_until_stock(&sale, [0, 2, 0]).await;

        let sale = self.create_sale("upcoming_draw", 2, terms).await;
        let shoppers = self.join_waitlist(&sale, "entrant", 4).await;
        shoppers[0].submit_form(&format!("{}/remind", sale.page), &[]).await.assert_text("Reminder set");
    }

    async fn create_other_sales(&mut self) {
        self.deployment.import_drafts().await;
        let sale = self.create_sale("invite_only", 5, json!({ "invite_only": true })).await;
        let invites = json!({ "emails": ["Invited+tag@example.com"] });
        self.app().merchant.post(&format!("{}/invites", sale.api), invites).await.assert_status(200);

        let sale = self.create_sale("paused", 5, json!({ "currency": "JPY" })).await;
        self.app().merchant.post(&format!("{}/pause", sale.api), json!({})).await.assert_status(200);
        let sale = self.create_sale("ended", 5, json!({})).await;
        self.owner.submit_form(&format!("/admin{}/end", sale.page), &[]).await.assert_status(303);
    }

    /// Leaves at least one job of every kind, and one for every order event, parked in the outbox.
    async fn queue_jobs(&mut self) {
        let sale = self.create_sale("queued_payments", 20, json!({})).await;
        let (to_refund, unpolled) =
            (self.create_stripe_order(&sale, "refund_pending").await, self.reserve(&sale, "unpolled").await);
        let unpolled_session = unpolled.start_stripe_checkout().await;
        let mut late_payments = Vec::new();
        for round in 0..2 {
            let order = self.reserve(&sale, &format!("late{round}")).await;
            late_payments.push((order.start_stripe_checkout().await, order));
        }
        wait_until_emails_sent(self.app()).await;
        let park_jobs = format!(
            "CREATE TRIGGER park_jobs BEFORE INSERT ON outbox FOR EACH ROW SET NEW.due_at = GREATEST(NEW.due_at, {PARKED_MS})"
        );
        self.app().run_sql(&park_jobs).await;
        let park_polls = format!("UPDATE outbox SET due_at = {PARKED_MS} WHERE queue = 'payments'");
        self.app().run_sql(&park_polls).await;

        for (round, (session, order)) in late_payments.iter().enumerate() {
            order.post_action(self.app(), "cancel", json!({})).await.assert_status(200);
            self.complete_stripe_payment(order, session, "succeeded", "unwanted").await;
            self.cause_each_order_event(round).await;
            let free_variants = json!({ "variants": [{ "price": 0, "stock": 1 }] });
            let sold_out = self.create_sale(&format!("sold_out{round}"), 0, free_variants).await;
            self.reserve(&sold_out, &format!("last_buyer{round}")).await;
            // The first round's events fan out into email and webhook jobs. Those of the second stay as they are.
            if round == 0 {
                self.deployment.release_jobs("queue = 'news'").await;
                self.wait_until_no_job_runs("news").await;
            }
        }

        to_refund.post_action(self.app(), "refund", json!({ "restock": true })).await.assert_status(200);
        self.deployment.stripe.complete(&unpolled_session, "succeeded");
        self.reserve(&sale, "checkout").await.submit_checkout("stripe", &[]).await.assert_status(303);
        let code_page = self.app().anonymous.submit_form("/sign-in", &[("email", "code@example.com")]).await;
        self.manifest.sign_in_challenge = code_page.get_form_fields()["challenge"].clone();
        self.owner
            .submit_form("/admin/team", &[("email", "invitee@example.com"), ("role", "manager")])
            .await
            .assert_status(200);
        self.queue_reminder().await;
        self.app().run_sql(&park_polls).await;
    }

    async fn wait_until_no_job_runs(&self, queue: &str) {
        let sql = format!("SELECT COUNT(*) FROM outbox WHERE queue = '{queue}' AND due_at < {PARKED_MS}");
        wait_until(&sql, async || self.app().query_i64(&sql).await == 0).await;
    }

    async fn cause_each_order_event(&mut self, round: usize) {
        let terms = json!({
            "test_mode": true, "delivery": "ship", "claim_seconds": 86_400,
            "pay_later": { "instructions": "IBAN DE00 1234", "seconds": 86_400 },
        });
        let sale = self.create_sale(&format!("events{round}"), 3, terms).await;
        let shipped = self.reserve(&sale, &format!("shipped{round}")).await;
        shipped.submit_checkout("test", &ADDRESS).await.assert_status(303);
        for (action, body) in [
            ("ship", json!({ "tracking": "001" })),
            ("ship", json!({ "tracking": "002" })),
            ("refund", json!({ "amount": 820 })),
        ] {
            shipped.post_action(self.app(), action, body).await.assert_status(200);
        }
        self.reserve(&sale, &format!("transfer{round}"))
            .await
            .submit_checkout("pay_later", &ADDRESS)
            .await
            .assert_status(303);
        let expiring = self.reserve(&sale, &format!("expired{round}")).await;
        let offered = self.join_waitlist(&sale, &format!("offered{round}_"), 1).await;
        assert_eq!(sale.reserve(&offered[0], 1).await.get_outcome(), "in_line");
        expiring.expire(self.app()).await;
        self.app().wait_until_stock(&sale, [0, 2, 1]).await;
    }

    async fn queue_reminder(&mut self) {
        let sale = self.create_sale("reminder", 1, json!({ "start_time": format_time_in(600) })).await;
        self.create_shopper("reminded")
            .await
            .submit_form(&format!("{}/remind", sale.page), &[])
            .await
            .assert_text("Reminder set");
        let sent_query = "SELECT COUNT(*) FROM reminders WHERE sent";
        wait_until("the reminder job", async || self.app().query_i64(sent_query).await == 1).await;
        self.app().merchant.patch(&sale.api, json!({ "start_time": UPCOMING_START_TIME })).await.assert_status(200);
    }
}
