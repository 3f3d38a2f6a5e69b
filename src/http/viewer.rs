//! The language and the staff role for which a request's pages are rendered.

use std::sync::OnceLock;

use axum::http::{HeaderMap, header::ACCEPT_LANGUAGE};
use doorbuster_app::i18n::Language;
use doorbuster_domain::role::Role;

use crate::app_state::AppState;

tokio::task_local! {
    /// Set once the staff session is authenticated, so that an error page has the same navigation as other pages.
    static STAFF_ROLE: OnceLock<Role>;
}

/// Runs `handler`, the future of a request that is answered with a page, with `language` as the current language.
pub fn scope_page_request<Output>(
    language: Language,
    handler: impl Future<Output = Output>,
) -> impl Future<Output = Output> {
    STAFF_ROLE.scope(OnceLock::new(), language.scope(handler))
}

pub fn is_page_request() -> bool {
    STAFF_ROLE.try_with(|_| ()).is_ok()
}

pub fn set_staff_role(role: Role) {
    let _ = STAFF_ROLE.try_with(|cell| cell.set(role));
}

pub fn get_staff_role() -> Option<Role> {
    STAFF_ROLE.try_with(|cell| cell.get().copied()).ok().flatten()
}

pub fn negotiate_language(state: &AppState, request_headers: &HeaderMap) -> Language {
    let header = request_headers.get(ACCEPT_LANGUAGE).and_then(|value| value.to_str().ok());
    let tags = header.map(accept_language::parse).unwrap_or_default();
    state.settings.with_profile(|profile| Language::negotiate(profile, tags.iter().map(String::as_str)))
}
