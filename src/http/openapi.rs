//! The OpenAPI description, made from the operations' own types.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::api::{Operation, Reply};

pub struct Description {
    answers: SchemaGenerator,
    paths: Map<String, Value>,
}

impl Description {
    pub fn new() -> Self {
        let settings = SchemaSettings::draft2020_12()
            .for_serialize()
            .with(|it| it.definitions_path = "/components/schemas".into());
        Self { answers: settings.into_generator(), paths: Map::new() }
    }

    /// Returns the operation's path.
    pub fn add<O: Operation>(&mut self, has_body: bool) -> String {
        let (path, mut parameters) =
            (format!("/v1/{}", O::NAME), O::json_schema(&mut SchemaGenerator::default()).to_value());
        let content = |schema: Value| json!({ "application/json": { "schema": schema } });
        let failure = content(self.answers.subschema_for::<super::Failure>().into());
        let mut operation = json!({
            "operationId": O::NAME,
            "summary": parameters["description"],
            "responses": {
                "200": { "description": "The answer.", "content": content(self.answers.subschema_for::<Reply<O::Answer>>().into()) },
                "400": { "description": "A parameter is malformed or past its limit.", "content": failure },
                "401": { "description": "The token is missing or wrong.", "content": failure },
                "422": { "description": "It names something that the index does not have, or is ambiguous.", "content": failure },
                "503": { "description": "There was no answer within the time limit, or the index's bucket failed.", "content": failure },
                "default": { "description": "Any other refusal.", "content": failure },
            },
        });
        if has_body {
            operation["requestBody"] = json!({ "required": true, "content": content(parameters) });
        } else {
            let (required, properties) = (parameters["required"].take(), parameters["properties"].take());
            let describe = |(name, schema): (&String, &Value)| {
                let (is_required, mut schema) =
                    (required.as_array().is_some_and(|it| it.contains(&json!(name))), schema.clone());
                // In a query, nothing is null. It is only absent.
                schema["type"] = schema["type"].get(0).unwrap_or(&schema["type"]).clone();
                json!({ "name": name, "in": "query", "required": is_required, "description": schema["description"].as_str().unwrap_or(name), "schema": schema })
            };
            operation["parameters"] = properties.as_object().into_iter().flatten().map(describe).collect();
        }
        self.paths.insert(path.clone(), json!({ if has_body { "post" } else { "get" }: operation }));
        path
    }

    pub fn finish(mut self) -> Value {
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
        self.paths.insert(super::webhook::PATH.into(), json!({ "post": webhook }));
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
