//! A route for each question of the registry, and the few others.

use std::sync::Arc;

use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, Query, State};
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::response::Html;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::failure::Failure;
use super::state::{Context, MAX_BODY_BYTES, Shared, WEBHOOK_PATH};
use super::{guard, openapi, webhook};
use crate::api::{self, Question, Registry, Reply, Verb};
use crate::error::Error;

pub fn router(context: Arc<Context>) -> Router {
    let mut questions = Questions(Router::new());
    api::register(&mut questions);
    let questions = questions.0.route_layer(from_fn_with_state(context.clone(), guard::authorise));
    let page = bytes::Bytes::from(crate::web::application());
    let description = Arc::new(openapi::description());
    questions
        .route("/", get(async move || Html(page)))
        .route("/v1/openapi.json", get(async move || Json(description)))
        .route("/health", get(health))
        .route(WEBHOOK_PATH, post(webhook::receive))
        .fallback(async || no_such_request(StatusCode::NOT_FOUND))
        .method_not_allowed_fallback(async || no_such_request(StatusCode::METHOD_NOT_ALLOWED))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(from_fn_with_state(context.clone(), guard::screen))
        .with_state(context)
}

struct Questions(Router<Arc<Context>>);

impl Registry for Questions {
    fn within_command<Q: Question>(&mut self) {
        for verb in Q::VERBS {
            let handler = match verb {
                Verb::Get => get(from_query::<Q>),
                Verb::Post => post(from_body::<Q>),
            };
            self.0 = std::mem::take(&mut self.0).route(&openapi::path::<Q>(), handler);
        }
    }
}

type Answered<Q> = Result<Json<Reply<<Q as Question>::Answer>>, Failure>;

async fn from_query<Q: Question>(State(context): Shared, asked: Result<Query<Q>, QueryRejection>) -> Answered<Q> {
    let Query(question) = asked.map_err(|rejection| malformed(rejection.status(), rejection.body_text()))?;
    Ok(Json(context.dispatcher.reply(question).await?))
}

async fn from_body<Q: Question>(State(context): Shared, asked: Result<Json<Q>, JsonRejection>) -> Answered<Q> {
    let Json(question) = asked.map_err(|rejection| match rejection {
        JsonRejection::JsonDataError(_) => malformed(StatusCode::BAD_REQUEST, rejection.body_text()),
        _ => malformed(rejection.status(), rejection.body_text()),
    })?;
    Ok(Json(context.dispatcher.reply(question).await?))
}

async fn health(State(context): Shared) -> Json<Value> {
    Json(json!({ "snapshot": context.dispatcher.snapshot() }))
}

fn malformed(status: StatusCode, cause: String) -> Failure {
    Failure::new(status, Error::usage(cause).hint("/v1/openapi.json describes each request"))
}

fn no_such_request(status: StatusCode) -> Failure {
    Failure::new(status, Error::not_found("there is no such request").hint("/v1/openapi.json lists them"))
}
