//! Single requests by one user: a shopper at the checkout, or staff in the admin.

use std::{fmt::Write, time::Instant};

use anyhow::{Context, Result, anyhow, ensure};
use reqwest::{RequestBuilder, StatusCode};
use scraper::{Html, Selector};
use serde_json::{Value, json};

use crate::{environment::offset_from_now, report::compute_median, requests::Sale, shop::ShopInstance};

const OWNER_EMAIL: &str = "owner@example.com";
const VARIANTS_PER_SALE: usize = 10;

pub async fn measure_duration_ms<T>(future: impl Future<Output = Result<T>>) -> Result<f64> {
    let start_time = Instant::now();
    future.await.map(|_| start_time.elapsed().as_secs_f64() * 1000.0)
}

/// Sends `request` and returns the response body. Fails unless the response has `expected_status`.
pub async fn fetch_text(request: RequestBuilder, expected_status: StatusCode) -> Result<String> {
    let response = request.send().await?;
    let (path, status) = (response.url().path(), response.status());
    ensure!(status == expected_status, "{path} returned {status}, expected {expected_status}");
    Ok(response.text().await?)
}

/// Returns the value of `attribute` for each element of `html` that matches `selector`.
pub fn select_attributes(html: &str, selector: &str, attribute: &str) -> Result<Vec<String>> {
    let (document, selector) =
        (Html::parse_document(html), Selector::parse(selector).map_err(|error| anyhow!("{error}"))?);
    Ok(document.select(&selector).filter_map(|element| element.attr(attribute)).map(str::to_owned).collect())
}

impl ShopInstance<'_> {
    /// Creates an owner and stores their session cookie in `client`.
    pub async fn sign_in_owner(&self) -> Result<()> {
        let password = self.run_command(&["owner", "create", OWNER_EMAIL])?;
        let form = [("email", OWNER_EMAIL), ("password", &password)];
        fetch_text(self.client.post(self.build_url("/admin/sign-in")).form(&form), StatusCode::SEE_OTHER)
            .await
            .map(drop)
    }

    pub async fn fetch_page(&self, path: &str) -> Result<String> {
        fetch_text(self.client.get(self.build_url(path)), StatusCode::OK).await
    }

    /// Returns the median response time of one request per round.
    pub async fn measure_page_ms(&self, path: &str) -> Result<f64> {
        let mut durations_ms = Vec::new();
        for _ in 0..self.environment.options.rounds {
            durations_ms.push(measure_duration_ms(self.fetch_page(path)).await?);
        }
        Ok(compute_median(durations_ms))
    }

    /// Reserves one unit and returns the order's id.
    pub async fn reserve_unit(&self, sale: &Sale, token: &str) -> Result<String> {
        let url = self.build_url(&format!("/api/v1/sales/{}/reservations", sale.id));
        let request = self.client.post(url).bearer_auth(token).json(&json!({ "variant_id": sale.variant_id }));
        let order: Value = serde_json::from_str(&fetch_text(request, StatusCode::CREATED).await?)?;
        Ok(order["id"].as_str().context("the created order lacks an id")?.to_owned())
    }

    pub async fn fetch_shopper_page(&self, path: &str, token: &str) -> Result<String> {
        fetch_text(self.client.get(self.build_url(path)).bearer_auth(token), StatusCode::OK).await
    }

    /// Pays with the test method, so the order's sale must be in test mode.
    pub async fn pay_order(&self, order_id: &str, token: &str) -> Result<()> {
        let form =
            [("do", "test"), ("name", "Ada Berg"), ("street", "1 Quay Lane"), ("city", "Hamburg"), ("country", "DE")];
        let request = self.client.post(self.build_url(&format!("/orders/{order_id}/pay"))).bearer_auth(token);
        fetch_text(request.form(&form), StatusCode::SEE_OTHER).await.map(drop)
    }

    /// Downloads an export, discards it and returns its line count.
    pub async fn download_export(&self, file_name: &str) -> Result<usize> {
        let url = self.build_url(&format!("/admin/export/{file_name}"));
        let mut response = self.client.get(url).send().await?.error_for_status()?;
        let mut line_count = 0;
        while let Some(chunk) = response.chunk().await? {
            line_count += chunk.iter().filter(|byte| **byte == b'\n').count();
        }
        Ok(line_count)
    }

    /// Returns the duration of `doorbuster import` for a CSV file of `variant_count` new variants.
    pub async fn measure_import_ms(&self, variant_count: usize) -> Result<f64> {
        let import_id = self.environment.allocate_id();
        let (start_time, end_time) = (offset_from_now(86_400), offset_from_now(90_000));
        let mut csv = "name,variant,price,stock,currency,start_time,end_time,time_zone\n".to_owned();
        for index in 0..variant_count {
            let (sale_index, size) = (index / VARIANTS_PER_SALE, 36 + index % VARIANTS_PER_SALE);
            writeln!(csv, "Shoe {import_id}-{sale_index},{size},89.00,50,EUR,{start_time:.0},{end_time:.0},UTC")?;
        }
        let csv_path = self.environment.create_directory("import")?.join("goods.csv");
        std::fs::write(&csv_path, csv)?;
        let count_variants = async || self.query_count("SELECT COUNT(*) FROM variants").await;
        let initial_count = count_variants().await?;
        let duration_ms =
            measure_duration_ms(async { self.run_command(&["import", &csv_path.to_string_lossy()]) }).await?;
        let imported_count = count_variants().await? - initial_count;
        ensure!(
            imported_count == variant_count,
            "the import stored {imported_count} variants, expected {variant_count}"
        );
        Ok(duration_ms)
    }
}
