//! The data that staff pages show. The server's features return these types.

use doorbuster_domain::{
    amounts::Money,
    ids::{OrderId, SaleId, ShopperId},
    order::OrderSummary,
    role::Role,
    sale::Sale,
    time::Timestamp,
};
use serde::{Deserialize, Serialize};

/// The admin's front page.
pub struct SalesOverview {
    /// The first sale to open, or else one that is selling, with its readiness checks.
    pub next_sale: Option<(Sale, Vec<ReadinessCheck>)>,
    /// The Attention page lists a failed job or a payment flag.
    pub needs_attention: bool,
    pub sales: Vec<Sale>,
    /// The cursor of the page of older sales.
    pub next_cursor: Option<SaleId>,
}

#[derive(Clone, Debug)]
pub struct ReadinessCheck {
    pub subject: &'static str,
    pub finding: String,
    /// `None` if the check passed.
    pub fix: Option<String>,
}

/// A sale's live statistics, summed over all processes.
pub struct Dashboard {
    pub viewer_count: i64,
    /// The counts of reserved, joined, rejected and busy attempts for each recent second, oldest first.
    pub timeline: Vec<[i64; 4]>,
    /// The attempts so far, by outcome code.
    pub outcome_counts: Vec<(String, i64)>,
    /// Payments minus refunds.
    pub revenue: Money,
}

pub struct SaleReport {
    /// When the available stock first reached zero.
    pub depleted_at: Option<Timestamp>,
    /// Each step's name and count.
    pub funnel: Vec<(&'static str, i64)>,
    /// The attempts rejected for lack of stock, in the order of the sale's variants.
    pub unmet_demand: Vec<i64>,
    pub gross: Money,
    pub refunds: Money,
    /// The audit's findings. `None` until requested, in a sale that is slow to audit.
    pub violations: Option<Vec<String>>,
}

/// The measurements of a load test. Stored as JSON and printed by `rehearse --json`, so new fields need defaults.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RehearsalResult {
    #[serde(rename = "shoppers")]
    pub shopper_count: i64,
    #[serde(rename = "units")]
    pub unit_count: i64,
    #[serde(rename = "won")]
    pub reserved_count: i64,
    #[serde(rename = "refused")]
    pub rejected_count: i64,
    /// Requests that got `busy` or no response.
    #[serde(rename = "failed")]
    pub failed_count: i64,
    #[serde(rename = "seconds")]
    pub duration_seconds: f64,
    #[serde(rename = "answers_per_second")]
    pub responses_per_second: f64,
    pub p50_ms: f64,
    pub p99_ms: f64,
    #[serde(rename = "slowest_ms")]
    pub max_ms: f64,
    #[serde(rename = "audit_holds")]
    pub audit_passed: bool,
    #[serde(rename = "breaches")]
    pub violations: Vec<String>,
    /// The counts of reserved, rejected and failed requests, in equal intervals.
    pub timeline: Vec<[i64; 3]>,
    pub summary: String,
}

pub enum RehearsalStatus {
    NotStarted,
    /// Holds the temporary copy of the sale, until it is deleted.
    Running(Option<Box<(Sale, Dashboard)>>),
    Finished(RehearsalResult),
    /// Holds the reason.
    Failed(String),
}

/// Shoppers in one sale who share a delivery address, a phone number or a network.
pub struct RiskGroup {
    /// The label of the shared risk signal.
    pub label: String,
    pub members: Vec<RiskGroupMember>,
}

pub struct RiskGroupMember {
    pub shopper_id: ShopperId,
    pub email: String,
    /// A description of the shopper's orders and waitlist entries in the sale.
    pub participation: String,
}

pub struct BlocklistEntry {
    pub id: i64,
    /// An email address or a domain.
    pub pattern: String,
    pub created_at: Timestamp,
}

/// One page of an order search.
pub struct OrderList {
    /// The sale that the search is limited to.
    pub sale: Option<Sale>,
    pub orders: Vec<OrderSummary>,
    /// The URL of the page of older orders.
    pub next_page_url: Option<String>,
    /// The search text is the reference of a payment that has no order.
    pub has_unmatched_payments: bool,
}

pub struct OrderHistoryEntry {
    pub time: Timestamp,
    pub actor: String,
    pub description: String,
}

/// A queued job that has failed at least once.
pub struct FailedJob {
    pub id: i64,
    pub description: String,
    pub failure_count: i64,
    pub last_error: String,
    pub next_attempt_at: Timestamp,
}

/// A payment or refund that staff must review.
pub struct PaymentFlag {
    pub id: i64,
    pub order_id: Option<OrderId>,
    pub reference: String,
    pub description: String,
    pub created_at: Timestamp,
}

/// The sales that a file would create.
pub struct ImportPreview {
    pub sales: Vec<Sale>,
    /// What is skipped, and why.
    pub notes: Vec<String>,
}

pub struct StaffMember {
    pub id: i64,
    pub email: String,
    pub role: Role,
    pub has_authenticator: bool,
}

/// A new TOTP secret that a staff member has yet to confirm.
pub struct AuthenticatorEnrollment {
    pub secret: String,
    pub qr_code_svg: String,
}

pub struct ActivityEntry {
    pub id: i64,
    pub time: Timestamp,
    pub actor: String,
    pub description: String,
}

pub struct ApiKey {
    pub id: i64,
    pub name: String,
    pub role: Role,
    pub created_at: Timestamp,
}

#[derive(Clone)]
pub struct WebhookEndpoint {
    pub id: i64,
    pub url: String,
    pub secret: String,
}

pub struct WebhookDelivery {
    pub id: i64,
    pub url: String,
    pub event: String,
    pub created_at: Timestamp,
    pub attempt_count: i64,
    pub is_delivered: bool,
    /// The last response status or error.
    pub last_outcome: String,
}
