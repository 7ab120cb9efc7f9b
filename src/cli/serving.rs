//! `serve`, `mcp` and `lsp`.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::args::{FollowArgs, LspArgs, McpArgs, ServeArgs, ServiceArgs};
use super::indexing::{self, STOP};
use super::location;
use super::output::{self, Bar, note, say};
use super::shared::Shared;
use crate::api::{Dispatcher, Services};
use crate::error::{Error, Result};
use crate::http::{Listener, Webhook};
use crate::index::Subject;
use crate::progress::Silent;
use crate::query::{Fresh, Service, Snapshot};
use crate::runtime::deepen_global_pool;
use crate::secret;

/// Many users ask about all parts of the code. With less, `callers` decodes the same shards again and again.
const SERVER_CACHE_BYTES: u64 = 512 << 20;

impl ServiceArgs {
    fn dispatcher(&self, services: Services) -> Dispatcher {
        Dispatcher::new(services, Duration::from_secs(self.time_limit.into()))
    }
}

impl FollowArgs {
    /// A named head is not what the work tree is an edit of.
    fn subject(&self, shared: &Shared, index: PathBuf, folder: PathBuf) -> Subject {
        Subject { index, head: shared.head(), folder, follows_edits: !self.no_worktree && shared.head.is_none() }
    }
}

pub fn serve(shared: &Shared, args: ServeArgs) -> Result<()> {
    if args.watching.index.process.is_some_and(|process| process > 0) {
        return Err(Error::usage("only process 0 of a cluster can serve").hint("start the others with `dendra watch`"));
    }
    let secret = secret::from_env("DENDRA_WEBHOOK_SECRET")?;
    let listener = Listener::open(args.listen, secret::from_env("DENDRA_TOKEN")?)?;
    let (url, mut server) = (format!("http://{}/", listener.address), None);
    let start = |fetch: Option<Box<dyn Fn() + Send + Sync>>| {
        let webhook = secret.zip(fetch).map(|(secret, fetch)| Webhook { secret, fetch });
        deepen_global_pool();
        let warn = |error: &Error| note!("warning: still serving the last snapshot: {error}");
        let snapshot = Snapshot::open_with_cache(shared.dir, &shared.head(), SERVER_CACHE_BYTES)?;
        let service = Service::follow(snapshot, args.service.weights.load()?, &Bar::new(), warn)?;
        server = Some(listener.serve(args.service.dispatcher(Services::Shared(service.into())), webhook)?);
        if shared.json {
            output::json(&serde_json::json!({ "url": url }));
        } else {
            say!("Serving {url}");
        }
        Ok(())
    };
    if args.watch {
        indexing::watch(shared, args.watching, |indexer| start(Some(indexer.fetch_trigger())))?;
    } else {
        start(None)?;
        indexing::stop_on_signal()?;
        while !STOP.load(Ordering::Relaxed) {
            std::thread::sleep(Duration::from_millis(50));
        }
    }
    if let Some(server) = server {
        server.stop();
    }
    Ok(())
}

pub fn mcp(shared: &Shared, args: &McpArgs) -> Result<()> {
    deepen_global_pool();
    let model = args.service.weights.load()?;
    let subject = args.follow.subject(shared, shared.dir.into(), ".".into());
    let make = move |snapshot, last: Option<&Service>| Service::new(snapshot, last, model.clone(), &Silent);
    let services = Arc::new(Fresh::new(subject, make));
    // The handshake does not wait for this. If it fails, so does the first call, which says why.
    let early = services.clone();
    crate::runtime::spawn_detached(move || drop(early.get()));
    crate::mcp::serve(args.service.dispatcher(Services::Personal(services)))
}

pub fn lsp(shared: &Shared, args: &LspArgs, is_default_index: bool) -> Result<()> {
    deepen_global_pool();
    let subject = |root: Option<PathBuf>| {
        let nearest = root.as_deref().filter(|_| is_default_index).and_then(location::index_for);
        args.follow.subject(shared, nearest.unwrap_or_else(|| shared.dir.into()), root.unwrap_or_else(|| ".".into()))
    };
    crate::lsp::serve(&subject, args.weights.load()?)
}
