//! The JSON codec of the server functions' replies.
//!
//! Leptos's `Json` parses bytes, while island props are parsed from a string. Parsing replies from a string too keeps
//! a second copy of `serde_json`'s deserializer out of the browser bundle.

use leptos::server_fn::{Bytes, ContentType, Decodes, Encodes, Format, FormatType, codec::Post};
use serde::{Serialize, de::DeserializeOwned};

pub type JsonReply = Post<JsonTextEncoding>;

pub struct JsonTextEncoding;

impl ContentType for JsonTextEncoding {
    const CONTENT_TYPE: &'static str = "application/json";
}

impl FormatType for JsonTextEncoding {
    const FORMAT_TYPE: Format = Format::Text;
}

impl<Value: Serialize> Encodes<Value> for JsonTextEncoding {
    type Error = serde_json::Error;

    fn encode(value: &Value) -> serde_json::Result<Bytes> {
        serde_json::to_vec(value).map(Bytes::from)
    }
}

impl<Value: DeserializeOwned> Decodes<Value> for JsonTextEncoding {
    type Error = serde_json::Error;

    fn decode(bytes: Bytes) -> serde_json::Result<Value> {
        // Invalid UTF-8 becomes an empty string, which fails to parse.
        serde_json::from_str(str::from_utf8(&bytes).unwrap_or_default())
    }
}
