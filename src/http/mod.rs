//! The HTTP server: the JSON API under `/v1`, and the web page.

mod connections;
mod guard;
mod openapi;
mod webhook;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, Query, State};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use schemars::JsonSchema;
use serde::Serialize;

use crate::api::{self, Desk, Operation};
use crate::error::{Error, ErrorKind, Result};
use openapi::Description;
pub use webhook::Webhook;

const MAX_BODY_BYTES: usize = 4 << 20;
/// How long the requests in progress get when the server stops.
const GRACE: Duration = Duration::from_secs(5);

/// A bound address, with the token that its clients need.
pub struct Door {
    listener: TcpListener,
    pub address: SocketAddr,
    token: Option<String>,
}

pub struct Server {
    runtime: tokio::runtime::Runtime,
    stop: tokio::sync::oneshot::Sender<()>,
    serving: tokio::task::JoinHandle<std::io::Result<()>>,
}

struct Context {
    desk: Desk,
    token: Option<String>,
    webhook: Option<Webhook>,
}

type Shared = State<Arc<Context>>;

/// The body of every refusal.
#[derive(Serialize, JsonSchema)]
struct Failure {
    #[serde(skip)]
    status: StatusCode,
    error: String,
    /// What to do about it.
    hint: Option<String>,
}

impl Door {
    pub fn open(address: SocketAddr, token: Option<String>) -> Result<Self> {
        if token.is_none() && !address.ip().is_loopback() {
            return Err(Error::usage(format!("other machines can reach {address}, so it needs a token"))
                .hint("set DENDRA_TOKEN, as in `export DENDRA_TOKEN=$(openssl rand -hex 24)`"));
        }
        let failed =
            |cause| Error::new(format!("cannot listen on {address}: {cause}")).hint("give --listen another address");
        let listener =
            TcpListener::bind(address).and_then(|it| it.set_nonblocking(true).map(|()| it)).map_err(failed)?;
        Ok(Self { address: listener.local_addr().map_err(failed)?, listener, token })
    }

    /// Serves on threads of its own.
    pub fn serve(self, desk: Desk, webhook: Option<Webhook>) -> Result<Server> {
        let (runtime, (stop, stopped)) = (api::runtime()?, tokio::sync::oneshot::channel());
        let router = router(Context { desk, token: self.token, webhook }.into());
        let serving = runtime.spawn(connections::serve(self.listener, router, stopped));
        Ok(Server { runtime, stop, serving })
    }
}

impl Server {
    pub fn stop(self) {
        drop(self.stop);
        self.runtime.block_on(async { _ = tokio::time::timeout(GRACE, self.serving).await });
        self.runtime.shutdown_background();
    }
}

const DESCRIBED: &str = "/v1/openapi.json describes each request";

struct Routes(Router<Arc<Context>>, Description);

impl Routes {
    fn get<O: Operation>(mut self) -> Self {
        let handle = |State(context): Shared, asked: Result<Query<O>, QueryRejection>| async move {
            let Query(operation) =
                asked.map_err(|it| Failure::new(it.status(), Error::new(it.body_text()).hint(DESCRIBED)))?;
            Ok::<_, Failure>(Json(context.desk.ask(operation).await?))
        };
        Self(self.0.route(&self.1.add::<O>(false), get(handle)), self.1)
    }

    fn post<O: Operation>(mut self) -> Self {
        let handle = |State(context): Shared, asked: Result<Json<O>, JsonRejection>| async move {
            let Json(operation) = asked.map_err(|it| {
                let is_malformed = matches!(it, JsonRejection::JsonDataError(_));
                Failure::new(
                    if is_malformed { StatusCode::BAD_REQUEST } else { it.status() },
                    Error::new(it.body_text()).hint(DESCRIBED),
                )
            })?;
            Ok::<_, Failure>(Json(context.desk.ask(operation).await?))
        };
        Self(self.0.route(&self.1.add::<O>(true), post(handle)), self.1)
    }
}

fn routes() -> Routes {
    (Routes(Router::new(), Description::new()).get::<api::Search>().get::<api::Describe>().get::<api::Similar>())
        .get::<api::Callers>()
        .get::<api::Callees>()
        .get::<api::History>()
        .get::<api::Diff>()
        .post::<api::Complete>()
        .get::<api::Neurons>()
        .get::<api::TopMethods>()
        .get::<api::Tags>()
        .get::<api::Tagged>()
        .get::<api::Status>()
}

fn router(context: Arc<Context>) -> Router {
    let (Routes(operations, description), page) = (routes(), bytes::Bytes::from(crate::web::application()));
    let description = Arc::new(description.finish());
    let unknown = |status| {
        move || async move {
            Failure::new(status, Error::new("there is no such request").hint("/v1/openapi.json lists them"))
        }
    };
    (operations.route_layer(axum::middleware::from_fn_with_state(context.clone(), guard::authorise)))
        .route("/", get(async move || Html(page)))
        .route("/v1/openapi.json", get(async move || Json(description)))
        .route(
            "/health",
            get(async |State(context): Shared| Json(serde_json::json!({ "snapshot": context.desk.snapshot() }))),
        )
        .route(webhook::PATH, post(webhook::receive))
        .fallback(unknown(StatusCode::NOT_FOUND))
        .method_not_allowed_fallback(unknown(StatusCode::METHOD_NOT_ALLOWED))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(axum::middleware::from_fn_with_state(context.clone(), guard::screen))
        .with_state(context)
}

impl Failure {
    fn new(status: StatusCode, error: Error) -> Self {
        Self { status, error: error.cause, hint: error.hint }
    }

    fn too_large(limit: usize) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, Error::usage(format!("the body is over the limit of {limit} bytes")))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error.kind {
            ErrorKind::Usage => StatusCode::BAD_REQUEST,
            ErrorKind::NotFound => StatusCode::UNPROCESSABLE_ENTITY,
            ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            ErrorKind::Damaged | ErrorKind::Io | ErrorKind::Failed => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}
