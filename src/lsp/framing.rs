//! Messages on a stream, each behind a `Content-Length`. `lsp_server` would allocate whatever length it is told.

use std::io::{self, BufRead, Read, Write};

use lsp_server::{ErrorCode, Message};
use serde_json::{Value, json};

/// Room for the largest file that is indexed by default, even if JSON escapes all of it.
const MAX_MESSAGE_BYTES: u64 = 128 << 20;
const MAX_HEADER_BYTES: u64 = 4096;

/// The next whole message, or `None` once the input has ended. A malformed one goes to `refuse`, and is skipped.
pub fn receive(input: &mut impl BufRead, refuse: impl Fn(&str)) -> Option<Message> {
    loop {
        let Some(length) = content_length(input).ok()? else {
            refuse("a message has no valid Content-Length");
            continue;
        };
        let mut body = input.by_ref().take(length);
        if length > MAX_MESSAGE_BYTES {
            refuse(&format!("a message of {length} bytes is over the limit of {MAX_MESSAGE_BYTES}"));
            io::copy(&mut body, &mut io::sink()).ok()?;
            continue;
        }
        let mut bytes = Vec::new();
        body.read_to_end(&mut bytes).ok()?;
        match serde_json::from_slice(&bytes) {
            Ok(message) => return Some(message),
            Err(cause) => refuse(&cause.to_string()),
        }
    }
}

/// Reads up to the empty line that ends the headers.
fn content_length(input: &mut impl BufRead) -> io::Result<Option<u64>> {
    let mut length = None;
    loop {
        let mut header = Vec::new();
        if input.by_ref().take(MAX_HEADER_BYTES).read_until(b'\n', &mut header)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let header = String::from_utf8_lossy(&header).trim().to_ascii_lowercase();
        if header.is_empty() {
            return Ok(length);
        }
        // The body of a message without a length runs into the next one's header.
        if let Some((_, value)) = header.rsplit_once("content-length:") {
            length = value.trim().parse().ok();
        }
    }
}

/// Answers a message that could not be read.
pub fn refuse(cause: &str) {
    send(&json!({ "jsonrpc": "2.0", "id": null, "error": { "code": ErrorCode::ParseError as i32, "message": cause } }));
}

/// For messages that have no request to answer.
pub fn send(message: &Value) {
    let text = message.to_string();
    let mut output = io::stdout().lock();
    // The editor has gone if this fails, and its input ends next.
    let _ = write!(output, "Content-Length: {}\r\n\r\n{text}", text.len()).and_then(|()| output.flush());
}
