//! An HTTP client that acts as an API client with a token, or as a browser with cookies and no JavaScript.

use std::collections::BTreeMap;

use reqwest::{Method, RequestBuilder, header::HeaderMap, multipart, redirect::Policy};
use scraper::{Html, Selector};
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    pub base: String,
    pub bearer: Option<String>,
    cookie: Option<String>,
}

#[derive(Debug, Clone)]
pub struct TestResponse {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: bytes::Bytes,
    pub text: String,
    pub json: Value,
}

pub type Fields = BTreeMap<String, String>;

impl Client {
    pub fn new(base: &str) -> Self {
        let http = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .cookie_store(true)
            .redirect(Policy::none())
            .build()
            .unwrap();
        Self { http, base: base.to_owned(), bearer: None, cookie: None }
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self { bearer: Some(token.to_owned()), ..self.clone() }
    }

    /// Returns a client that sends `cookie`, given as `name=value`, with every request.
    pub fn with_cookie(&self, cookie: &str) -> Self {
        Self { cookie: Some(cookie.to_owned()), ..self.clone() }
    }

    /// Returns a client with the same credentials and the base URL of `other`.
    pub fn with_server(&self, other: &Client) -> Self {
        Self { base: other.base.clone(), ..self.clone() }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let mut request = self.http.request(method, format!("{}{path}", self.base));
        if let Some(cookie) = &self.cookie {
            request = request.header("cookie", cookie);
        }
        match &self.bearer {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    pub async fn get(&self, path: &str) -> TestResponse {
        TestResponse::send(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> TestResponse {
        TestResponse::send(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> TestResponse {
        TestResponse::send(self.request(Method::PATCH, path).json(&body)).await
    }

    pub async fn submit_form(&self, path: &str, fields: &[(&str, &str)]) -> TestResponse {
        TestResponse::send(self.request(Method::POST, path).form(fields)).await
    }

    pub async fn upload(&self, path: &str, fields: &Fields, files: &[(&str, &[u8])]) -> TestResponse {
        let mut form = multipart::Form::new().percent_encode_noop();
        for (name, value) in fields {
            form = form.text(name.clone(), value.clone());
        }
        for (name, bytes) in files {
            form = form.part("upload", multipart::Part::bytes(bytes.to_vec()).file_name(name.to_string()));
        }
        TestResponse::send(self.request(Method::POST, path).multipart(form)).await
    }

    pub async fn follow_redirect(&self, response: TestResponse) -> TestResponse {
        self.get(&response.get_redirect_location()).await
    }

    pub async fn post_order_action(&self, order: &TestResponse, action: &str) -> TestResponse {
        self.post(&format!("/api/v1/orders/{}/{action}", order.id()), json!({})).await
    }
}

impl TestResponse {
    pub async fn send(request: RequestBuilder) -> Self {
        Self::try_send(request).await.unwrap()
    }

    pub async fn try_send(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send().await?;
        let (status, headers, bytes) =
            (response.status().as_u16(), response.headers().clone(), response.bytes().await?);
        let json = serde_json::from_slice(&bytes).unwrap_or_default();
        Ok(Self { status, headers, text: String::from_utf8_lossy(&bytes).into_owned(), bytes, json })
    }

    #[track_caller]
    pub fn assert_status(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    /// Returns `won` for status 201, otherwise the problem document's `code`.
    pub fn get_outcome(&self) -> &str {
        if self.status == 201 { "won" } else { self.json["code"].as_str().unwrap_or(&self.text) }
    }

    #[track_caller]
    pub fn id(&self) -> String {
        super::get_string(&self.json["id"])
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// Returns the `name=value` pair of the `Set-Cookie` header.
    pub fn get_cookie(&self) -> &str {
        self.header("set-cookie").split(';').next().unwrap()
    }

    #[track_caller]
    pub fn get_redirect_location(&self) -> String {
        assert_eq!(self.status, 303, "{:?}", self.select("main"));
        self.header("location").to_owned()
    }

    /// Returns the text of each element that matches `selector`.
    pub fn select(&self, selector: &str) -> Vec<String> {
        Html::parse_document(&self.text)
            .select(&Selector::parse(selector).unwrap())
            .map(|element| element.text().collect())
            .collect()
    }

    pub fn select_attributes(&self, selector: &str, name: &str) -> Vec<String> {
        let page = Html::parse_document(&self.text);
        page.select(&Selector::parse(selector).unwrap())
            .filter_map(|element| element.attr(name))
            .map(str::to_owned)
            .collect()
    }

    #[track_caller]
    pub fn assert_text(&self, expected: &str) -> &Self {
        let body_text = self.select("body").concat();
        assert!(body_text.contains(expected), "{expected:?} is not in: {body_text}");
        self
    }

    /// Returns the form fields that a browser would submit from this page without user input.
    pub fn get_form_fields(&self) -> Fields {
        let page = Html::parse_document(&self.text);
        let controls = Selector::parse("input[name], textarea, select").unwrap();
        let parse_selector = |css| Selector::parse(css).unwrap();
        let read_field = |control: scraper::ElementRef| {
            let value = match (control.value().name(), control.attr("type")) {
                ("textarea", _) => control.text().collect(),
                ("select", _) => control
                    .select(&parse_selector("[selected]"))
                    .chain(control.select(&parse_selector("option")))
                    .next()?
                    .attr("value")?
                    .to_owned(),
                (_, Some("file")) => return None,
                (_, Some("checkbox" | "radio")) => {
                    control.attr("checked").map(|_| control.attr("value").unwrap_or("on"))?.to_owned()
                }
                _ => control.attr("value").unwrap_or_default().to_owned(),
            };
            Some((control.attr("name")?.to_owned(), value))
        };
        page.select(&controls).filter_map(read_field).collect()
    }

    pub fn get_form_fields_with(&self, overrides: &[(&str, &str)]) -> Fields {
        let mut fields = self.get_form_fields();
        fields.extend(overrides.iter().map(|(name, value)| (name.to_string(), value.to_string())));
        fields
    }
}
