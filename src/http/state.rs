//! What every request can use.

use std::sync::Arc;

use axum::extract::State;

use crate::api::Dispatcher;

pub const MAX_BODY_BYTES: usize = 4 << 20;
pub const WEBHOOK_PATH: &str = "/v1/webhook";
/// GitHub sends up to 25 MB.
pub const MAX_WEBHOOK_BYTES: usize = 32 << 20;

pub struct Context {
    pub dispatcher: Dispatcher,
    pub token: Option<String>,
    pub webhook: Option<Webhook>,
}

pub type Shared = State<Arc<Context>>;

pub struct Webhook {
    pub secret: String,
    pub fetch: Box<dyn Fn() + Send + Sync>,
}
