//! A minimal keep-alive HTTP/1.1 client connection.

use anyhow::{Context, Result, anyhow, ensure};
use httparse::Status;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

const MAX_HEADERS: usize = 24;

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    /// The write was confirmed or the page was returned.
    Success,
    Rejected,
    /// HTTP 503, or the server function's `busy`. The write may or may not have been committed.
    Busy,
    Failed,
}

impl Outcome {
    fn from_response(status: u16, body: &[u8]) -> Self {
        // A server function returns every outcome with status 200, and a form confirms with 303.
        match status {
            409 => Self::Rejected,
            503 => Self::Busy,
            200 if body.starts_with(b"{\"refused\"") => Self::Rejected,
            200 if body == b"\"busy\"" => Self::Busy,
            200 if body == b"\"sign_in\"" || body.starts_with(b"{\"invalid\"") => Self::Failed,
            200 | 201 | 303 => Self::Success,
            _ => Self::Failed,
        }
    }
}

pub struct Connection {
    stream: TcpStream,
    buffer: Vec<u8>,
}

impl Connection {
    pub async fn open(port: u16) -> Result<Self> {
        let stream = TcpStream::connect(("127.0.0.1", port)).await?;
        stream.set_nodelay(true)?;
        Ok(Self { stream, buffer: Vec::with_capacity(4096) })
    }

    pub async fn write_request(&mut self, request: &[u8]) -> Result<()> {
        Ok(self.stream.write_all(request).await?)
    }

    /// Reads an event stream until it contains `expected_text`.
    pub async fn read_until(&mut self, expected_text: &str) -> Result<()> {
        self.buffer.clear();
        while !String::from_utf8_lossy(&self.buffer).contains(expected_text) {
            self.fill_buffer().await?;
        }
        Ok(())
    }

    /// Writes `request` and reads its complete response.
    pub async fn send_request(&mut self, request: &[u8]) -> Result<Outcome> {
        self.write_request(request).await?;
        self.buffer.clear();
        loop {
            self.fill_buffer().await?;
            if let Some(outcome) = parse_response(&self.buffer)? {
                return Ok(outcome);
            }
        }
    }

    /// The last response as text, for error messages.
    pub fn format_last_response(&self) -> String {
        String::from_utf8_lossy(&self.buffer).chars().take(1000).collect()
    }

    async fn fill_buffer(&mut self) -> Result<()> {
        ensure!(self.stream.read_buf(&mut self.buffer).await? > 0, "the server closed the connection");
        Ok(())
    }
}

/// Returns `None` if `bytes` is not yet a complete response.
fn parse_response(bytes: &[u8]) -> Result<Option<Outcome>> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut response = httparse::Response::new(&mut headers);
    let Status::Complete(head_length) = response.parse(bytes)? else {
        return Ok(None);
    };
    let (status, body) = (response.code.context("the response has no status code")?, &bytes[head_length..]);
    // A keep-alive response without Content-Length is chunked.
    Ok(match response.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length")) {
        Some(header) => {
            let body_length: usize = str::from_utf8(header.value)?.parse()?;
            (body.len() >= body_length).then(|| Outcome::from_response(status, body))
        }
        None => decode_chunks(body)?.map(|body| Outcome::from_response(status, &body)),
    })
}

/// Decodes a chunked body without trailers. Returns `None` if the last chunk has not arrived.
fn decode_chunks(mut encoded: &[u8]) -> Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Status::Complete((start, size)) = httparse::parse_chunk_size(encoded).map_err(|error| anyhow!(error))? {
        let end = start + size as usize;
        let Some(remainder) = encoded.get(end + "\r\n".len()..) else { break };
        if size == 0 {
            return Ok(Some(body));
        }
        body.extend_from_slice(&encoded[start..end]);
        encoded = remainder;
    }
    Ok(None)
}
