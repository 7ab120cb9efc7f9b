//! The Model Context Protocol server. Its answers are plain lines, since a model pays for each token.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use itertools::Itertools;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

use crate::api::{self, Desk, Operation};
use crate::error::{Error, Result};
use crate::query::{Change, Method, Page};

const INSTRUCTIONS: &str = "An index of Java methods with calls resolved by type. Start with `search`. A result's \
    `path:line` names that method to the other tools.";
const SNIPPET_LINES: usize = 4;
/// A longer method is cut.
const MAX_SOURCE_BYTES: usize = 24_000;

type Handler = Box<dyn for<'d> Fn(&'d Desk, Value) -> BoxFuture<'d, Result<String>> + Send + Sync>;

struct Server {
    desk: Desk,
    tools: Vec<(Tool, Handler)>,
}

/// Serves on stdin and stdout until the client leaves.
pub fn serve(desk: Desk) -> Result<()> {
    let runtime = api::runtime()?;
    let outcome = runtime.block_on(async {
        let running = Server { desk, tools: tools() }.serve(rmcp::transport::stdio()).await;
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
        Ok(CallToolResponse::Complete(match handle(&self.desk, request.arguments.unwrap_or_default().into()).await {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
        }))
    }
}

fn tool<O: Operation>(render: fn(O::Answer, Places) -> String) -> (Tool, Handler) {
    let mut schema = O::json_schema(&mut schemars::SchemaGenerator::default());
    let description = schema.remove("description").and_then(|it| it.as_str().map(String::from)).unwrap_or_default();
    schema.ensure_object().entry("properties").or_insert(serde_json::json!({}));
    let tool = Tool::new(O::NAME, description, Arc::new(schema.ensure_object().clone()));
    let handler: Handler = Box::new(move |desk, arguments| {
        Box::pin(async move {
            let reply = desk.ask(serde_json::from_value::<O>(arguments).map_err(Error::usage)?).await?;
            Ok(format!(
                "{}\n(snapshot {})",
                render(reply.answer, Places { with_repo: desk.has_several_sources() }),
                reply.snapshot
            ))
        })
    });
    (tool.annotate(ToolAnnotations::new().read_only(true).open_world(false)), handler)
}

fn tools() -> Vec<(Tool, Handler)> {
    vec![
        tool::<api::Search>(|page, places| {
            list(page, |it| {
                let summary = it.summary.map_or(String::new(), |summary| format!("\n  /** {summary} */"));
                let marks = |line: &str| {
                    it.snippet.marked.iter().filter(|word| line.to_lowercase().contains(word.as_str())).count()
                };
                let lines = it.snippet.text.lines().map(str::trim).filter(|line| line.len() > 1).enumerate();
                let best = lines.k_smallest_by_key(SNIPPET_LINES, |&(at, line)| (std::cmp::Reverse(marks(line)), at));
                let lines = best.sorted().map(|(_, line)| line);
                format!("{}{summary}\n  {}", places.of(&it.method), lines.format("\n  "))
            })
        }),
        tool::<api::Describe>(|it, places| {
            let doc = it.doc.map_or(String::new(), |doc| format!("/** {doc} */\n"));
            let tags = if it.tags.is_empty() { String::new() } else { format!(", tags: {}", it.tags.join(" ")) };
            let (shown, cut) = it.source.split_at(it.source.floor_char_boundary(MAX_SOURCE_BYTES));
            let rest = if cut.is_empty() { String::new() } else { format!("\n({} more lines)", cut.lines().count()) };
            format!("{} to line {}{tags}\n{doc}{shown}{rest}", places.of(&it.method), it.end_line)
        }),
        tool::<api::Callers>(|page, places| {
            list(page, |it| {
                format!(
                    "{} calls {} at line {}",
                    places.of(&it.caller),
                    it.via.unwrap_or(it.callee.to_string()),
                    it.lines.iter().join(", ")
                )
            })
        }),
        tool::<api::Callees>(|page, places| {
            list(page, |it| {
                let remark =
                    it.via.map(|via| format!(" (overrides {via})")).or(it.unresolved.map(|why| format!(" ({why})")));
                format!(
                    "{}:{} calls {}{}",
                    it.caller.name,
                    it.lines.iter().join(","),
                    places.of(&it.callee),
                    remark.unwrap_or_default()
                )
            })
        }),
        tool::<api::Similar>(|page, places| list(page, |it| format!("{:.2} {}", it.similarity, places.of(&it.method)))),
        tool::<api::History>(|page, _| {
            list(page, |it| {
                format!(
                    "{:.10} {:.10} {} by {}: {}",
                    it.commit_id,
                    it.committed_at,
                    it.change.change.name(),
                    it.author,
                    it.subject
                )
            })
        }),
        tool::<api::Diff>(|page, _| list(page, change)),
        tool::<api::Complete>(|answer, _| {
            let line = |it: crate::query::Answer| match &it.suggestion.overloads[..] {
                [] => format!("{} (a guess)", it.suggestion.name),
                overloads => overloads.iter().take(4).map(|it| &it.signature).join(" | "),
            };
            list(Page { results: answer.suggestions, next_offset: None }, line)
        }),
        tool::<api::Status>(|api::Health { status, tags }, _| {
            let sources = status
                .sources
                .iter()
                .map(|it| format!("{} at {:.10}", it.name, it.commit.as_deref().unwrap_or("disk")));
            let (methods, files, problems) = (status.methods, status.files, status.problems.len());
            format!(
                "{}\n{methods} methods in {files} files, {problems} with problems; {} of {} calls unresolved\ntags: [{}]",
                sources.format("\n"),
                status.unresolved_calls,
                status.calls,
                tags.join(", ")
            )
        }),
    ]
}

fn list<T>(page: Page<T>, line: impl Fn(T) -> String) -> String {
    let more = page.next_offset.map(|offset| format!("(more from offset {offset})"));
    let none = page.results.is_empty().then(|| "Nothing was found.".into());
    page.results.into_iter().map(line).chain(none).chain(more).join("\n")
}

#[derive(Clone, Copy)]
struct Places {
    with_repo: bool,
}

impl Places {
    fn of(self, method: &Method) -> String {
        let repo = method.repo.iter().filter(|_| self.with_repo).map(|repo| format!("{repo}/")).join("");
        method.location().map_or_else(|| format!("{method:#}"), |location| format!("{method} {repo}{location}"))
    }
}

fn change(change: Change) -> String {
    let it = change.latest();
    format!(
        "{} {}#{} {}:{}",
        change.change.name(),
        crate::facts::last_segment(&it.type_name),
        it.signature,
        it.path,
        it.start_line
    )
}
