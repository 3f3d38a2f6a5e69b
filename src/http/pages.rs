//! Renders Leptos views as responses, through `leptos_axum`.

use std::sync::{Arc, LazyLock};

use axum::{
    body::Body,
    extract::Request,
    http::{
        HeaderMap, HeaderValue, StatusCode,
        header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, VARY, X_CONTENT_TYPE_OPTIONS},
    },
    response::{IntoResponse, Response},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use doorbuster_app::{
    form::{FormState, provide_form},
    layout::{Bundle, render_inline_script, shell},
    site::Site,
};
use doorbuster_domain::role::Role;
use futures_util::{StreamExt, stream};
use leptos::{nonce::Nonce, prelude::*, reactive::computed::ScopedFuture};
use sha2::{Digest, Sha256};

use super::{assets::ASSETS_DIRECTORY, viewer::get_staff_role};
use crate::{
    app_state::AppState,
    infra::error::{Error, Result},
};

/// The headers of every page. The page cache overrides `Cache-Control` for public pages.
pub static PAGE_HEADERS: LazyLock<HeaderMap> = LazyLock::new(|| {
    HeaderMap::from_iter([
        (CONTENT_TYPE, HeaderValue::from_static("text/html; charset=utf-8")),
        (CONTENT_SECURITY_POLICY, HeaderValue::from_static(build_content_security_policy().leak())),
        (X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
        (REFERRER_POLICY, HeaderValue::from_static("same-origin")),
        (CACHE_CONTROL, HeaderValue::from_static("no-store")),
        (VARY, HeaderValue::from_static("accept-encoding, accept-language")),
    ])
});

/// Allows each bundle's inline script by its hash, because a page with a nonce cannot be cached.
fn build_content_security_policy() -> String {
    let [core_hash, full_hash] = [Bundle::Core, Bundle::Full].map(|bundle| {
        let script = render_inline_script(ASSETS_DIRECTORY, bundle).expect("HydrationScripts renders an inline script");
        STANDARD.encode(Sha256::digest(script))
    });
    format!(
        "default-src 'self'; script-src 'self' 'wasm-unsafe-eval' 'sha256-{core_hash}' 'sha256-{full_hash}'; \
         object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    )
}

/// Renders `content` inside the shell, for `request`'s URL. Components set the status and headers through
/// `ResponseOptions`.
///
/// This is `leptos_axum::render_app_async_with_context` without the inline scripts that it appends to pass resources
/// to the browser. No page has a resource, and the CSP would block those scripts.
pub async fn render_request<Content: IntoView + 'static>(
    state: &AppState,
    request: Request,
    content: impl FnOnce() -> Content + Send + 'static,
) -> Response {
    let content = Box::new(move || content().into_any());
    render_document(state.site(), request, content).await
}

/// The part of [`render_request`] that is not generic, so that it is compiled once.
async fn render_document(site: Arc<Site>, request: Request, content: Box<dyn FnOnce() -> AnyView + Send>) -> Response {
    let role = get_staff_role();
    let provide_contexts = move || {
        take_context::<Nonce>();
        provide_viewer_context(Arc::clone(&site), role);
    };
    let build_app = move || shell(content).into_any();
    let response = leptos_axum::handle_response_inner(provide_contexts, build_app, request, |app, _, _| {
        // Scoped, so that a view that is rendered after an `await` still finds this request's context.
        Box::pin(ScopedFuture::new(async move {
            let html: String = app.to_html_stream_in_order().collect().await;
            stream::iter([html]).boxed()
        }))
    });
    let (mut parts, body) = response.await.into_parts();
    parts.headers.extend(PAGE_HEADERS.clone());
    // Collected, so that the response has a `Content-Length` and the reactive owner is released at once.
    match axum::body::to_bytes(body, usize::MAX).await {
        Ok(html) => Response::from_parts(parts, Body::from(html)),
        Err(error) => Error::internal(error).into_response(),
    }
}

fn provide_viewer_context(site: Arc<Site>, role: Option<Role>) {
    provide_context(site);
    role.into_iter().for_each(provide_context);
}

/// Renders a handler's own page inside the shell.
pub async fn render_page<Page: IntoView + 'static>(
    state: &AppState,
    page: impl FnOnce() -> Page + Send + 'static,
) -> Response {
    render_request(state, Request::default(), page).await
}

/// Renders `page` with `form` as the state of its fields. An `Error::Invalid` is shown beside the fields, with status
/// 422. Any other `error` is returned.
pub async fn render_form_page<Page: IntoView + 'static>(
    state: &AppState,
    mut form: FormState,
    error: impl Into<Option<Error>>,
    page: impl FnOnce() -> Page + Send + 'static,
) -> Result<Response> {
    let status = match error.into() {
        None => StatusCode::OK,
        Some(Error::Invalid(errors)) => {
            form.errors = errors;
            StatusCode::UNPROCESSABLE_ENTITY
        }
        Some(error) => return Err(error),
    };
    let page = move || {
        provide_form(form);
        page()
    };
    Ok((status, render_page(state, page).await).into_response())
}

/// Renders `fragment` without the shell. It must contain no island and no head tag.
pub fn render_fragment<Fragment: IntoView>(state: &AppState, fragment: impl FnOnce() -> Fragment) -> Response {
    let owner = Owner::new_root(None);
    let html = owner.with(|| {
        provide_viewer_context(state.site(), get_staff_role());
        fragment().to_html()
    });
    owner.unset();
    (PAGE_HEADERS.clone(), html).into_response()
}
