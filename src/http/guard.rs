//! Who may ask.

use std::net::IpAddr;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::failure::Failure;
use super::state::{MAX_BODY_BYTES, MAX_WEBHOOK_BYTES, Shared, WEBHOOK_PATH};
use crate::error::Error;
use crate::secret;

/// Applies to every request.
pub async fn screen(State(context): Shared, request: Request, next: Next) -> Response {
    let is_webhook = request.uri().path() == WEBHOOK_PATH;
    // Without a token, a page on any site could rebind its own name to this address and read the answers.
    let is_vouched_for = context.token.is_some() || is_webhook;
    let limit = if is_webhook { MAX_WEBHOOK_BYTES } else { MAX_BODY_BYTES };
    let length = text(request.headers(), header::CONTENT_LENGTH.as_str()).and_then(|it| it.parse::<usize>().ok());
    let refuse = |status, error| Failure::new(status, error).into_response();
    let mut response = if !is_vouched_for && !text(request.headers(), header::HOST.as_str()).is_some_and(is_loopback) {
        let error = Error::new("the Host header does not name this machine");
        refuse(StatusCode::FORBIDDEN, error.hint("use localhost, or set DENDRA_TOKEN to serve under another name"))
    } else if length.is_some_and(|length| length > limit) {
        Failure::too_large(limit).into_response()
    } else {
        // A question has its own limit, so this one only ends a body that does not arrive.
        let answer = tokio::time::timeout(2 * context.dispatcher.time_limit, next.run(request)).await;
        answer
            .unwrap_or_else(|_| refuse(StatusCode::REQUEST_TIMEOUT, Error::new("the request took too long to arrive")))
    };
    let fixed = [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response.headers_mut().extend(fixed.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// Applies to those that reveal anything of the code.
pub async fn authorise(State(context): Shared, request: Request, next: Next) -> Response {
    if context
        .token
        .as_ref()
        .is_none_or(|token| bearer(request.headers()).is_some_and(|given| secret::matches(token, given)))
    {
        return next.run(request).await;
    }
    let error = Error::new("this server needs its token").hint("send the header `Authorization: Bearer TOKEN`");
    ([(header::WWW_AUTHENTICATE, "Bearer")], Failure::new(StatusCode::UNAUTHORIZED, error)).into_response()
}

pub fn text<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    std::str::from_utf8(headers.get(name)?.as_bytes()).ok()
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = text(headers, header::AUTHORIZATION.as_str())?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok_and(|it| it.is_loopback())
    })
}
