//! The styles, scripts and WASM that are embedded in the binary.

use axum::{
    Router,
    body::Bytes,
    http::{
        HeaderMap,
        header::{CACHE_CONTROL, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS},
    },
    response::IntoResponse,
    routing::get,
};
use doorbuster_domain::profile::Color;

use super::{encoding::EncodedBody, extract::Path, state::Routes};
use crate::infra::error::{Error, Result};

/// Contains a hash of the assets, so that they can be cached without revalidation.
pub const ASSETS_DIRECTORY: &str = concat!("assets/", env!("ASSETS_VERSION"));
pub const IMMUTABLE_CACHE_CONTROL: &str = "public, max-age=31536000, immutable";

/// Each file's name, and its content uncompressed, in gzip and in brotli.
const ASSETS: &[(&str, [&[u8]; 3])] = include!(concat!(env!("OUT_DIR"), "/assets.rs"));

pub fn routes() -> Routes {
    Router::new()
        .route(&format!("/{ASSETS_DIRECTORY}/{{file}}"), get(get_asset))
        .route("/theme/{accent}", get(get_theme))
}

async fn get_theme(Path(accent): Path<String>) -> Result<impl IntoResponse> {
    let style_sheet = Color::parse(&accent).ok_or(Error::NotFound)?.build_style_sheet();
    Ok(([(CONTENT_TYPE, "text/css"), (CACHE_CONTROL, IMMUTABLE_CACHE_CONTROL)], style_sheet))
}

async fn get_asset(Path(file_name): Path<String>, request_headers: HeaderMap) -> Result<impl IntoResponse> {
    let (_, encodings) = ASSETS.iter().find(|(name, _)| *name == file_name).ok_or(Error::NotFound)?;
    let [plain, gzip, brotli] = encodings.map(Bytes::from_static);
    let content_type = mime_guess::from_path(&file_name).first_raw().unwrap_or("application/octet-stream");
    let headers =
        [(CONTENT_TYPE, content_type), (CACHE_CONTROL, IMMUTABLE_CACHE_CONTROL), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    Ok((headers, EncodedBody { plain, gzip, brotli }.to_response(&request_headers, HeaderMap::new())))
}
