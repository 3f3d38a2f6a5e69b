//! A tower layer that caches the public pages, which are identical for everyone who reads one language.

use std::{
    convert::Infallible,
    future::{Ready, ready},
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use axum::{
    extract::Request,
    http::{HeaderMap, HeaderValue, Method, StatusCode, header::CACHE_CONTROL},
    response::Response,
    routing::Route,
};
use doorbuster_app::i18n::Language;
use doorbuster_domain::ids::SaleId;
use futures_util::future::{BoxFuture, Either};
use tower::{Layer, Service, ServiceExt};

use super::{encoding::EncodedBody, error_pages::render_error_page, pages::PAGE_HEADERS, viewer::negotiate_language};
use crate::{
    app_state::AppState,
    infra::{
        cache::Cache,
        error::{Error, Result},
    },
};

const CAPACITY: usize = 500;
const LIFETIME: Duration = Duration::from_millis(500);
/// A goods page reads the catalog's cache of sales, and if that fails, its cache of the sale list.
const NESTED_CACHE_COUNT: u32 = 2;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum PublicPage {
    Home,
    Goods(SaleId),
}

impl PublicPage {
    fn from_path(path: &str) -> Option<Self> {
        if path == "/" { Some(Self::Home) } else { path.strip_prefix("/sales/")?.parse().ok().map(Self::Goods) }
    }
}

type CacheKey = (PublicPage, Language);

struct PageCache {
    state: &'static AppState,
    pages: Cache<CacheKey, Arc<EncodedBody>>,
    headers: HeaderMap,
}

impl PageCache {
    fn build_key(&self, request: &Request) -> Option<CacheKey> {
        let page = PublicPage::from_path(request.uri().path())?;
        matches!(*request.method(), Method::GET | Method::HEAD)
            .then(|| (page, negotiate_language(self.state, request.headers())))
    }

    /// Handles a cache miss. Concurrent requests for `key` share one call of `route`.
    async fn load(&self, key: CacheKey, route: &Route, request: Request) -> Response {
        let (parts, body) = request.into_parts();
        let render = || render_body(route.clone(), Request::from_parts(parts.clone(), body));
        match self.pages.get(key, render).await {
            Ok(page) => page.to_response(&parts.headers, self.headers.clone()),
            Err(error) => key.1.scope(render_error_page(self.state, &error, &Method::GET, parts.uri.path())).await,
        }
    }
}

async fn render_body(route: Route, request: Request) -> Result<Arc<EncodedBody>> {
    let Ok(response) = route.oneshot(request).await;
    match response.status() {
        StatusCode::OK => {
            let html = axum::body::to_bytes(response.into_body(), usize::MAX).await.map_err(Error::internal)?;
            EncodedBody::compress(html).map(Arc::new).map_err(Error::internal)
        }
        StatusCode::NOT_FOUND => Err(Error::NotFound),
        // The cache responds to `Busy` with its last value.
        StatusCode::SERVICE_UNAVAILABLE => Err(Error::Busy),
        _ => Err(Error::Internal),
    }
}

/// All copies share one cache, which lives as long as the process.
#[derive(Clone, Copy)]
pub struct PageCacheLayer(&'static PageCache);

impl PageCacheLayer {
    pub fn new(state: &'static AppState) -> Self {
        let pages = Cache::new(CAPACITY, LIFETIME)
            .with_nested_caches(NESTED_CACHE_COUNT)
            .with_generation(state.settings.page_generation());
        let mut headers = PAGE_HEADERS.clone();
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("public, max-age=0, s-maxage=1"));
        Self(Box::leak(Box::new(PageCache { state, pages, headers })))
    }
}

impl Layer<Route> for PageCacheLayer {
    type Service = PageCacheService;

    fn layer(&self, route: Route) -> PageCacheService {
        PageCacheService { cache: self.0, route: Arc::new(route) }
    }
}

#[derive(Clone)]
pub struct PageCacheService {
    cache: &'static PageCache,
    /// axum clones this service for each request, and cloning a `Route` allocates.
    route: Arc<Route>,
}

impl Service<Request> for PageCacheService {
    type Response = Response;
    type Error = Infallible;
    type Future = Either<Ready<Result<Response, Infallible>>, BoxFuture<'static, Result<Response, Infallible>>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request) -> Self::Future {
        let cache = self.cache;
        let Some(key) = cache.build_key(&request) else {
            return Either::Right(Box::pin(Route::clone(&self.route).oneshot(request)));
        };
        if let Some(page) = cache.pages.peek(&key) {
            return Either::Left(ready(Ok(page.to_response(request.headers(), cache.headers.clone()))));
        }
        let route = Arc::clone(&self.route);
        Either::Right(Box::pin(async move { Ok(cache.load(key, &route, request).await) }))
    }
}
