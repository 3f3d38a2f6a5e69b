//! Email templates, and their plain-text and HTML rendering.

mod order;

use doorbuster_domain::{profile::Profile, sale::Sale};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    i18n::Language,
    presentation::{SaleExt, TimeZoneExt},
    site::Site,
    t,
};

/// Stored in the outbox as JSON, so new fields need defaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Email {
    /// The tag of its language.
    pub language: String,
    pub subject: String,
    pub paragraphs: Vec<String>,
    /// Shown large: a code or a reference.
    pub highlight: Option<String>,
    /// Label and value.
    pub facts: Vec<(String, String)>,
    /// Label and URL.
    pub link: Option<(String, String)>,
}

impl Email {
    pub fn new(subject: impl Into<String>, paragraph: impl Into<String>) -> Self {
        let language = Language::current().tag().to_owned();
        Self { language, subject: subject.into(), paragraphs: vec![paragraph.into()], ..Self::default() }
    }

    pub fn with_link(self, label: impl Into<String>, url: String) -> Self {
        Self { link: Some((label.into(), url)), ..self }
    }

    pub fn sign_in_code(shop_name: &str, code: &str, validity: &str, link: String) -> Self {
        let email = Self::new(
            t!("{code} is your {shop} sign-in code", code = code, shop = shop_name),
            t!(
                "Type this code on the sign-in page. It works once, for {time}. If you did not ask for it, you can ignore this mail.",
                time = validity
            ),
        );
        Self { highlight: Some(code.to_owned()), ..email }.with_link(t!("Or sign in with this link"), link)
    }

    pub fn reminder(site: &Site, sale: &Sale) -> Self {
        let start_time = sale.listing.time_zone.format_localized(sale.terms.window.start_time);
        let text =
            t!("You asked for this reminder. The sale opens at {time}: have the page open by then.", time = start_time);
        Self::new(t!("{sale} opens soon", sale = sale.listing.name), text)
            .with_link(t!("Go to the sale"), site.url(&sale.path()))
    }

    pub fn render_text(&self, profile: &Profile) -> String {
        let mut blocks = self.paragraphs.clone();
        blocks.extend(self.highlight.clone());
        if !self.facts.is_empty() {
            let lines: Vec<String> = self.facts.iter().map(|(label, value)| format!("{label}: {value}")).collect();
            blocks.push(lines.join("\n"));
        }
        blocks.extend(self.link.iter().map(|(label, url)| format!("{label}: {url}")));
        blocks.push(format!("{}\n{}", profile.name, profile.seller).trim().to_owned());
        blocks.join("\n\n")
    }

    /// Styled inline, because email clients drop style sheets.
    pub fn render_html(&self, profile: &Profile) -> String {
        let Self { language, subject, paragraphs, highlight, facts, link } = self.clone();
        let button_style = format!(
            "display:inline-block;padding:12px 22px;border-radius:99px;background:#{};color:#{};text-decoration:none",
            profile.accent.to_hex(),
            profile.accent.choose_text_color().to_hex()
        );
        let facts = facts.into_iter().map(|(label, value)| {
            view! {
                <tr>
                    <td style="padding:4px 16px 4px 0;color:#5f5b55;vertical-align:top">{label}</td>
                    <td style="padding:4px 0;white-space:pre-line">{value}</td>
                </tr>
            }
        });
        let body = view! {
            <div lang=language style="max-width:520px;margin:0 auto;padding:24px;font:16px/1.5 system-ui,sans-serif;color:#1b1a18">
                <p style="font-weight:700">{profile.name.clone()}</p>
                <h1 style="font-size:22px">{subject}</h1>
                {paragraphs.into_iter().map(|text| view! { <p style="white-space:pre-line">{text}</p> }).collect_view()}
                {highlight.map(|text| view! { <p style="font:700 30px monospace;letter-spacing:3px">{text}</p> })}
                <table>{facts.collect_view()}</table>
                {link.map(|(label, url)| view! {
                    <p>
                        <a href=url style=button_style>
                            {label}
                        </a>
                    </p>
                })}
                <p style="color:#5f5b55;font-size:13px;white-space:pre-line">{profile.seller.clone()}</p>
            </div>
        };
        // Removes the hydration markers that Leptos inserts.
        format!("<!DOCTYPE html><html><body>{}</body></html>", body.to_html().replace("<!>", ""))
    }
}
