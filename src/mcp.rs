//! The Model Context Protocol server. Its answers are plain lines, since a model pays for each token.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use itertools::Itertools;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, JsonObject, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::{self, Dispatcher, Question, Registry};
use crate::error::{Error, Result};

const INSTRUCTIONS: &str = "The Java code of this repository, with every name resolved as the compiler would. Use it in \
    place of grep. Start a task with `explore`. Name a symbol as `Type`, `Type.member` or `File.java:LINE`. Answers \
    include your saved edits, so there is no need to run `dendra index`, even the first time.";

/// Each tool's description costs an agent tokens in every turn, so only these questions are listed as tools, and `ask`
/// offers the others. Each is given with the length of its list, unless the agent sets one.
const LISTED: [(&str, Option<usize>); 8] = [
    ("explore", None),
    ("search", None),
    ("show", Some(300)),
    ("uses", Some(30)),
    ("implementations", Some(40)),
    ("callers", Some(20)),
    ("path", None),
    ("impact", Some(20)),
];

type Handler = fn(&Dispatcher, Value) -> BoxFuture<'_, Result<String>>;

struct Server {
    dispatcher: Dispatcher,
    /// One for each question.
    tools: Vec<(Tool, Handler)>,
}

/// The arguments of `ask`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Ask {
    question: String,
    #[serde(default)]
    arguments: JsonObject,
}

/// Serves on stdin and stdout until the client leaves.
pub fn serve(dispatcher: Dispatcher) -> Result<()> {
    let mut tools = Tools::default();
    api::register(&mut tools);
    let runtime = api::runtime()?;
    let outcome = runtime.block_on(async {
        let running = Server { dispatcher, tools: tools.0 }.serve(rmcp::transport::stdio()).await;
        let running = running.map_err(|cause| Error::new(cause).hint("an MCP client should start this command"))?;
        running.waiting().await.map(drop).map_err(Error::new)
    });
    runtime.shutdown_background();
    outcome
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let config = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        config
            .with_server_info(Implementation::new("dendra", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut listed = Vec::new();
        for (name, limit) in LISTED {
            let mut tool = self.tool(name).expect("each is a question").0.clone();
            if let Some(limit) = limit {
                Arc::make_mut(&mut tool.input_schema)["properties"]["limit"]["default"] = limit.into();
            }
            listed.push(tool);
        }
        listed.push(self.ask_tool());
        Ok(ListToolsResult::with_all_items(listed))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if request.name != "ask" && self.tool(&request.name).is_none() {
            return Err(ErrorData::invalid_params(format!("there is no tool `{}`", request.name), None));
        }
        let result = match self.answer(request.name.into(), request.arguments.unwrap_or_default()).await {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
        };
        Ok(CallToolResponse::Complete(result))
    }
}

impl Server {
    fn tool(&self, name: &str) -> Option<&(Tool, Handler)> {
        self.tools.iter().find(|(tool, _)| tool.name == name)
    }

    async fn answer(&self, mut question: String, mut arguments: JsonObject) -> Result<String> {
        if question == "ask" {
            Ask { question, arguments } = serde_json::from_value(arguments.into()).map_err(Error::usage)?;
        }
        let Some((_, handle)) = self.tool(&question) else {
            let all = self.tools.iter().map(|(tool, _)| &tool.name).join(", ");
            return Err(Error::usage(format!("there is no question `{question}`")).hint(format!("ask one of: {all}")));
        };
        if let Some((_, Some(limit))) = LISTED.iter().find(|(name, _)| *name == question) {
            arguments.entry("limit").or_insert(json!(limit));
        }
        handle(&self.dispatcher, arguments.into()).await
    }

    fn ask_tool(&self) -> Tool {
        let mut description = String::from("Ask a less usual question. A `?` marks an optional argument.");
        let mut names = Vec::new();
        for (tool, _) in self.tools.iter().filter(|(tool, _)| LISTED.iter().all(|(name, _)| tool.name != *name)) {
            let purpose = tool.description.as_deref().unwrap_or_default();
            description += &format!("\n{}({}): {purpose}", tool.name, parameters(tool));
            names.push(&tool.name);
        }
        let schema = json!({
            "type": "object",
            "properties": { "question": { "type": "string", "enum": names }, "arguments": { "type": "object" } },
            "required": ["question"],
        });
        read_only(Tool::new("ask", description, Arc::new(rmcp::model::object(schema))))
    }
}

fn parameters(tool: &Tool) -> String {
    let required = tool.input_schema.get("required").and_then(Value::as_array);
    let mut spelled = Vec::new();
    for name in tool.input_schema["properties"].as_object().into_iter().flat_map(JsonObject::keys) {
        let is_required = required.is_some_and(|all| all.iter().any(|other| other == name));
        spelled.push(if is_required { name.clone() } else { format!("{name}?") });
    }
    spelled.join(", ")
}

fn read_only(tool: Tool) -> Tool {
    tool.annotate(ToolAnnotations::new().read_only(true).open_world(false))
}

#[derive(Default)]
struct Tools(Vec<(Tool, Handler)>);

impl Registry for Tools {
    fn within_command<Q: Question>(&mut self) {
        let mut schema = Q::json_schema(&mut schemars::SchemaGenerator::default());
        let description = schema.remove("description").and_then(|it| it.as_str().map(String::from)).unwrap_or_default();
        schema.ensure_object().entry("properties").or_insert(json!({}));
        let tool = Tool::new(Q::NAME, description, Arc::new(schema.ensure_object().clone()));
        self.0.push((read_only(tool), handle::<Q>));
    }
}

fn handle<Q: Question>(dispatcher: &Dispatcher, arguments: Value) -> BoxFuture<'_, Result<String>> {
    Box::pin(async move { dispatcher.brief_text(serde_json::from_value::<Q>(arguments).map_err(Error::usage)?).await })
}
