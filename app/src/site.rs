//! The shop's identity and URLs, for pages and emails.

use std::sync::Arc;

use doorbuster_domain::profile::Profile;
use leptos::prelude::expect_context;

#[derive(Clone, Debug)]
pub struct Site {
    pub profile: Profile,
    /// Without a trailing slash.
    pub public_url: String,
    /// The versioned URL directory of styles and scripts, without a leading or trailing slash.
    pub assets_directory: String,
    /// Email is stored for `/demo/mailbox` instead of being sent.
    pub has_demo_mailbox: bool,
}

impl Site {
    pub fn asset_path(&self, file_name: &str) -> String {
        format!("/{}/{file_name}", self.assets_directory)
    }

    /// Returns the absolute URL of `path`.
    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.public_url)
    }
}

/// Returns the site from Leptos's context. It panics outside a page render.
pub fn use_site() -> Arc<Site> {
    expect_context()
}
