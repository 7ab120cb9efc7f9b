//! The Model Context Protocol server. Its answers are plain lines, since a model pays for each token.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

use crate::api::{self, Dispatcher, Question, Registry};
use crate::error::{Error, Result};

const INSTRUCTIONS: &str = "An index of Java methods with calls resolved by type. Start with `search`. A result's \
    `path:line` names that method to the other tools.";

type Handler = fn(&Dispatcher, Value) -> BoxFuture<'_, Result<String>>;

struct Server {
    dispatcher: Dispatcher,
    tools: Vec<(Tool, Handler)>,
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
        Ok(ListToolsResult::with_all_items(self.tools.iter().map(|(tool, _)| tool.clone()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some((_, handle)) = self.tools.iter().find(|(tool, _)| tool.name == request.name) else {
            return Err(ErrorData::invalid_params(format!("there is no tool `{}`", request.name), None));
        };
        Ok(CallToolResponse::Complete(
            match handle(&self.dispatcher, request.arguments.unwrap_or_default().into()).await {
                Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
                Err(error) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
            },
        ))
    }
}

#[derive(Default)]
struct Tools(Vec<(Tool, Handler)>);

impl Registry for Tools {
    fn within_command<Q: Question>(&mut self) {
        let mut schema = Q::json_schema(&mut schemars::SchemaGenerator::default());
        let description = schema.remove("description").and_then(|it| it.as_str().map(String::from)).unwrap_or_default();
        schema.ensure_object().entry("properties").or_insert(serde_json::json!({}));
        let tool = Tool::new(Q::NAME, description, Arc::new(schema.ensure_object().clone()));
        let tool = tool.annotate(ToolAnnotations::new().read_only(true).open_world(false));
        self.0.push((tool, handle::<Q>));
    }
}

fn handle<Q: Question>(dispatcher: &Dispatcher, arguments: Value) -> BoxFuture<'_, Result<String>> {
    Box::pin(async move { dispatcher.brief_text(serde_json::from_value::<Q>(arguments).map_err(Error::usage)?).await })
}
