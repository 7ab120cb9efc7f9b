//! `serve` and `mcp`.

use std::sync::atomic::Ordering;
use std::time::Duration;

use super::args::{ServeArgs, ServiceArgs};
use super::indexing::{self, STOP};
use super::output::{self, Bar, note, say};
use super::shared::Shared;
use crate::api::Dispatcher;
use crate::error::{Error, Result};
use crate::http::{Listener, Webhook};
use crate::query::Service;
use crate::secret;

impl ServiceArgs {
    fn dispatcher(&self, shared: &Shared) -> Result<Dispatcher> {
        crate::runtime::deepen_global_pool();
        let warn = |error: &Error| note!("warning: still serving the last snapshot: {error}");
        let service = Service::follow(shared.snapshot()?, self.weights.load()?, &Bar::new(), warn)?;
        Ok(Dispatcher::new(service, Duration::from_secs(self.time_limit.into())))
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
        server = Some(listener.serve(args.service.dispatcher(shared)?, webhook)?);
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

pub fn mcp(shared: &Shared, args: &ServiceArgs) -> Result<()> {
    crate::mcp::serve(args.dispatcher(shared)?)
}
