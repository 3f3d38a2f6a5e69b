//! Response bodies in several content encodings.

use std::io::{self, Write};

use axum::{
    body::{Body, Bytes},
    http::{
        HeaderMap, HeaderValue,
        header::{ACCEPT_ENCODING, CONTENT_ENCODING, VARY},
    },
    response::Response,
};

pub struct EncodedBody {
    pub plain: Bytes,
    pub gzip: Bytes,
    pub brotli: Bytes,
}

impl EncodedBody {
    /// Compresses `plain` at levels that are fast enough to run during a request.
    pub fn compress(plain: Bytes) -> io::Result<Self> {
        let mut brotli = brotli::CompressorWriter::new(Vec::new(), 4096, 4, 18);
        brotli.write_all(&plain)?;
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        gzip.write_all(&plain)?;
        Ok(Self { plain, gzip: gzip.finish()?.into(), brotli: brotli.into_inner().into() })
    }

    /// Returns a response with `headers`, in the smallest encoding that `request_headers` accept.
    pub fn to_response(&self, request_headers: &HeaderMap, mut headers: HeaderMap) -> Response {
        let accepted = request_headers.get(ACCEPT_ENCODING).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let is_accepted = |encoding: &str| {
            accepted.split(',').map(|item| item.split_once(";q=").unwrap_or((item, "1"))).any(|(name, weight)| {
                name.trim() == encoding && weight.trim().parse::<f32>().is_ok_and(|weight| weight > 0.0)
            })
        };
        let selected = [("br", &self.brotli), ("gzip", &self.gzip)].into_iter().find(|(name, _)| is_accepted(name));
        headers.entry(VARY).or_insert(HeaderValue::from_static("accept-encoding"));
        headers.extend(selected.map(|(name, _)| (CONTENT_ENCODING, HeaderValue::from_static(name))));
        let mut response = Response::new(Body::from(selected.map_or(&self.plain, |(_, bytes)| bytes).clone()));
        *response.headers_mut() = headers;
        response
    }
}
