//! The OpenAPI description, made from the questions' own types.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::failure::Failure;
use crate::api::{self, Question, Registry, Reply, Verb};

/// However so many characters are escaped, they fit in a URL.
const MAX_IN_URL: u64 = 5000;

pub fn path<Q: Question>() -> String {
    format!("/v1/{}", Q::NAME)
}

pub fn description() -> Value {
    let mut settings = SchemaSettings::draft2020_12().for_serialize();
    settings.definitions_path = "/components/schemas".into();
    let mut description = Description { answers: settings.into_generator(), paths: Map::new() };
    api::register(&mut description);
    description.finish()
}

struct Description {
    answers: SchemaGenerator,
    paths: Map<String, Value>,
}

impl Registry for Description {
    fn within_command<Q: Question>(&mut self) {
        let parameters = Q::json_schema(&mut SchemaGenerator::default()).to_value();
        let failure = content(self.answers.subschema_for::<Failure>().into());
        let answer = content(self.answers.subschema_for::<Reply<Q::Answer>>().into());
        let common = json!({
            "summary": parameters["description"],
            "responses": {
                "200": { "description": "The answer.", "content": answer },
                "400": { "description": "A parameter is malformed or past its limit.", "content": failure },
                "401": { "description": "The token is missing or wrong.", "content": failure },
                "422": { "description": "It names something that the index does not have, or is ambiguous.", "content": failure },
                "503": { "description": "There was no answer within the time limit, or the index's bucket failed.", "content": failure },
                "default": { "description": "Any other refusal.", "content": failure },
            },
        });
        let mut operations = Map::new();
        for verb in Q::VERBS {
            let mut operation = common.clone();
            operation["operationId"] =
                if operations.is_empty() { Q::NAME.into() } else { format!("{}_by_post", Q::NAME).into() };
            match verb {
                Verb::Get => {
                    operation["parameters"] = in_query(&parameters).into();
                    operations.insert("get".into(), operation);
                }
                Verb::Post => {
                    operation["requestBody"] = json!({ "required": true, "content": content(parameters.clone()) });
                    operations.insert("post".into(), operation);
                }
            }
        }
        self.paths.insert(path::<Q>(), operations.into());
    }
}

fn content(schema: Value) -> Value {
    json!({ "application/json": { "schema": schema } })
}

/// The properties of an object's schema, as the parameters of a query.
fn in_query(object: &Value) -> Vec<Value> {
    let mut parameters = Vec::new();
    for (name, schema) in object["properties"].as_object().into_iter().flatten() {
        let is_required = object["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let mut schema = schema.clone();
        // In a query, nothing is null. It is only absent.
        if let Some(first) = schema["type"].get(0) {
            schema["type"] = first.clone();
        }
        if let Some(length) = schema["maxLength"].as_u64() {
            schema["maxLength"] = length.min(MAX_IN_URL).into();
        }
        let description = schema["description"].as_str().unwrap_or(name);
        parameters.push(json!({ "name": name, "in": "query", "required": is_required, "description": description, "schema": schema }));
    }
    parameters
}

impl Description {
    fn finish(mut self) -> Value {
        let webhook = json!({
            "operationId": "webhook",
            "summary": "Makes a watching server fetch its remotes now.",
            "description": "Prove DENDRA_WEBHOOK_SECRET with X-Hub-Signature-256, X-Hub-Signature, X-Gitlab-Token or as a bearer token.",
            "responses": {
                "202": { "description": "A fetch will start." },
                "401": { "description": "The secret was not proved." },
                "404": { "description": "The webhook is off." },
            },
        });
        self.paths.insert(super::state::WEBHOOK_PATH.into(), json!({ "post": webhook }));
        json!({
            "openapi": "3.1.0",
            "info": { "title": "dendra", "version": "1", "description": "Answers from the newest snapshot of one index." },
            "security": [{}, { "token": [] }],
            "paths": self.paths,
            "components": {
                "schemas": self.answers.take_definitions(true),
                "securitySchemes": { "token": { "type": "http", "scheme": "bearer", "description": "DENDRA_TOKEN, if it is set." } },
            },
        })
    }
}
