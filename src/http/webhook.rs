//! Lets a git host say that there is something to fetch. What it sends is only used to check its signature.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use futures_util::StreamExt;
use serde_json::{Value, json};

use super::failure::Failure;
use super::guard::{bearer, text};
use super::state::{MAX_WEBHOOK_BYTES, Shared, Webhook};
use crate::error::Error;
use crate::secret;

pub async fn receive(
    State(context): Shared,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<Value>), Failure> {
    let Some(Webhook { secret, fetch }) = &context.webhook else {
        let error = Error::new("the webhook is off").hint("start the server with --watch and DENDRA_WEBHOOK_SECRET");
        return Err(Failure::new(StatusCode::NOT_FOUND, error));
    };
    // GitHub, Gitea and Forgejo sign in the first header, and Bitbucket in the second.
    let mut signatures = ["x-hub-signature-256", "x-hub-signature"].into_iter().filter_map(|name| text(&headers, name));
    let signature = signature_of(body, secret).await?;
    let mut tokens = [text(&headers, "x-gitlab-token"), bearer(&headers)].into_iter().flatten();
    if !signatures.any(|given| secret::matches(&signature, given))
        && !tokens.any(|given| secret::matches(secret, given))
    {
        let error = Error::new("the request does not prove the webhook's secret")
            .hint("give the git host DENDRA_WEBHOOK_SECRET");
        return Err(Failure::new(StatusCode::UNAUTHORIZED, error));
    }
    fetch();
    Ok((StatusCode::ACCEPTED, Json(json!({ "snapshot": context.dispatcher.snapshot() }))))
}

/// The body is signed as it arrives and not kept, since anyone may send one.
async fn signature_of(body: Body, secret: &str) -> Result<String, Failure> {
    let mut signer = secret::signer(secret);
    let mut pieces = body.into_data_stream();
    let mut length = 0;
    while let Some(piece) = pieces.next().await {
        let piece = piece.map_err(Error::usage)?;
        length += piece.len();
        if length > MAX_WEBHOOK_BYTES {
            return Err(Failure::too_large(MAX_WEBHOOK_BYTES));
        }
        signer.update(&piece);
    }
    let digits: Vec<String> = signer.sign().as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(format!("sha256={}", digits.concat()))
}
